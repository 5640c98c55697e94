//go:build linux && (amd64 || arm64)

package termrelay

import (
	"io"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// pipeline is a host's terminal, relayed to a command whose output goes elsewhere.
type pipeline struct {
	*testing.T
	*Relay
	user, tty *os.File
	end       func()
}

// inPipelines repeats test, since who is quicker differs from round to round.
func inPipelines(t *testing.T, rounds int, test func(pipeline)) {
	for range rounds {
		user, tty, err := pty.Open()
		require.NoError(t, err)
		r, err := Open(int(tty.Fd()), int(tty.Fd()), true)
		require.NoError(t, err)
		p := pipeline{t, r, user, tty, sync.OnceFunc(func() { r.Close(nil) })}
		test(p)
		p.end()
		_, _ = user.Close(), tty.Close()
	}
}

func (p pipeline) press(keys string) {
	_, err := p.user.WriteString(keys)
	require.NoError(p, err)
}

func (p pipeline) read(fd int) string {
	buf := make([]byte, 100)
	n, err := unix.Read(fd, buf)
	require.NoError(p, err)
	return string(buf[:n])
}

func (p pipeline) switchOff(fd int, modes uint32) {
	settings, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	require.NoError(p, err)
	settings.Lflag &^= modes
	require.NoError(p, unix.IoctlSetTermios(fd, unix.TCSETS, settings))
}

// stopTyping waits until the relay has done all that it would with the keys so far.
func (p pipeline) stopTyping() {
	_, _ = unix.Write(p.stop[1], []byte{0})
	p.typing.Wait()
}

func TestLinesAreEchoedOnce(t *testing.T) {
	inPipelines(t, 20, func(p pipeline) {
		p.press("onx\x7fe\n\ntwo\x04\x04")
		for _, want := range []string{"one\n", "\n", "two", ""} {
			require.Equal(t, want, p.read(p.Slave))
		}
		_, _ = unix.Write(p.Slave, []byte("done\n"))
		p.end()
		_ = p.tty.Close()
		screen, _ := io.ReadAll(p.user)
		require.Equal(t, "onx\b \be\r\n\r\ntwodone\r\n", string(screen))
	})
}

// A command asks for a name and then, at once, for a password.
func TestEchoStaysOffAfterALine(t *testing.T) {
	inPipelines(t, 500, func(p pipeline) {
		p.press("name\n")
		require.Equal(t, "name\n", p.read(p.Slave))
		p.switchOff(p.Slave, unix.ECHO)
		p.stopTyping()
		require.Zero(t, localModes(p.Slave)&unix.ECHO)
	})
}

func TestNeighbourKeepsItsKeys(t *testing.T) {
	for name, modes := range map[string]uint32{"pager": unix.ICANON, "password prompt": unix.ECHO} {
		t.Run(name, func(t *testing.T) {
			inPipelines(t, 500, func(p pipeline) {
				p.press("line\n")
				require.Equal(t, "line\n", p.read(p.Slave))
				host := int(p.tty.Fd())
				p.switchOff(host, modes)
				p.press("q\n")
				readable(host)
				p.stopTyping()
				p.passLines()
				require.True(t, readable(host))
				require.Equal(t, "q\n", p.read(host))
			})
		})
	}
}

// Another reader can take a line between the relay's poll and its read.
func TestReadingNeverWaits(t *testing.T) {
	inPipelines(t, 1, func(p pipeline) {
		defer time.AfterFunc(20*time.Second, func() { _, _ = p.user.WriteString("too late\n") }).Stop()
		p.stopTyping()
		_, err := unix.Read(p.input, make([]byte, 10))
		require.ErrorIs(t, err, unix.EAGAIN)
		flags, _ := unix.FcntlInt(p.tty.Fd(), unix.F_GETFL, 0)
		require.Zero(t, flags&unix.O_NONBLOCK, "the host's own reads still wait")
	})
}

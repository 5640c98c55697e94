//go:build linux && (amd64 || arm64)

// Package termrelay gives a command a terminal of its own, and copies between
// that and the host's. The command never holds the host's terminal, so nothing
// that it leaves running can read later keystrokes or change the settings.
package termrelay

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	recheck   = 40 // milliseconds between looks at the size and the modes, which no event announces
	maxQueued = 1 << 17
	patience  = time.Second // for a killed command's last output to be taken
)

// Relay is one private terminal.
type Relay struct {
	Master, Slave int

	master   *os.File
	outer    int
	input    int    // our own, or -1
	stop     [2]int // a pipe
	host     hostTerminal
	taken    atomic.Bool  // every key is ours
	echoes   atomic.Int32 // line ends that the host's terminal has echoed already
	typing   sync.WaitGroup
	allShown chan struct{}
}

// Open makes a terminal like the one of the descriptor output. If input is not
// -1, it is the same terminal, and what is typed there is taken. With
// sharedOutput, the command is one of a pipeline whose others use the terminal too.
func Open(input, output int, sharedOutput bool) (*Relay, error) {
	host, now, err := hostTerminalOf(output)
	if err != nil {
		return nil, err
	}
	r := &Relay{input: -1, outer: output, host: host, allShown: make(chan struct{})}
	if r.Master, err = unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err != nil {
		return nil, err
	}
	r.master = os.NewFile(uintptr(r.Master), "terminal")
	// A write to the host's terminal can outlast the Relay.
	screen, err := unix.FcntlInt(uintptr(output), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil && input >= 0 {
		r.input, err = openKeyboard(input)
	}
	if err == nil {
		err = r.openSlave()
	}
	if err != nil {
		_, _, _ = r.master.Close(), unix.Close(screen), unix.Close(r.input)
		return nil, err
	}
	r.Resize()
	settings := host.settings
	if input < 0 || sharedOutput {
		settings.Oflag &^= now.Oflag & unix.OPOST // the host's terminal still does that
	}
	_ = unix.IoctlSetTermios(r.Slave, unix.TCSETS, &settings)
	if input >= 0 && !sharedOutput {
		r.takeKeyboard(unix.OPOST)
	}
	r.typing.Go(r.copyInput)
	go r.copyOutput(screen)
	return r, nil
}

func (r *Relay) openSlave() error {
	if err := unix.IoctlSetPointerInt(r.Master, unix.TIOCSPTLCK, 0); err != nil {
		return err
	}
	slave, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(r.Master), unix.TIOCGPTPEER, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC)
	if errno != 0 {
		return errno
	}
	r.Slave = int(slave)
	err := unix.Pipe2(r.stop[:], unix.O_CLOEXEC)
	if err != nil {
		_ = unix.Close(r.Slave)
	}
	return err
}

// Resize copies the size of the host's terminal.
func (r *Relay) Resize() {
	size, err := unix.IoctlGetWinsize(r.outer, unix.TIOCGWINSZ)
	if err == nil {
		_ = unix.IoctlSetWinsize(r.Slave, unix.TIOCSWINSZ, size)
	}
}

func (r *Relay) copyOutput(screen int) {
	defer close(r.allShown)
	defer unix.Close(screen)
	buf := make([]byte, 1<<14)
	for {
		n, err := r.master.Read(buf)
		if err != nil {
			break
		}
		show(screen, r.withoutEchoes(buf[:n]))
	}
	// The command has ended. What it wrote is still shown, but a job that it
	// left behind cannot keep this going.
	conn, _ := r.master.SyscallConn()
	for left := maxQueued; left > 0; {
		n := 0
		_ = conn.Control(func(master uintptr) { n, _ = unix.Read(int(master), buf) })
		if n <= 0 {
			return
		}
		show(screen, r.withoutEchoes(buf[:n]))
		left -= n
	}
}

func show(screen int, data []byte) {
	for len(data) > 0 {
		n, err := unix.Write(screen, data)
		if errors.Is(err, unix.EAGAIN) {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(screen), Events: unix.POLLOUT}}, -1)
		} else if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		data = data[max(n, 0):]
	}
}

// Close shows the last of the output, restores the host's terminal and hangs up
// the private one. Once killed is closed, it does not wait long for a reader.
func (r *Relay) Close(killed <-chan struct{}) {
	_ = unix.Close(r.stop[1])
	_ = r.master.SetDeadline(time.Now())
	r.typing.Wait()
	select {
	case <-r.allShown:
	case <-killed:
		select {
		case <-r.allShown:
		case <-time.After(patience):
		}
	}
	r.Restore()
	_ = r.master.Close()
	_ = unix.Close(r.Slave)
	_ = unix.Close(r.stop[0])
	_ = unix.Close(r.input)
}

//go:build linux && (amd64 || arm64)

package termrelay

import (
	"bytes"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/procfs"
)

// openKeyboard opens the terminal of fd anew, so that a read returns at once
// when another reader was quicker. Another user's terminal can only be shared.
func openKeyboard(fd int) (int, error) {
	device, _ := unix.IoctlGetUint32(fd, unix.TIOCGDEV)
	own, err := unix.Open(procfs.Descriptor(fd), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err == nil {
		if opened, _ := unix.IoctlGetUint32(own, unix.TIOCGDEV); opened == device { // /dev/tty is another one here
			return own, nil
		}
		_ = unix.Close(own)
	}
	return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
}

// copyInput takes only whole lines in a pipeline, and no faster than the command
// reads them, until it asks for more. A pager or a password prompt keeps its keys.
func (r *Relay) copyInput() {
	buf := make([]byte, 4096)
	fds := []unix.PollFd{{Fd: int32(r.stop[0]), Events: unix.POLLIN}, {Fd: int32(r.outer)}, {Events: unix.POLLIN}}
	for {
		if r.input >= 0 && !r.taken.Load() && localModes(r.Slave) != r.host.settings.Lflag {
			r.takeKeyboard(0)
		}
		if fds[2].Fd = int32(r.input); r.input >= 0 && !r.taken.Load() && (readable(r.Slave) || !r.offersLines()) {
			fds[2].Fd = -1
		}
		if _, err := unix.Poll(fds, recheck); errors.Is(err, unix.EINTR) {
			continue
		}
		switch r.Resize(); {
		case fds[0].Revents != 0:
			return
		case fds[1].Revents != 0: // the host's terminal hung up
			_ = r.master.Close()
			return
		case fds[2].Revents == 0:
		case r.taken.Load():
			n, _ := unix.Read(r.input, buf)
			_, _ = r.master.Write(buf[:max(n, 0)])
		default:
			r.passLines()
		}
	}
}

// offersLines reports whether the host's terminal reads lines as it did at first.
func (r *Relay) offersLines() bool {
	modes := localModes(r.input)
	return modes&unix.ICANON != 0 && modes == r.host.settings.Lflag
}

// passLines passes on the whole lines that wait, which the host's terminal has
// echoed already. The last one is ended only once the settings are back, since a
// command that has read it may change them.
func (r *Relay) passLines() {
	inner, err := unix.IoctlGetTermios(r.Slave, unix.TCGETS)
	if err != nil {
		return
	}
	lines := r.readLines(inner.Cc[unix.VEOF])
	if len(lines) == 0 {
		return
	}
	quiet := *inner
	if quiet.Lflag &^= unix.ECHO | unix.ECHONL; quiet != *inner {
		last := len(lines) - 1
		_ = unix.IoctlSetTermios(r.Slave, unix.TCSETS, &quiet)
		_, _ = r.master.Write(lines[:last])
		readable(r.Slave) // which has the kernel take that in now, unless an older line is unread
		_ = unix.IoctlSetTermios(r.Slave, unix.TCSETS, inner)
		if lines = lines[last:]; lines[0] == '\n' {
			r.echoes.Add(1)
		}
	}
	_, _ = r.master.Write(lines)
	readable(r.Slave)
}

// readLines returns the lines that wait, each ended by a line feed or by eof.
func (r *Relay) readLines(eof byte) (lines []byte) {
	buf := make([]byte, 4096)
	// In this order, since whoever wants keys changes the modes before they are typed.
	for len(lines) < len(buf) && readable(r.input) && r.offersLines() {
		n, err := unix.Read(r.input, buf)
		if err != nil {
			break
		}
		if lines = append(lines, buf[:n]...); n == 0 || buf[n-1] != '\n' {
			lines = append(lines, eof)
		}
	}
	return lines
}

// withoutEchoes drops the second echo of each line feed that passLines wrote last.
func (r *Relay) withoutEchoes(output []byte) []byte {
	for r.echoes.Load() > 0 {
		before, after, found := bytes.Cut(output, []byte{'\n'})
		if !found {
			break
		}
		output = slices.Concat(bytes.TrimSuffix(before, []byte{'\r'}), after)
		r.echoes.Add(-1)
	}
	return output
}

func localModes(terminal int) uint32 {
	settings, _ := unix.IoctlGetTermios(terminal, unix.TCGETS)
	return settings.Lflag
}

// takeKeyboard makes the host's terminal pass every key on as it is, and drop
// these output modes.
func (r *Relay) takeKeyboard(outputModes uint32) {
	r.passLines()
	raw := r.host.settings
	raw.Iflag &^= unix.BRKINT | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Oflag &^= outputModes
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 0, 0 // another reader must not leave ours blocked
	r.alter(&raw)
	r.taken.Store(true)
}

func readable(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds, 0)
	return fds[0].Revents == unix.POLLIN
}

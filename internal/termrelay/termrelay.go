//go:build linux && (amd64 || arm64)

// Package termrelay gives a command a terminal of its own, and copies between
// that and the host's. The command never holds the host's terminal, so nothing
// that it leaves running can read later keystrokes or change the settings.
package termrelay

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sizeCheck = 100 // milliseconds; a host that runs a command directly relays no SIGWINCH
	maxQueued = 1 << 17
)

// Relay is one private terminal.
type Relay struct {
	Master, Slave int

	master  *os.File
	outer   int
	stop    [2]int // a pipe
	restore func()
	copying sync.WaitGroup
}

// Open makes a terminal like the one of the descriptor output. If input is not
// -1, it is the same terminal, and what is typed there is taken. With
// sharedOutput, others write to that terminal meanwhile.
func Open(input, output int, sharedOutput bool) (*Relay, error) {
	settings, err := unix.IoctlGetTermios(output, unix.TCGETS)
	if err != nil {
		return nil, err
	}
	r := &Relay{outer: output, restore: func() {}}
	if r.Master, err = unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0); err != nil {
		return nil, err
	}
	r.master = os.NewFile(uintptr(r.Master), "terminal")
	if err := r.openSlave(); err != nil {
		_ = r.master.Close()
		return nil, err
	}
	r.Resize()
	if input < 0 {
		settings.Oflag &^= unix.OPOST // the host's terminal still does that
	} else {
		r.takeKeyboard(input, *settings, sharedOutput)
	}
	_ = unix.IoctlSetTermios(r.Slave, unix.TCSETS, settings)
	r.copying.Go(func() { r.copyInput(input) })
	r.copying.Go(r.copyOutput)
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

// takeKeyboard makes the host's terminal pass every key on as it is.
func (r *Relay) takeKeyboard(input int, settings unix.Termios, sharedOutput bool) {
	// Lines that were typed ahead have been echoed once already.
	quiet := settings
	quiet.Lflag &^= unix.ECHO | unix.ECHONL
	_ = unix.IoctlSetTermios(r.Slave, unix.TCSETS, &quiet)
	buf := make([]byte, 4096)
	for left := len(buf); left > 0 && settings.Lflag&unix.ICANON != 0 && readable(input); {
		n, err := unix.Read(input, buf)
		if err != nil {
			break
		}
		line := buf[:n]
		if n == 0 || line[n-1] != '\n' {
			line = append(line, settings.Cc[unix.VEOF])
		}
		_, _ = unix.Write(r.Master, line)
		left -= len(line)
	}
	readable(r.Slave) // which has the kernel take those lines in now

	raw := settings
	raw.Iflag &^= unix.BRKINT | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 0, 0 // another reader must not leave ours blocked
	if !sharedOutput {
		raw.Oflag &^= unix.OPOST
	}
	if raw != settings && unix.IoctlSetTermios(input, unix.TCSETS, &raw) == nil {
		r.restore = sync.OnceFunc(func() { _ = unix.IoctlSetTermios(input, unix.TCSETS, &settings) })
	}
}

func readable(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds, 0)
	return fds[0].Revents == unix.POLLIN
}

// Resize copies the size of the host's terminal.
func (r *Relay) Resize() {
	size, err := unix.IoctlGetWinsize(r.outer, unix.TIOCGWINSZ)
	if err == nil {
		_ = unix.IoctlSetWinsize(r.Slave, unix.TIOCSWINSZ, size)
	}
}

func (r *Relay) copyInput(input int) {
	buf := make([]byte, 4096)
	fds := []unix.PollFd{{Fd: int32(r.stop[0]), Events: unix.POLLIN}, {Fd: int32(r.outer)}, {Fd: int32(input), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(fds, sizeCheck); errors.Is(err, unix.EINTR) {
			continue
		}
		switch {
		case fds[0].Revents != 0:
			return
		case fds[1].Revents != 0: // the host's terminal hung up
			_ = r.master.Close()
			return
		}
		r.Resize()
		if fds[2].Revents != 0 {
			n, _ := unix.Read(input, buf)
			_, _ = r.master.Write(buf[:max(n, 0)])
		}
	}
}

func (r *Relay) copyOutput() {
	buf := make([]byte, 1<<14)
	for {
		n, err := r.master.Read(buf)
		if err != nil {
			break
		}
		r.show(buf[:n])
	}
	// The command has ended. What it wrote is still shown, but a job that it
	// left behind cannot keep this going.
	conn, _ := r.master.SyscallConn()
	_ = conn.Control(func(master uintptr) {
		for left := maxQueued; left > 0; {
			n, _ := unix.Read(int(master), buf)
			if n <= 0 {
				return
			}
			r.show(buf[:n])
			left -= n
		}
	})
}

func (r *Relay) show(data []byte) {
	for len(data) > 0 {
		n, err := unix.Write(r.outer, data)
		if errors.Is(err, unix.EAGAIN) {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(r.outer), Events: unix.POLLOUT}}, -1)
		} else if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		data = data[max(n, 0):]
	}
}

// Restore gives the host's terminal its settings back.
func (r *Relay) Restore() { r.restore() }

// Close shows the last of the output, restores the host's terminal and hangs up
// the private one.
func (r *Relay) Close() {
	_ = unix.Close(r.stop[1])
	_ = r.master.SetDeadline(time.Now())
	r.copying.Wait()
	r.Restore()
	_ = r.master.Close()
	_ = unix.Close(r.Slave)
	_ = unix.Close(r.stop[0])
}

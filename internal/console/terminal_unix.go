//go:build unix

package console

import (
	"os"

	"golang.org/x/sys/unix"
)

// plainText cancels an unfinished sequence, and resets colours and character set.
const plainText = "\x18\x1b[0m\x1b(B\x0f"

// Open opens the process's terminal, whatever its standard streams are.
func Open() (in, out *os.File, err error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	return tty, tty, err
}

// cook turns on line editing and echo, and drops waiting input. It returns nil if fd is no terminal.
func cook(fd uintptr) (undo func(fd uintptr)) {
	old, err := unix.IoctlGetTermios(int(fd), getModes)
	if err != nil {
		return nil
	}
	modes := *old
	modes.Iflag |= unix.ICRNL
	modes.Oflag |= unix.OPOST | unix.ONLCR
	modes.Lflag |= unix.ICANON | unix.ECHO | unix.ISIG
	_ = unix.IoctlSetTermios(int(fd), setModesAndFlush, &modes)
	return func(fd uintptr) { _ = unix.IoctlSetTermios(int(fd), setModes, old) }
}

//go:build darwin || linux

package launch

import (
	"io/fs"
	"net"
	"os"
	"syscall"
)

// On macOS the stub is already confined, and becomes the command: its signals,
// terminal, descriptors and exit status need no relay. Linux has a launcher of
// its own, and builds this one only to test it.

func isStubCopy() bool { return false }

// run returns only an error, which is an *fs.PathError if the program is at fault.
func run(t Ticket, o Orders) (int, error) {
	if size := uint64(o.FileSize); size > 0 {
		var limit syscall.Rlimit
		_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: min(size, limit.Cur), Max: min(size, limit.Max)}); err != nil {
			return 0, os.NewSyscallError("limiting the size of files", err)
		}
	}
	return 0, &fs.PathError{Op: "exec", Path: t.Path, Err: syscall.Exec(t.Path, t.Args, o.environ(os.Environ()))}
}

type socketListener struct{ *net.UnixListener }

// Listen opens a Unix socket at path.
func Listen(path string) (Listener, error) {
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	return socketListener{l}, err
}

func (l socketListener) address() string { return l.Addr().String() }

func (l socketListener) accept() (Conn, error) {
	conn, err := l.AcceptUnix()
	return socket{conn}, err
}

type socket struct{ *net.UnixConn }

func dial(path string) (Conn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	return socket{conn}, err
}

func (s socket) peer() (pid int, err error) {
	raw, _ := s.SyscallConn()
	if closed := raw.Control(func(fd uintptr) { pid, err = peerOf(int(fd)) }); closed != nil {
		return 0, closed
	}
	return pid, err
}

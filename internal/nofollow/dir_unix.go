//go:build unix

package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// dir is the descriptor of a directory.
type dir int

func openRoot(root string) (dir, error) { return dir(unix.AT_FDCWD).enter(root) }

func (d dir) enter(name string) (dir, error) {
	fd, err := d.openat(name, searchOnly|unix.O_DIRECTORY, 0)
	return dir(fd), err
}

// harmless keeps an open from waiting for a FIFO's other end, or adopting a terminal.
const harmless = unix.O_NONBLOCK | unix.O_NOCTTY

func (d dir) open(path string, flag int, perm fs.FileMode) (*os.File, error) {
	fd, err := d.openat(filepath.Base(path), flag|harmless, uint32(perm))
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (d dir) openat(name string, flag int, perm uint32) (int, error) {
	for {
		if fd, err := unix.Openat(int(d), name, flag|unix.O_NOFOLLOW|unix.O_CLOEXEC, perm); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func (d dir) mkdir(name string) error { return unix.Mkdirat(int(d), name, 0o777) }

func (d dir) remove(name string) error {
	err := unix.Unlinkat(int(d), name, 0)
	if err == nil {
		return nil
	}
	if dirErr := unix.Unlinkat(int(d), name, unix.AT_REMOVEDIR); !errors.Is(dirErr, unix.ENOTDIR) {
		return dirErr
	}
	return err
}

func (d dir) close() { unix.Close(int(d)) }

package textfile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func openResolved(path string) (*os.File, error) {
	how := unix.OpenHow{Flags: uint64(openFlags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	switch {
	case err == nil:
		return os.NewFile(uintptr(fd), path), nil
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM), errors.Is(err, unix.EINTR):
		return openStepwise(path) // an old kernel, or a container's filter
	case errors.Is(err, unix.ELOOP):
		err = errLinked
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: err}
}

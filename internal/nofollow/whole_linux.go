package nofollow

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openWhole has the kernel refuse every link in one call.
func openWhole(path string, flag int) (*os.File, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flag | harmless | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS})
	switch {
	case err == nil:
		return os.NewFile(uintptr(fd), path), nil
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM), errors.Is(err, unix.EINTR):
		return openStepwise(path, flag, 0) // an old kernel, or a container's filter
	}
	return nil, err
}

package nofollow

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openWhole has the kernel refuse every link in one call.
func openWhole(path string, flag int) (*os.File, error) {
	f, err := os.OpenFile(path, flag|harmless|unix.O_NOFOLLOW_ANY, 0)
	return f, errors.Unwrap(err) // the caller names the path
}

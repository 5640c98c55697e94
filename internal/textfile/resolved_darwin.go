package textfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func openResolved(path string) (*os.File, error) {
	return os.OpenFile(path, openFlags|unix.O_NOFOLLOW_ANY, 0)
}

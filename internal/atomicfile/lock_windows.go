package atomicfile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// isBusy counts ERROR_ACCESS_DENIED, which is what comes of opening a file that
// is being deleted, and of replacing one that a reader has open.
func isBusy(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

// tryLock opens the file with no sharing, which is the lock.
func tryLock(path string) (unlock func(), err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	h, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = windows.CloseHandle(h)
		os.Remove(path) // fails, harmlessly, if the next writer has it already
	}, nil
}

// keepOwner has nothing to do: a new file inherits its directory's ACL.
func keepOwner(*os.File, fs.FileInfo) {}

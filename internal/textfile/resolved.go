package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

var errLinked = errors.New("a link has appeared on the path")

// OpenResolved is Open for a clean, absolute path that had no link in it when
// it was checked. It fails if one has been put there since.
func OpenResolved(path string) (*os.File, error) { return regular(openResolved(path)) }

// openStepwise is the portable way. It descends from the root directory, and
// compares what each name is with what opening it gave.
func openStepwise(path string) (*os.File, error) {
	dir, err := openDirStepwise(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	f, err := dir.OpenFile(filepath.Base(path), openFlags, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !isEntry(dir, filepath.Base(path), opened) {
		f.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: errLinked}
	}
	return f, nil
}

func openDirStepwise(path string) (*os.Root, error) {
	if path == filepath.Dir(path) {
		return os.OpenRoot(path)
	}
	parent, err := openDirStepwise(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	// With the final ".", the name is opened only if it is a directory. A FIFO would block.
	dir, err := parent.OpenRoot(filepath.Base(path) + "/.")
	if err != nil {
		return nil, err
	}
	if opened, err := dir.Stat("."); err != nil || !isEntry(parent, filepath.Base(path), opened) {
		dir.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: errLinked}
	}
	return dir, nil
}

// isEntry reports whether opened is dir's own entry of that name, and not where a link led.
func isEntry(dir *os.Root, name string, opened fs.FileInfo) bool {
	entry, err := dir.Lstat(name)
	return err == nil && os.SameFile(entry, opened)
}

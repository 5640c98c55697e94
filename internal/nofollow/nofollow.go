// Package nofollow opens and removes files without following a link in any
// part of their path. A caller resolves a path, checks the result, and passes
// that here: if a link has been swapped in since, the operation fails.
package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/textfile"
)

// OpenFile is os.OpenFile for a regular file at an absolute, clean path. With
// os.O_CREATE it makes missing directories too.
func OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	f, err := openFile(path, flag, perm)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return f, nil
}

func openFile(path string, flag int, perm fs.FileMode) (f *os.File, err error) {
	if flag&os.O_CREATE != 0 {
		f, err = openStepwise(path, flag&^os.O_TRUNC, perm.Perm())
	} else {
		f, err = openWhole(path, flag&^os.O_TRUNC)
	}
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = textfile.ErrNotRegular
	}
	if err == nil && flag&os.O_TRUNC != 0 {
		err = f.Truncate(0)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func openStepwise(path string, flag int, perm fs.FileMode) (*os.File, error) {
	d, err := openParent(path, flag&os.O_CREATE != 0)
	if err != nil {
		return nil, err
	}
	defer d.close()
	return d.open(path, flag, perm)
}

// Remove removes a file, a link or an empty directory.
func Remove(path string) error {
	d, err := openParent(path, false)
	if err == nil {
		defer d.close()
		err = d.remove(filepath.Base(path))
	}
	if err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}

// openParent descends from the root, one directory handle to the next.
func openParent(path string, create bool) (dir, error) {
	root := realpath.Root(path)
	d, err := openRoot(root)
	for name := range strings.SplitSeq(strings.TrimPrefix(filepath.Dir(path), root), string(filepath.Separator)) {
		if err != nil || name == "" {
			break
		}
		parent := d
		if d, err = parent.enter(name); create && errors.Is(err, fs.ErrNotExist) {
			if err = parent.mkdir(name); err == nil || errors.Is(err, fs.ErrExist) {
				d, err = parent.enter(name)
			}
		}
		parent.close()
	}
	return d, err
}

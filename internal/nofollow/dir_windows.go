package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/internal/realpath"
)

var errSwapped = errors.New("a link stands where a file or directory was")

// dir is an open directory. An os.Root follows links that stay inside it, so
// each handle is compared with what the name itself was.
type dir struct{ root *os.Root }

func openRoot(path string) (dir, error) {
	root, err := os.OpenRoot(path)
	return dir{root}, err
}

func (d dir) enter(name string) (dir, error) {
	named, err := d.root.Lstat(name)
	if err != nil {
		return dir{}, err
	}
	sub, err := d.root.OpenRoot(name)
	if err != nil {
		return dir{}, err
	}
	if opened, err := sub.Stat("."); err != nil || !same(named, opened) {
		sub.Close()
		return dir{}, errSwapped
	}
	return dir{sub}, nil
}

func (d dir) open(path string, flag int, perm fs.FileMode) (*os.File, error) {
	name := filepath.Base(path)
	named, err := d.root.Lstat(name)
	if flag&os.O_CREATE != 0 && (err != nil || flag&os.O_EXCL != 0) {
		return d.root.OpenFile(name, flag|os.O_EXCL, perm) // which follows no link
	} else if err != nil {
		return nil, err
	}
	f, err := d.root.OpenFile(name, flag&^os.O_CREATE, perm)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !same(named, opened) {
		f.Close()
		return nil, errSwapped
	}
	return f, nil
}

func same(named, opened fs.FileInfo) bool {
	return !realpath.MayBeLink(named.Mode()) && os.SameFile(named, opened)
}

func (d dir) mkdir(name string) error  { return d.root.Mkdir(name, 0o777) }
func (d dir) remove(name string) error { return d.root.Remove(name) }
func (d dir) close()                   { d.root.Close() }

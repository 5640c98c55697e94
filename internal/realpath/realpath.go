// Package realpath finds the one true spelling of a path that need not exist,
// and the links that were followed to reach it.
package realpath

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// FoldsCase says whether this platform's usual file systems ignore case.
const FoldsCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

const maxLinks = 40

// maxPath is the length from which the kernel refuses a path. Windows has no
// limit so low, and takes Linux's.
func maxPath() int {
	if runtime.GOOS == "linux" || runtime.GOOS == "windows" {
		return 4096
	}
	return 1024
}

// Target is where a path leads.
type Target struct {
	Path   string   // absolute and clean, with no link in it
	Links  []string // each link on the way, itself spelt with no link above it
	Exists bool
	IsDir  bool
}

// Resolve follows an absolute path as the kernel would, so ".." after a link
// leaves the link's target. What is absent or cannot be examined is kept as
// written. The errors are a loop and a path that grows too long. The Target
// then says where that happened, as a path that does not exist.
func Resolve(path string) (Target, error) { return Cache{}.Resolve(path) }

// Cache remembers what it examined, for resolving many related paths at one moment.
type Cache map[string]file

type file struct {
	exists, isDir bool
	barred        bool   // a directory above it may not be searched
	spelling      string // the path as the file system spells it
	link          string
}

// Resolve is the package's Resolve, through the cache.
func (c Cache) Resolve(path string) (Target, error) {
	var t Target
	at, rest := splitRoot(normalize(path))
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, string(filepath.Separator))
		switch name {
		case "", ".":
			continue
		case "..":
			at = filepath.Dir(at)
			continue
		}
		next := Child(at, name)
		// Links can take the kernel deeper than a path can name, and a link down
		// there would pass for absent.
		if len(next) >= maxPath() {
			t.Path = next
			return t, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ENAMETOOLONG}
		}
		f := c.examine(next)
		if f.link == "" {
			at = f.spelling
			continue
		}
		if t.Links = append(t.Links, f.spelling); len(t.Links) > maxLinks {
			t.Path = f.spelling
			return t, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		at, rest = splitRoot(normalize(Join(at, f.link) + string(filepath.Separator) + rest))
	}
	f := c.examine(at)
	t.Path, t.Exists, t.IsDir = at, f.exists, f.isDir
	return t, nil
}

func (c Cache) examine(path string) file {
	f, ok := c[path]
	if ok {
		return f
	}
	f.spelling = path
	if info, err := os.Lstat(path); err == nil {
		f = file{exists: true, isDir: info.IsDir(), spelling: spell(path)}
		if MayBeLink(info.Mode()) {
			f.link, _ = os.Readlink(path)
		}
	} else {
		f.barred = errors.Is(err, fs.ErrPermission)
	}
	c[path] = f
	return f
}

// Unsearchable returns, sorted, the directories that refused a look-up.
func (c Cache) Unsearchable() (dirs []string) {
	for path, f := range c {
		if f.barred && c[filepath.Dir(path)].isDir {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// MayBeLink reports whether a file of this type can lead elsewhere. Go calls
// a Windows junction irregular.
func MayBeLink(mode fs.FileMode) bool { return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

// Join makes path absolute against dir. It does not clean, which would change
// the meaning of ".." after a link.
func Join(dir, path string) string {
	switch {
	case filepath.IsAbs(path):
		return path
	case filepath.VolumeName(path) != "": // C:x
		root, rest := splitRoot(path)
		return root + rest
	case path != "" && os.IsPathSeparator(path[0]): // \x is on dir's drive
		return filepath.VolumeName(dir) + path
	}
	return Child(dir, path)
}

// Child is filepath.Join for a clean directory and a plain name, at less cost.
func Child(dir, name string) string {
	if dir != "" && os.IsPathSeparator(dir[len(dir)-1]) {
		return dir + name
	}
	return dir + string(filepath.Separator) + name
}

// Root returns the root directory above path.
func Root(path string) string {
	root, _ := splitRoot(path)
	return root
}

func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), path[len(volume):]
}

// ExpandHome replaces a leading ~ that stands for the home directory.
func ExpandHome(home, path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		return home + rest
	}
	return path
}

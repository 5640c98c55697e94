package policy

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/textfile"
)

const (
	// searchLevels is how deep a protected name is found: a/b/c/d/.git is at level 5.
	searchLevels = 5
	maxWalk      = 2_000_000
)

// isSkipped names the folders that tools fill, which are large and which
// nobody works in. Deny globs look inside them all the same.
func isSkipped(name string) bool {
	switch name {
	case "node_modules", ".venv", "site-packages", "__pycache__", ".tox", ".gradle", ".cache":
		return true
	}
	return isProtectedName(name)
}

// isKernelTree keeps a walk from the root out of what holds no one's files.
func isKernelTree(path string) bool { return path == "/proc" || path == "/sys" || path == "/dev" }

// searched reports whether the walk looks for protected names directly in dir.
func (l *layout) searched(dir string) bool {
	roots := l.roots
	if l.base != nil {
		roots = l.base.roots
	}
	level := 1
	for above := range pathtree.Lineage(dir) {
		if roots[above] {
			return true
		}
		if level++; level > searchLevels || isSkipped(filepath.Base(above)) || isKernelTree(above) || l.policy.isTemp(above) {
			break
		}
	}
	return false
}

// visit does for one path what the walk does on meeting it.
func (l *layout) visit(path string) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if dir == path {
		return
	}
	if g := firstMatch(l.globsIn(dir), dir, name); g != nil && l.present(path) {
		l.denyMatch(path, g)
	} else if isProtectedName(name) && l.searched(dir) && l.present(path) {
		l.protectName(path)
	}
}

func (l *layout) globsIn(dir string) (globs []*glob) {
	for i := range l.policy.globs {
		if g := &l.policy.globs[i]; g.reaches(dir) {
			globs = append(globs, g)
		}
	}
	return globs
}

func firstMatch(globs []*glob, dir, name string) *glob {
	for _, g := range globs {
		if g.matches(dir, name) {
			return g
		}
	}
	return nil
}

func (l *layout) denyMatch(path string, g *glob) {
	l.pin(l.deny(path, g.origin, true).Links, g.origin)
}

// A walker lists each directory once, however many roots and globs cover it.
type walker struct {
	*layout
	pending map[string]bool // starting points not yet reached
	limit   int
	seen    int
}

func (l *layout) walk(limit int) error {
	w := walker{layout: l, pending: maps.Clone(l.roots), limit: limit}
	for _, g := range l.policy.globs {
		w.pending[g.base] = true
	}
	for _, start := range slices.Sorted(maps.Keys(w.pending)) {
		if !w.pending[start] {
			continue
		}
		if err := w.enter(start); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) enter(dir string) error {
	delete(w.pending, dir)
	searched, globs := w.searched(dir), w.globsIn(dir)
	if !searched && len(globs) == 0 {
		return nil
	}
	files, err := listDir(dir)
	if err != nil {
		return w.unlisted(dir, globs, err)
	}
	if w.seen += len(files); w.seen > w.limit {
		return w.tooLarge(dir, globs)
	}
	for _, f := range files {
		name := f.Name()
		if g := firstMatch(globs, dir, name); g != nil {
			if path := realpath.Child(dir, name); realpath.MayBeLink(f.Type()) {
				w.denyMatch(path, g)
			} else {
				w.seal(Entry{Path: path, Origin: g.origin})
			}
			continue
		}
		if searched && isProtectedName(name) {
			w.protectName(realpath.Child(dir, name))
		}
		if !f.IsDir() {
			continue
		}
		if sub := realpath.Child(dir, name); !isKernelTree(sub) {
			if err := w.enter(sub); err != nil {
				return err
			}
		}
	}
	return nil
}

// unlisted closes a directory that cannot be looked into. Otherwise one
// command could hide its contents with chmod, and the next undo that.
func (w *walker) unlisted(dir string, globs []*glob, err error) error {
	switch {
	case textfile.Absent(err):
	case !errors.Is(err, fs.ErrPermission):
		return err
	case len(globs) > 0:
		w.seal(Entry{Path: dir, Origin: globs[0].origin})
	case !w.roots[dir]:
		w.protect(dir, false, builtIn("it cannot be searched for protected names"))
	}
	return nil
}

func (w *walker) tooLarge(dir string, globs []*glob) error {
	if len(globs) > 0 {
		return globs[0].origin.errorf("gave up at %s after %d names: narrow the glob, or set glob_scan_max_depth", dir, w.limit)
	}
	return w.at(dir).Origin.errorf("gave up looking for protected names at %s after %d names: choose a narrower writable root", dir, w.limit)
}

// listDir is os.ReadDir without the sorting.
func listDir(dir string) ([]fs.DirEntry, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|openDirectory, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadDir(-1)
}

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

// Scan returns every entry that a sandbox must enforce, one for each path and
// sorted by path. The root directory always has one. Absent paths are listed
// if they must stay absent.
//
// It makes one walk, for protected names in the top five levels of each
// writable root and for the matches of deny globs. It fails if that would
// take more than two million names, or if the user's own writable directory on
// the way is closed to them.
func (p *Policy) Scan() ([]Entry, error) { return p.scan(maxWalk) }

func (p *Policy) scan(limit int) ([]Entry, error) {
	l := p.lay(p.rules)
	if err := l.walk(limit); err != nil {
		return nil, err
	}
	l.protectGitlinks()
	if err := l.refuseBlindSpots(); err != nil {
		return nil, err
	}
	p.latest.Store(l.table)
	return l.list(), nil
}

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

func (l *layout) globsIn(dir string) (globs []*glob) {
	for i := range l.policy.globs {
		if g := &l.policy.globs[i]; g.reaches(dir) {
			globs = append(globs, g)
		}
	}
	return globs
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
		if err := w.enter(start, false); err != nil {
			return err
		}
	}
	return nil
}

// enter looks for protected names even in what a glob has hidden, since they can lead out of it.
func (w *walker) enter(dir string, hidden bool) error {
	var globs []*glob
	if !hidden {
		delete(w.pending, dir)
		globs = w.globsIn(dir)
	}
	searched := w.searched(dir)
	if !searched && len(globs) == 0 {
		return nil
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return w.unlisted(dir, globs, err)
	}
	if w.seen += len(files); w.seen > w.limit {
		return w.tooLarge(dir, globs)
	}
	for _, f := range files {
		name := f.Name()
		g := firstMatch(globs, dir, name)
		if g != nil {
			if path := realpath.Child(dir, name); realpath.MayBeLink(f.Type()) {
				w.denyMatch(path, g)
			} else {
				w.seal(path, &g.origin)
			}
		}
		if searched && isProtectedName(name) {
			w.protectFound(realpath.Child(dir, name))
		}
		if !f.IsDir() {
			continue
		}
		if sub := realpath.Child(dir, name); !isKernelTree(sub) {
			if err := w.enter(sub, hidden || g != nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// unlisted closes a directory that cannot be looked into.
func (w *walker) unlisted(dir string, globs []*glob, err error) error {
	if textfile.Absent(err) {
		return nil
	} else if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_, _ = w.files.Resolve(dir) // which notes it if the obstacle is further up
	switch err := w.refuseShut(dir); {
	case err != nil:
		return err
	case len(globs) > 0:
		w.seal(dir, &globs[0].origin)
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

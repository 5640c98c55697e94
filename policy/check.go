package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// Check returns the entry that decides what may be done to path, which need
// not exist. A relative path starts at the workspace. Links are followed,
// except that a loop, a link in a denied directory and a path too long for the
// system are denied.
//
// Check looks only along the path and walks nothing. So it learns that a
// directory is the far end of a link or a .git file in some nested folder, or
// a submodule that .gitmodules omits, only from a Scan, which building a
// sandbox makes.
func (p *Policy) Check(path string) Entry {
	_, e := p.Checker()(path)
	return e
}

// Checker returns [Policy.Check] for many paths at one moment: it examines
// each directory once, so it is for brief use by one goroutine. It also gives
// the path that it judged, with links resolved, or "" if nothing is there. A
// caller that opens that path, following no link, opens what was judged.
func (p *Policy) Checker() func(path string) (resolved string, e Entry) {
	t := p.latest.Load()
	if t == nil {
		p.latest.CompareAndSwap(nil, p.lay(p.rules).table)
		t = p.latest.Load()
	}
	l, visited := p.layOver(t, realpath.Cache{}), map[string]bool{}

	return func(path string) (string, Entry) {
		target, err := l.files.Resolve(realpath.Join(p.dir, path))
		if err != nil || strings.ContainsRune(path, 0) {
			return "", Entry{Path: target.Path, Origin: builtIn("the path cannot be resolved")}
		}
		// The walk would have met each of these on its way down.
		for _, path := range append(target.Links, target.Path) {
			var fresh []string
			for name := range pathtree.Lineage(path) {
				if visited[name] {
					break
				}
				visited[name], fresh = true, append(fresh, name)
			}
			for _, name := range slices.Backward(fresh) {
				l.visit(name)
			}
		}
		e := l.at(target.Path)
		for _, link := range target.Links {
			if way := l.at(link); way.Access == Deny {
				e = way
			}
		}
		if !target.Exists {
			return "", e
		}
		return target.Path, e
	}
}

// visit does for one path what Scan's walk does on meeting it.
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

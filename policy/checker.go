package policy

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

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

package policy

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/realpath"
)

// A layout is a table in the making.
type layout struct {
	*table
	policy *Policy
	files  realpath.Cache

	// Links and pointers can form loops, so these remember what has been done.
	followed map[string]bool // protected names
	locked   map[string]bool // git directories

	checkouts []checkout // those whose index is yet to be read
}

func (p *Policy) layOver(base *table, files realpath.Cache) *layout {
	return &layout{table: newTable(base), policy: p, files: files, followed: map[string]bool{}, locked: map[string]bool{}}
}

// lay puts rules on the file system, with everything that follows from them
// short of a walk. Each step looks at the result of those before it.
func (p *Policy) lay(rules []rule) *layout {
	l := p.layOver(nil, realpath.Cache{})
	root := realpath.Root(p.dir)
	l.put(Entry{Path: root, Origin: builtIn("no entry covers it")})

	// Parents come first, and on one path the winner comes last.
	rules = slices.Clone(rules)
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.kind, a.kind))
	})
	for _, r := range rules {
		l.place(r)
	}
	l.elsewhere = l.at(root)
	if p.mode == DangerFullAccess {
		return l
	}
	l.openRepositories(rules)
	l.denyCredentials(rules)
	for _, r := range rules {
		l.keepLinks(r)
	}
	l.protectRoots(rules)
	return l
}

func (l *layout) place(r rule) {
	if r.access == Deny {
		l.deny(r.spelling, r.origin, r.kind == final)
		l.deny(r.Path, r.origin, r.kind == final)
		return
	}
	now, _ := l.files.Resolve(r.Path)
	intact := now.Exists && len(now.Links) == 0
	if l.at(now.Path).Path == now.Path && l.isDenied(now.Path) {
		return
	}
	// An absent .git is never opened: it could come back as a pointer to anywhere.
	if r.access == Write && r.kind == named && len(now.Links) == 0 && (intact || !isDotGit(r.Path)) {
		l.named[r.Path] = true
	}
	// A grant needs something to hold on to. A restriction keeps its path absent.
	if intact || r.access < l.at(now.Path).Access {
		l.put(Entry{Path: now.Path, Access: r.access, Origin: r.origin})
	}
}

// deny hides whatever path leads to now.
func (l *layout) deny(path string, origin Origin, sealed bool) realpath.Target {
	target, _ := l.files.Resolve(path)
	if sealed {
		l.seal(target.Path, &origin)
	} else {
		l.put(Entry{Path: target.Path, Origin: origin})
	}
	return target
}

// keepLinks keeps a rule's own spelling true: the links on the way to a
// restriction stay in place, and those on the way to a grant stay visible.
func (l *layout) keepLinks(r rule) {
	if r.access != Write {
		now, _ := l.files.Resolve(r.spelling)
		l.pin(now.Links, r.origin)
	}
	for _, link := range r.Links {
		if r.access != Deny && l.at(link).Access == Deny && l.at(r.Path).Access != Deny {
			if now, _ := l.files.Resolve(link); len(now.Links) > 0 && now.Links[0] == link {
				l.put(Entry{Path: link, Access: Read, Origin: r.origin})
			}
		}
	}
}

// pin keeps links from being replaced.
func (l *layout) pin(links []string, origin Origin) {
	for _, link := range links {
		if l.at(link).Access == Write {
			l.put(Entry{Path: link, Access: Read, Protected: true, Origin: origin})
		}
	}
}

// isDenied tells a denial that someone wrote from a path that no entry covers.
func (l *layout) isDenied(path string) bool {
	e := l.at(path)
	return e.Access == Deny && e.Origin.Layer != LayerBuiltIn
}

func (l *layout) isDir(path string) bool {
	target, _ := l.files.Resolve(path)
	return target.IsDir
}

// present reports whether there is anything at path, if only a dangling link.
func (l *layout) present(path string) bool {
	target, _ := l.files.Resolve(path)
	parent, _ := l.files.Resolve(filepath.Dir(path))
	return target.Exists || len(target.Links) > len(parent.Links)
}

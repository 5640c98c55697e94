package policy

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// A table is a policy's rules as they fall on the file system at one moment.
type table struct {
	entries pathtree.Tree[Entry]
	sealed  pathtree.Tree[*Origin] // denials that no deeper entry opens
	folded  map[string]Entry       // restrictions by lower-case path, where case may not count
	named   map[string]bool        // paths that the policy itself names as writable
	roots   map[string]bool        // directories whose nested folders are searched for protected names

	elsewhere Entry  // for the Windows drives that no entry is on
	base      *table // what this table adds to, if anything
}

func newTable(base *table) *table {
	t := &table{
		entries: pathtree.Tree[Entry]{}, sealed: pathtree.Tree[*Origin]{}, folded: map[string]Entry{},
		named: map[string]bool{}, roots: map[string]bool{}, base: base,
	}
	if base != nil {
		t.elsewhere = base.elsewhere
	}
	return t
}

func (t *table) put(e Entry) {
	t.entries[e.Path] = e
	t.fold(e)
}

// seal denies a path for good. A glob's many matches share one origin.
func (t *table) seal(path string, origin *Origin) {
	t.sealed[path] = origin
	t.fold(Entry{Path: path, Origin: *origin})
}

func (t *table) fold(e Entry) {
	if realpath.FoldsCase && e.Access != Write {
		t.folded[strings.ToLower(e.Path)] = e
	}
}

// at returns the entry that decides a resolved path.
func (t *table) at(path string) Entry {
	for t := t; t != nil; t = t.base {
		if len(t.sealed) == 0 {
			continue
		}
		for dir := range pathtree.Lineage(path) {
			if origin := t.sealed[dir]; origin != nil {
				return Entry{Path: dir, Origin: *origin}
			}
		}
	}
	// What exists has one spelling, but an absent .git could be created as
	// .GIT. Such a near miss may lower the access, and never raises it.
	near := Entry{Access: Write}
	for dir := range pathtree.Lineage(path) {
		for t := t; t != nil; t = t.base {
			if e, ok := t.entries[dir]; ok {
				return lower(e, near)
			}
			if realpath.FoldsCase {
				if e, ok := t.folded[strings.ToLower(dir)]; ok {
					near = lower(near, e)
				}
			}
		}
	}
	e := t.elsewhere
	e.Path = realpath.Root(path)
	return lower(e, near)
}

// list returns the entries that make a difference, sorted.
func (t *table) list() []Entry {
	paths := make([]string, 0, len(t.entries)+len(t.sealed))
	paths = slices.AppendSeq(slices.AppendSeq(paths, maps.Keys(t.entries)), maps.Keys(t.sealed))
	slices.Sort(paths)
	list := make([]Entry, 0, len(paths))
	var above Entry // what decides lastParent
	lastParent := ""
	for _, path := range slices.Compact(paths) {
		parent := filepath.Dir(path)
		if parent != lastParent {
			lastParent, above = parent, t.at(parent)
		}
		if e := t.at(path); e.Path == path && (e.Access != Deny || parent == path || above.Access != Deny) {
			list = append(list, e)
		}
	}
	return list
}

func (t *table) isNamed(path string) bool {
	return t.named[path] || t.base != nil && t.base.isNamed(path)
}

func lower(a, b Entry) Entry {
	if b.Access < a.Access {
		return b
	}
	return a
}

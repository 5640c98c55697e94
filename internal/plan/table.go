//go:build linux && (amd64 || arm64)

package plan

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// Table says what commands may do to each path. It never changes.
type Table struct {
	tree       pathtree.Tree[policy.Entry]
	entries    []policy.Entry
	fileGuards []policy.Entry
	pinned     map[string]bool
	folded     pathtree.Tree[string] // the guarded and pinned paths, by their case-folded spelling
}

func newTable(tree pathtree.Tree[policy.Entry], sockets []string) *Table {
	t := &Table{tree: tree, pinned: map[string]bool{}, folded: pathtree.Tree[string]{}}
	for _, path := range slices.Sorted(maps.Keys(tree)) {
		e := tree[path]
		t.entries = append(t.entries, e)
		if e.Access != policy.Write {
			t.folded[fold(path)] = path
			if !e.DirOnly && t.Above(path).Access == policy.Write {
				t.fileGuards = append(t.fileGuards, e)
			}
		}
		t.pin(path)
	}
	for _, path := range sockets { // or another of the host's could be moved there
		t.pin(path)
	}
	return t
}

func (t *Table) pin(path string) {
	for dir := range pathtree.Lineage(path) {
		if t.At(dir).Access == policy.Write && t.Above(dir).Access == policy.Write {
			t.pinned[dir], t.folded[fold(dir)] = true, dir
		}
	}
}

// Entries returns every entry, each before those beneath it.
func (t *Table) Entries() []policy.Entry { return t.entries }

// FileGuards returns the entries that take something away from a writable
// directory, and in whose place even a plain file would matter.
func (t *Table) FileGuards() []policy.Entry { return t.fileGuards }

// At returns the entry that decides for path.
func (t *Table) At(path string) policy.Entry {
	e, _ := t.tree.Deepest(path)
	return e
}

// Above returns the entry that decides for the directory that holds path.
// Above the root, nothing is allowed.
func (t *Table) Above(path string) policy.Entry {
	if path == "/" {
		return policy.Entry{}
	}
	return t.At(filepath.Dir(path))
}

// Pinned reports whether path is writable but must stay where it is. Moving it
// would carry a protected path away, and a link in its place would redirect a
// grant the next time that the policy is loaded.
func (t *Table) Pinned(path string) bool { return t.pinned[path] }

// Lookalike finds the deepest restricted or pinned path that a file system
// which ignores case would take to lead to path. It returns that path and the
// part of path that stands for it.
func (t *Table) Lookalike(path string) (restricted, prefix string) {
	restricted, ok := t.folded.Deepest(fold(path))
	if !ok || pathtree.Within(path, restricted) {
		return "", ""
	}
	depth := strings.Count(restricted, "/")
	return restricted, strings.Join(strings.SplitN(path, "/", depth+2)[:depth+1], "/")
}

func fold(path string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, path)
}

package policy

import (
	"maps"
	"path/filepath"
	"slices"
)

// Access is what may be done to a path. Each level includes the one before.
type Access uint8

// The levels of access.
const (
	Deny Access = iota
	Read
	Write
)

func (a Access) String() string { return nameOf(a, "deny", "read", "write") }

// MarshalText returns the level's name.
func (a Access) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// Entry decides the access to a path and to everything beneath it, down to
// the next entry.
type Entry struct {
	// Path is absolute and clean, with links resolved. A link that leads to a
	// protected or denied path has a Read entry of its own where it would
	// otherwise be replaceable, as has a link to a granted path where it would
	// otherwise be hidden. Such an entry says nothing of the link's target.
	Path      string `json:"path"`
	Access    Access `json:"access"`
	Protected bool   `json:"protected,omitempty"` // read-only because it is a protected path
	DirOnly   bool   `json:"dir_only,omitempty"`  // while absent, it need only be kept from becoming a directory or a link
	Origin    Origin `json:"origin"`
}

// String gives the access, the path and the reason.
func (e Entry) String() string { return e.Access.String() + " " + e.Path + ": " + e.Origin.String() }

// Check returns the entry that decides what may be done to path, which need
// not exist. A relative path starts at the workspace. Links are followed,
// except that a loop, or a link in a denied directory, is denied.
//
// Check looks only along the path and walks nothing. So it learns that a
// directory is the far end of a link or a .git file in some nested folder
// only from a Scan, which building a sandbox makes.
func (p *Policy) Check(path string) Entry {
	_, e := p.Checker()(path)
	return e
}

// Scan returns every entry that a sandbox must enforce, one for each path and
// sorted by path. The root directory always has one. Absent paths are listed
// if they must stay absent.
//
// It makes one walk, for protected names in the top five levels of each
// writable root and for the matches of deny globs. It fails if that would
// take more than two million names.
func (p *Policy) Scan() ([]Entry, error) { return p.scan(maxWalk) }

func (p *Policy) scan(limit int) ([]Entry, error) {
	l := p.lay(p.rules)
	if err := l.walk(limit); err != nil {
		return nil, err
	}
	p.latest.Store(l.table)
	return l.list(), nil
}

// list returns the entries that make a difference, sorted.
func (t *table) list() []Entry {
	list := make([]Entry, 0, len(t.entries))
	for _, path := range slices.Sorted(maps.Keys(t.entries)) {
		e := t.at(path)
		parent := filepath.Dir(path)
		if e.Path == path && (e.Access != Deny || parent == path || t.at(parent).Access != Deny) {
			list = append(list, e)
		}
	}
	return list
}

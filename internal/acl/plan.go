// Package acl is the Windows sandbox. A command's token is write-restricted:
// a write needs the consent of the user and of one of the token's restricting
// SIDs. Each writable root is opened to a SID that is made up for one sandbox,
// and closed to it again at each protected path.
package acl

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
)

// SID is a made-up identity, S-1-0-a-b-c-d. No account has that authority, so
// nothing that this package removes from a list can be someone else's.
type SID [4]uint32

const sidFormat = "S-1-0-%d-%d-%d-%d"

func (s SID) String() string { return fmt.Sprintf(sidFormat, s[0], s[1], s[2], s[3]) }

// MarshalText returns the usual notation.
func (s SID) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts no SID but a made-up one.
func (s *SID) UnmarshalText(text []byte) error {
	if _, err := fmt.Sscanf(string(text), sidFormat, &s[0], &s[1], &s[2], &s[3]); err != nil || s.String() != string(text) {
		return fmt.Errorf("%q is not one of cordon's SIDs", text)
	}
	return nil
}

func sidOf(seed, root string) (s SID) {
	sum := sha256.Sum256([]byte(seed + "\x00" + root))
	_, _ = binary.Decode(sum[:], binary.LittleEndian, s[:])
	return s
}

// Kind is what is at a path.
type Kind uint8

// The kinds. A link counts as a directory: it must stay in place like one.
const (
	Absent Kind = iota
	File
	Directory
)

// Edit adds entries to one path's list, which all beneath it inherit.
type Edit struct {
	Path  string
	Allow bool // to write; otherwise writing is denied
	SIDs  []SID
}

// Plan is what confines one sandbox's commands.
type Plan struct {
	Edits []Edit
	// Pins are directories to hold open, so that they cannot be moved. No entry
	// would do: the right to delete a child is not one that a token restricts.
	Pins []string
	// Ungranted are writable paths that do not exist.
	Ungranted []string
}

// NewPlan plans for a policy's entries, sorted by path. seed is random.
func NewPlan(entries []policy.Entry, seed string, kindOf func(path string) Kind) (Plan, error) {
	var p Plan
	roots, pins := map[string]SID{}, map[string]bool{}
	for _, e := range entries {
		var above []SID
		var way []string // from the parent up to the outermost root
		dirs := ancestors(e.Path)
		for i, dir := range dirs {
			if sid, ok := roots[dir]; ok {
				above, way = append(above, sid), dirs[:i+1]
			}
		}
		if e.Access != policy.Write && above == nil {
			continue // no SID reaches it
		}
		kind := kindOf(e.Path)
		switch {
		case e.Access == policy.Write && (len(e.Path) <= len(`C:\`) || e.Path[1] != ':'):
			return Plan{}, fmt.Errorf("%q cannot be made writable: only a file or folder on a local drive can", e.Path)
		case e.Access == policy.Write && kind == Absent:
			p.Ungranted = append(p.Ungranted, e.Path)
		case e.Access == policy.Write:
			roots[e.Path] = sidOf(seed, e.Path)
			p.Edits = append(p.Edits, Edit{e.Path, true, []SID{roots[e.Path]}})
		case kind != Absent: // what does not exist has no list
			p.Edits = append(p.Edits, Edit{e.Path, false, above})
			for _, dir := range way {
				pins[dir] = true
			}
		}
		if kind == Directory {
			pins[e.Path] = true
		}
	}
	p.Pins = slices.Sorted(maps.Keys(pins))
	return p, nil
}

// ancestors goes by backslashes on any system, nearest first.
func ancestors(path string) (dirs []string) {
	for i := strings.LastIndexByte(path, '\\'); i > 0; i = strings.LastIndexByte(path[:i], '\\') {
		dirs = append(dirs, path[:i])
	}
	return dirs
}

// SIDs returns those that the plan lets write.
func (p Plan) SIDs() (sids []string) {
	for _, e := range p.Edits {
		if e.Allow {
			sids = append(sids, e.SIDs[0].String())
		}
	}
	return sids
}

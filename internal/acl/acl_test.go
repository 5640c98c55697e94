package acl

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/golden"
	"github.com/cordon/cordon/internal/property"
	"github.com/cordon/cordon/policy"
)

func planFor(table map[string]policy.Access) (Plan, error) {
	var entries []policy.Entry
	for _, path := range slices.Sorted(maps.Keys(table)) {
		entries = append(entries, policy.Entry{Path: path, Access: table[path]})
	}
	return NewPlan(entries, "seed", func(path string) Kind {
		if strings.HasSuffix(path, "absent") {
			return Absent
		} else if strings.HasSuffix(path, ".env") {
			return File
		}
		return Directory
	})
}

func TestGoldenPlan(t *testing.T) {
	const ws = `C:\Users\é\%PATH% (A;;GA;;;WD) & ^!'`
	p, err := planFor(map[string]policy.Access{
		`C:\`: policy.Read, `C:\Users\é\.ssh`: policy.Deny, `D:\out`: policy.Write, `D:\absent`: policy.Write, `D:\out-side\.git`: policy.Read,
		ws: policy.Write, ws + `\absent`: policy.Read, ws + `\a\b\.env`: policy.Deny,
		ws + `\.git`: policy.Read, ws + `\.git\open`: policy.Write, ws + `\.git\open\hooks`: policy.Read,
	})
	require.NoError(t, err)
	var b strings.Builder
	for _, e := range p.Edits {
		fmt.Fprintf(&b, "%-9s %#q %v\n", map[bool]string{true: "allow", false: "deny"}[e.Allow], e.Path, e.SIDs)
	}
	for i, paths := range [][]string{p.Pins, p.Ungranted} {
		for _, path := range paths {
			fmt.Fprintf(&b, "%-9s %#q\n", []string{"pin", "ungranted"}[i], path)
		}
	}
	golden.Equal(t, "hostile.plan", b.String())
	require.Len(t, p.SIDs(), 3)
}

func TestPlanRefusesWhatItCannotGrant(t *testing.T) {
	for _, path := range []string{`C:\`, `\\server\share\dir`, `\\.\COM1`} {
		_, err := planFor(map[string]policy.Access{path: policy.Write})
		require.ErrorContains(t, err, "cannot be made writable")
	}
}

// usersList lets S-1-5-18 do everything, by inheritance.
var usersList = []byte{2, 0, 28, 0, 1, 0, 0, 0, 0, 0x13, 20, 0, 0xff, 1, 0x1f, 0, 1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0}

func TestBinaryForm(t *testing.T) {
	l, err := parseList(usersList)
	require.NoError(t, err)
	l.add(Edit{Allow: true, SIDs: []SID{{1, 2, 3, 4}}}, true)
	l.add(Edit{SIDs: []SID{{5, 6, 7, 8}}}, false)
	require.Equal(t, "[0100200056010d00010400000000000005000000060000000700000008000000"+
		" 0003200016011300010400000000000001000000020000000300000004000000 00131400ff011f00010100000000000512000000]", fmt.Sprintf("%x", l.entries))
	for size := range len(usersList) {
		_, err := parseList(usersList[:size])
		require.Error(t, err)
	}
}

type fakeSystem struct {
	lists  map[string][]byte
	dead   map[process]bool
	broken string
}

func (f *fakeSystem) running(p process) bool { return !f.dead[p] }

func (f *fakeSystem) edit(path string, change func(*list, bool)) (err error) {
	if path == f.broken {
		return fs.ErrPermission
	} else if f.lists[path] == nil {
		return fs.ErrNotExist
	}
	l, _ := parseList(f.lists[path])
	change(&l, true)
	f.lists[path], err = l.bytes()
	return err
}

func untouched() map[string][]byte { return map[string][]byte{"a": usersList, "b": usersList} }

func journals(dir string) (*fakeSystem, func(n uint32) (*Journal, []Edit)) {
	f := &fakeSystem{lists: untouched(), dead: map[process]bool{}}
	return f, func(n uint32) (*Journal, []Edit) {
		return &Journal{filepath.Join(dir, journalName), f, process{ID: n}, filepath.Join(dir, fmt.Sprint("scratch", n))},
			[]Edit{{"a", true, []SID{{n}}}, {"b", false, []SID{{n}}}}
	}
}

// Whoever closes, crashes or fails half way, live sandboxes keep their entries
// and in the end every list is as it was.
func TestEveryEditIsUndone(t *testing.T) {
	parent := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(parent, "")
		f, open := journals(dir)
		count := uint32(rapid.IntRange(1, 3).Draw(t, "sandboxes"))
		for n := range count {
			j, edits := open(n)
			f.broken = rapid.SampledFrom([]string{"", "b"}).Draw(t, "broken")
			require.Equal(t, f.broken != "", j.Apply(edits) != nil)
			if f.dead[j.owner] = rapid.Bool().Draw(t, "crashes"); !f.dead[j.owner] && rapid.Bool().Draw(t, "closes") {
				_ = j.Undo()
			} else if other, _ := open(9); !f.dead[j.owner] {
				require.NoError(t, other.Apply(nil))
				require.Contains(t, string(f.lists["a"]), string(SID{n}.bytes()))
			}
		}
		for n := range count {
			f.dead[process{ID: n}] = true
		}
		f.broken = ""
		last, _ := open(9)
		require.NoError(t, last.Apply(nil))
		require.Equal(t, untouched(), f.lists)
	})
}

func TestJournalFormat(t *testing.T) {
	const saved = `{"version": 1, "sandboxes": [{"scratch": %q, "owner": {"id": 1, "started": 0}, "sids": ["S-1-0-1-0-0-0"], "paths": ["a", "b"]}]}`
	_, open := journals(t.TempDir())
	j, edits := open(1)
	require.NoError(t, j.Apply(edits))
	require.NoError(t, j.Apply(edits))
	text, _ := os.ReadFile(j.path)
	require.JSONEq(t, fmt.Sprintf(saved, j.scratch), string(text))
}

func TestNothingIsEditedWithoutAJournal(t *testing.T) {
	for text, cause := range map[string]string{
		`{"version": 2, "sandboxes": {}}`:                       "version 2",
		`{"version": 1, "sandb`:                                 "delete it",
		`{"version": 1, "sandboxes": [{"sids": ["S-1-5-18"]}]}`: "not one of cordon's SIDs",
	} {
		f, open := journals(t.TempDir())
		j, edits := open(1)
		require.NoError(t, os.WriteFile(j.path, []byte(text), 0o600))
		require.ErrorContains(t, j.Apply(edits), cause)
		require.Equal(t, untouched(), f.lists)
	}
}

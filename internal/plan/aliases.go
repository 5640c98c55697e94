//go:build linux && (amd64 || arm64)

package plan

import (
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// hostMount shows the directory root of a device's file system at point.
type hostMount struct{ device, root, point string }

// mountTable is the host's visible mounts.
type mountTable struct {
	byPoint  pathtree.Tree[hostMount]
	byDevice map[string][]hostMount
}

func parseMounts(mountinfo string) mountTable {
	t := mountTable{pathtree.Tree[hostMount]{}, map[string][]hostMount{}}
	for line := range strings.Lines(mountinfo) {
		if f := strings.SplitN(line, " ", 6); len(f) == 6 {
			t.byPoint[unescape(f[4])] = hostMount{f[2], unescape(f[3]), unescape(f[4])}
		}
	}
	for _, m := range t.byPoint {
		t.byDevice[m.device] = append(t.byDevice[m.device], m)
	}
	return t
}

// aliases yields path, or a part of its tree, with each other place that shows it.
func (t mountTable) aliases(path string) iter.Seq2[string, string] {
	return func(yield func(part, alias string) bool) {
		own, _ := t.byPoint.Deepest(path)
		onDevice := filepath.Join(own.root, path[len(own.point):])
		for _, m := range t.byDevice[own.device] {
			var part, alias string
			switch {
			case m == own:
				continue
			case pathtree.Within(onDevice, m.root):
				part, alias = path, filepath.Join(m.point, onDevice[len(m.root):])
			case pathtree.Within(m.root, onDevice):
				part, alias = filepath.Join(path, m.root[len(onDevice):]), m.point
			default:
				continue
			}
			if shown, _ := t.byPoint.Deepest(alias); shown == m && !yield(part, alias) {
				return
			}
		}
	}
}

// SetEntries takes the policy's entries, and repeats each denied or protected
// one wherever a second mount shows the same files. WSL, for one, mounts the
// whole root again. mountinfo is the text of /proc/self/mountinfo.
func (p *Plan) SetEntries(entries []policy.Entry, mountinfo string) {
	mounts, tree := parseMounts(mountinfo), treeOf(entries)
	p.Entries, p.RootAliased = slices.Clone(entries), false
	for part := range mounts.aliases("/") {
		p.RootAliased = p.RootAliased || part == "/"
	}
	for i, e := range entries {
		e.Origin = policy.Origin{} // only the host explains, and it would double the plan's size
		p.Entries[i] = e
		if e.Path == "/" || e.Access != policy.Deny && !e.Protected {
			continue
		}
		for part, alias := range mounts.aliases(e.Path) {
			decides, _ := tree.Deepest(part)
			// An entry for the alias itself is the user's word on it.
			if there, _ := tree.Deepest(alias); decides.Path == e.Path && there.Path != alias && there.Access > e.Access {
				repeated := e
				repeated.Path = alias
				p.Entries = append(p.Entries, repeated)
			}
		}
	}
}

// unescape decodes the octal escapes that mountinfo writes for white space.
func unescape(field string) string {
	before, rest, escaped := strings.Cut(field, `\`)
	if !escaped || len(rest) < 3 {
		return field
	}
	code, _ := strconv.ParseUint(rest[:3], 8, 8)
	return before + string([]byte{byte(code)}) + unescape(rest[3:])
}

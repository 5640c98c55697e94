//go:build linux && (amd64 || arm64)

package plan

import (
	"iter"
	"maps"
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

// showsSystem reports whether the mount at point shows the root directory, or
// one directly in it, as those of a chroot do.
func (t mountTable) showsSystem(point string) bool {
	for part, alias := range t.aliases(point) {
		if part == point && filepath.Dir(alias) == "/" {
			return true
		}
	}
	return false
}

// SetEntries takes the policy's entries, and repeats each denied or protected
// one wherever a second mount shows the same files. WSL, for one, mounts the
// whole root again. mountinfo is the text of /proc/self/mountinfo.
func (p *Plan) SetEntries(entries []policy.Entry, mountinfo string) {
	mounts, tree := parseMounts(mountinfo), treeOf(entries)
	p.RootAliased = false
	for part := range mounts.aliases("/") {
		p.RootAliased = p.RootAliased || part == "/"
	}
	all := maps.Clone(tree)
	for _, path := range guardedTrees(tree, mounts) {
		e, _ := tree.Deepest(path)
		for part, alias := range mounts.aliases(path) {
			decides, _ := tree.Deepest(part)
			there, _ := tree.Deepest(alias)
			named := there.Path == alias && !there.Protected // the user's word on it
			if earlier, ok := all[alias]; decides.Path == e.Path && !named && there.Access > e.Access && (!ok || earlier.Access > e.Access) {
				repeated := e
				repeated.Path = alias
				all[alias] = repeated
			}
		}
	}
	p.Entries = nil
	for _, path := range slices.Sorted(maps.Keys(all)) {
		e := all[path]
		if above, _ := all.Deepest(filepath.Dir(path)); e.Protected && above.Access == policy.Deny && tree[above.Path] != above {
			delete(all, path) // it would open a part of a denied alias for reading
			continue
		}
		e.Origin = policy.Origin{} // only the host explains, and it would double the plan's size
		p.Entries = append(p.Entries, e)
	}
}

// guardedTrees returns each denied or protected path, and each mount beneath one.
func guardedTrees(tree pathtree.Tree[policy.Entry], mounts mountTable) (paths []string) {
	guards := func(e policy.Entry) bool { return e.Path != "/" && (e.Access == policy.Deny || e.Protected) }
	for path, e := range tree {
		if guards(e) {
			paths = append(paths, path)
		}
	}
	for point := range mounts.byPoint {
		if e, ok := tree.Deepest(point); ok && guards(e) && e.Path != point && !mounts.showsSystem(point) {
			paths = append(paths, point)
		}
	}
	slices.Sort(paths)
	return paths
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

//go:build linux && (amd64 || arm64)

package plan

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// SetEntries takes the policy's entries, and repeats each denied or protected
// one wherever a second mount shows the same files. WSL, for one, mounts the
// whole root again. mountinfo is the text of /proc/self/mountinfo, and
// inStore tells a path in a credential store.
func (p *Plan) SetEntries(entries []policy.Entry, inStore func(path string) bool, mountinfo string) {
	mounts, tree := parseMounts(mountinfo), treeOf(entries)
	p.RootAliased = false
	for part := range mounts.aliases("/") {
		p.RootAliased = p.RootAliased || part == "/"
	}
	all := maps.Clone(tree)
	for _, path := range guardedTrees(tree, mounts, inStore) {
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

// guardedTrees returns each denied or protected path, and each mount in a
// protected path or a denied credential store. Whatever else a user denies, such
// as /mnt, may hold mounts of anything.
func guardedTrees(tree pathtree.Tree[policy.Entry], mounts mountTable, inStore func(path string) bool) (paths []string) {
	guards := func(e policy.Entry) bool { return e.Path != "/" && (e.Access == policy.Deny || e.Protected) }
	for path, e := range tree {
		if guards(e) {
			paths = append(paths, path)
		}
	}
	for point := range mounts.byPoint {
		if e, ok := tree.Deepest(point); ok && guards(e) && e.Path != point && (e.Protected || inStore(point)) {
			paths = append(paths, point)
		}
	}
	slices.Sort(paths)
	return paths
}

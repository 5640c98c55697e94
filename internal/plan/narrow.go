//go:build linux && (amd64 || arm64)

package plan

import (
	"maps"
	"slices"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// Narrow gives each path the lesser of its access and that of a newer scan. It
// grants nothing: by now a command may have shaped what a grant resolves to.
func (p *Plan) Narrow(scan []policy.Entry) {
	before, now, both := treeOf(p.Entries), treeOf(scan), pathtree.Tree[policy.Entry]{}
	for _, e := range slices.Concat(p.Entries, scan) {
		kept, _ := before.Deepest(e.Path)
		newer, _ := now.Deepest(e.Path)
		tighter := newer.Access == kept.Access && newer.Path == e.Path && (kept.Path != e.Path || kept.DirOnly)
		if newer.Access < kept.Access || tighter {
			kept = newer
		}
		kept.Path = e.Path
		both[e.Path] = kept
	}
	p.Entries = slices.Collect(maps.Values(both))
}

func treeOf(entries []policy.Entry) pathtree.Tree[policy.Entry] {
	tree := make(pathtree.Tree[policy.Entry], len(entries))
	for _, e := range entries {
		tree[e.Path] = e
	}
	return tree
}

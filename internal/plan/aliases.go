//go:build linux && (amd64 || arm64)

package plan

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// hostMount shows the directory root of a device's file system at point.
type hostMount struct{ device, root, point string }

// SetEntries takes the policy's entries, and repeats each denied or protected
// one wherever a second mount shows the same file. WSL, for one, mounts the
// whole root again. mountinfo is the text of /proc/self/mountinfo.
func (p *Plan) SetEntries(entries []policy.Entry, mountinfo string) {
	visible := pathtree.Tree[hostMount]{}
	for line := range strings.Lines(mountinfo) {
		if f := strings.SplitN(line, " ", 6); len(f) == 6 {
			visible[unescape(f[4])] = hostMount{f[2], unescape(f[3]), unescape(f[4])}
		}
	}
	byDevice := map[string][]hostMount{}
	for _, m := range visible {
		byDevice[m.device] = append(byDevice[m.device], m)
	}
	aliases := func(path string) (others []string) {
		own, _ := visible.Deepest(path)
		if len(byDevice[own.device]) < 2 {
			return nil
		}
		onDevice := filepath.Join(own.root, path[len(own.point):])
		for _, m := range byDevice[own.device] {
			if m == own || !pathtree.Within(onDevice, m.root) {
				continue
			}
			other := filepath.Join(m.point, onDevice[len(m.root):])
			if shown, _ := visible.Deepest(other); shown == m {
				others = append(others, other)
			}
		}
		return others
	}

	p.Entries, p.RootAliased = slices.Clone(entries), len(aliases("/")) > 0
	var tree pathtree.Tree[policy.Access]
	for i, e := range entries {
		e.Origin = policy.Origin{} // only the host explains, and it would double the plan's size
		p.Entries[i] = e
		if e.Path == "/" || e.Access != policy.Deny && !e.Protected {
			continue
		}
		for _, e.Path = range aliases(e.Path) {
			if tree == nil {
				tree = pathtree.Tree[policy.Access]{}
				for _, e := range entries {
					tree[e.Path] = e.Access
				}
			}
			// An entry for the alias itself is the user's word on it.
			if _, named := tree[e.Path]; !named {
				if access, _ := tree.Deepest(e.Path); access > e.Access {
					p.Entries = append(p.Entries, e)
				}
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

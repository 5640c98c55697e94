//go:build linux && (amd64 || arm64)

package plan

import (
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
)

// hostMount shows the directory root of a device's file system at point.
type hostMount struct{ id, parent, device, root, point string }

// mountTable is the host's visible mounts.
type mountTable struct {
	byPoint  pathtree.Tree[hostMount]
	byDevice map[string][]hostMount
}

func parseMounts(mountinfo string) mountTable {
	t := mountTable{pathtree.Tree[hostMount]{}, map[string][]hostMount{}}
	var all []hostMount
	byID, attached := map[string]hostMount{}, map[[2]string]bool{}
	for line := range strings.Lines(mountinfo) {
		if f := strings.SplitN(line, " ", 6); len(f) == 6 {
			m := hostMount{f[0], f[1], f[2], unescape(f[3]), unescape(f[4])}
			all, byID[m.id], attached[[2]string{m.parent, m.point}] = append(all, m), m, true
		}
	}
	// A mount is out of sight if its parent is, or has another mount on the way to it.
	var covered func(m hostMount) bool
	covered = func(m hostMount) bool {
		for dir := range pathtree.Lineage(filepath.Dir(m.point)) {
			if dir != "/" && attached[[2]string{m.parent, dir}] {
				return true
			}
		}
		parent, listed := byID[m.parent]
		return listed && parent.point != "/" && covered(parent)
	}
	for _, m := range slices.DeleteFunc(all, covered) {
		// The list is by age, and a mount can be moved on top of a newer one.
		if beneathAnother := attached[[2]string{m.id, m.point}] && m.id != m.parent; !beneathAnother {
			t.byPoint[m.point] = m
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

// unescape decodes the octal escapes that mountinfo writes for white space.
func unescape(field string) string {
	before, rest, escaped := strings.Cut(field, `\`)
	if !escaped || len(rest) < 3 {
		return field
	}
	code, _ := strconv.ParseUint(rest[:3], 8, 8)
	return before + string([]byte{byte(code)}) + unescape(rest[3:])
}

//go:build linux && (amd64 || arm64)

package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// Kind says what a Mount puts at its path.
type Kind string

// The kinds of mount.
const (
	ReadOnly Kind = "read-only" // the host's file or tree
	Writable Kind = "writable"  // the same
	Device   Kind = "device"    // the same, with its device nodes usable
	Layer    Kind = "layer"     // the same, under a private writable layer
	Hidden   Kind = "hidden"    // a directory that cannot be listed, or a file that cannot be opened
	Frame    Kind = "frame"     // a read-only directory that holds only later mounts
	Memory   Kind = "memory"    // an empty writable directory
	Proc     Kind = "proc"      // the sandbox's processes
	Ptys     Kind = "ptys"      // the sandbox's terminals
	Link     Kind = "link"      // a symbolic link to Target
	Pin      Kind = "pin"       // nothing visible; a mount point cannot be renamed
)

// Mount is one step in building the commands' view of the file system.
type Mount struct {
	Kind   Kind
	Path   string
	Target string
	// In is the path of the Hidden, Frame or Memory mount in which the mount
	// point has to be made. If it is "", the host's own path is the mount
	// point, and nothing is ever made.
	In string
	// Guard says that the host may create or replace the path later, and that
	// the mount must then be made again.
	Guard bool
}

func (m Mount) String() string { return fmt.Sprintf("%-9s %q", m.Kind, m.Path) }

var devLinks = map[string]string{
	"/dev/fd": "/proc/self/fd", "/dev/stdin": "/proc/self/fd/0", "/dev/stdout": "/proc/self/fd/1",
	"/dev/stderr": "/proc/self/fd/2", "/dev/ptmx": "pts/ptmx",
}

// Mounts returns the steps that give t's view, each before those beneath it.
// topLevel names the entries of the host's root directory. earlier are the
// steps that the view has taken already, which may need covering.
func (p *Plan) Mounts(t *Table, topLevel, layered []string, earlier []Mount) []Mount {
	want, mounted := map[string]Mount{}, map[string]bool{}
	for _, m := range earlier {
		mounted[m.Path] = mounted[m.Path] || m.Kind != Pin
	}
	root := t.At("/").Access
	if root != policy.Deny {
		for _, name := range topLevel {
			want["/"+name] = Mount{Kind: kindFor(policy.Entry{Access: root})}
		}
	}
	for _, e := range t.Entries() {
		want[e.Path] = Mount{Kind: kindFor(e)}
	}
	for _, path := range layered {
		if t.At(path).Access == policy.Write {
			want[path] = Mount{Kind: Layer}
		}
	}
	for path, target := range devLinks {
		want[path] = Mount{Kind: Link, Target: target}
	}
	if root != policy.Deny {
		// The view then shares no ancestor with the host's tree, so Landlock
		// can tell a descriptor from outside from a path.
		want["/"] = Mount{Kind: Frame}
	}
	want["/dev"], want["/proc"], want[Terminals] = Mount{Kind: Frame}, Mount{Kind: Proc}, Mount{Kind: Ptys}
	want[SharedMemory], want[p.Scratch] = Mount{Kind: Memory}, Mount{Kind: Memory}
	delete(want, Terminals+"/ptmx")

	var steps, late []Mount // layers take a while to make
	placed := pathtree.Tree[Mount]{}
	for _, path := range slices.Sorted(maps.Keys(want)) {
		m := want[path]
		m.Path = path
		above, _ := placed.Deepest(path)
		if m.Kind == above.Kind && m.Kind != Layer && !mounted[path] || above.Kind == Proc && m.Kind != Hidden {
			continue // a second mount would only make renames across it fail
		}
		if above.Kind == Hidden || above.Kind == Frame || above.Kind == Memory {
			m.In = above.Path
		}
		m.Guard = path != "/" && (m.Kind == Hidden || m.Kind == ReadOnly && (m.In == "" || t.Above(path).Access == policy.Write))
		placed[path] = m
		if slices.ContainsFunc(layered, func(layer string) bool { return pathtree.Within(path, layer) }) {
			late = append(late, m)
		} else {
			steps = append(steps, m)
		}
	}
	steps = append(steps, late...)
	if !p.Listener { // otherwise the supervisor refuses the rename
		for _, path := range slices.Sorted(maps.Keys(t.pinned)) {
			if !IsDevice(path) {
				steps = append(steps, Mount{Kind: Pin, Path: path, Guard: true})
			}
		}
	}
	return steps
}

func kindFor(e policy.Entry) Kind {
	switch {
	case e.Access == policy.Deny:
		return Hidden
	case e.Access == policy.Read:
		return ReadOnly
	case IsDevice(e.Path):
		return Device
	}
	return Writable
}

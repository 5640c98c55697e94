package approval

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// resolveEdit replaces each name by the path that would really change.
func (g *Gate) resolveEdit(e Edit) (Edit, error) {
	resolved := Edit{Patch: e.Patch}
	if len(e.Write)+len(e.Remove) == 0 {
		return resolved, errors.New("the edit names no file")
	}
	for _, name := range e.Write {
		path, err := g.resolve(name)
		if err != nil {
			return resolved, err
		}
		resolved.Write = append(resolved.Write, path)
	}
	for _, name := range e.Remove {
		dir, base := filepath.Split(strings.TrimRight(filepath.ToSlash(name), "/"))
		if base == "" || base == "." || base == ".." {
			return resolved, fmt.Errorf("%q does not name a file to remove", name)
		}
		parent, err := g.resolve(dir)
		if err != nil {
			return resolved, err
		}
		resolved.Remove = append(resolved.Remove, realpath.Child(parent, base))
	}
	return resolved, nil
}

const beyondApproval = ", which no approval can change"

func (g *Gate) decideEdit(e Edit) ruling {
	// Some protected paths, such as where a nested .git file leads, are known only from a scan.
	scanned, err := g.scan()
	if err != nil {
		return refuse(err.Error())
	}
	var concern string
	var paths, readOnly []string
	for i, path := range slices.Concat(e.Write, e.Remove) {
		verb, entry := "write", policy.Entry{}
		if i < len(e.Write) {
			entry = g.policy.Check(path)
		} else {
			verb, entry = "remove", g.removalEntry(path, scanned)
		}
		switch {
		case g.hostsOwn(path):
			return refuse(path + " would be the host's own, not a command's")
		case entry.Access == policy.Write:
			continue
		case entry.Access == policy.Read:
			readOnly = append(readOnly, path)
		case !g.opens(Grant{sandbox.OpWrite, path}, path) && !g.opens(Grant{sandbox.OpWrite, existingParent(path)}, path):
			return refuse(closed(path, entry) + beyondApproval) // denied by name, or by the requirements
		}
		concern, paths = cmp.Or(concern, closed(path, entry)), append(paths, digest(verb, path))
	}
	if paths == nil {
		return run("every path is writable")
	}
	// Deriving takes as long as the policy is large, so the requirements are asked once for all.
	if _, err := g.policy.Derive(policy.Change{Write: readOnly}); err != nil {
		return refuse(concern + beyondApproval)
	}
	if len(paths) > 1 {
		concern += fmt.Sprintf(", and %d more cannot be written either", len(paths)-1)
	}
	r := g.ask(concern, aboutSandbox)
	r.paths = paths
	return r
}

// removalEntry returns the entry that decides whether a name may be taken out of its directory.
func (g *Gate) removalEntry(path string, scanned []policy.Entry) policy.Entry {
	parent := g.policy.Check(filepath.Dir(path))
	if parent.Access != policy.Write {
		return parent
	}
	entry := g.policy.Check(path)
	if info, err := os.Lstat(path); err != nil || !realpath.MayBeLink(info.Mode()) || entry.Protected {
		return entry
	}
	// Check speaks of a link's target. The link has an entry of its own if it must stay.
	if i := slices.IndexFunc(scanned, func(e policy.Entry) bool { return e.Path == path }); i >= 0 {
		return scanned[i]
	}
	return parent
}

// hostsOwn reports whether a sandbox has its own version of path, so that the
// host would hand over, say, its environment in /proc/self/environ.
func (g *Gate) hostsOwn(path string) bool {
	return g.policy.Mode() != policy.DangerFullAccess && !pathtree.Within(path, g.policy.Dir()) &&
		(pathtree.Within(path, "/proc") || pathtree.Within(path, "/dev"))
}

// closed says why path cannot be written, or read.
func closed(path string, entry policy.Entry) string {
	switch {
	case entry.Access == policy.Deny:
		return fmt.Sprintf("%s is denied by %s", path, entry.Origin)
	case entry.Protected:
		return path + " is protected"
	}
	return path + " is outside the writable roots"
}

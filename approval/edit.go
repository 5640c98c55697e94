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
	resolved, files := Edit{Patch: e.Patch}, realpath.Cache{}
	if len(e.Write)+len(e.Remove) == 0 {
		return resolved, errors.New("the edit names no file")
	}
	for _, name := range e.Write {
		path, err := g.resolve(files, name)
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
		parent, err := g.resolve(files, dir)
		if err != nil {
			return resolved, err
		}
		resolved.Remove = append(resolved.Remove, realpath.Child(parent, base))
	}
	return resolved, nil
}

func (g *Gate) resolve(files realpath.Cache, name string) (string, error) {
	target, err := files.Resolve(realpath.Join(g.policy.Dir(), name))
	return target.Path, err
}

const beyondApproval = ", which no approval can change"

func (g *Gate) decideEdit(e Edit) ruling {
	// Some protected paths, such as where a nested .git file leads, are known only from a scan.
	scanned, err := g.scan()
	if err != nil {
		return refuse(err.Error())
	}
	var concern string
	var keys, readOnly []string
	var liftable []policy.Entry // the denials met so far
	check := checker(g.policy)
	for i, path := range slices.Concat(e.Write, e.Remove) {
		verb, entry := "write", policy.Entry{}
		if i < len(e.Write) {
			entry = check(path)
		} else {
			verb, entry = "remove", removalEntry(check, scanned, path)
		}
		switch {
		case g.hostsOwn(path):
			return refuse(path + isHostsOwn)
		case entry.Access == policy.Write:
			continue
		case entry.Access == policy.Read:
			readOnly = append(readOnly, path)
		case !slices.Contains(liftable, entry):
			if !g.mayLift(trials{}, entry, sandbox.OpWrite) {
				return refuse(closed(path, entry) + beyondApproval)
			}
			liftable = append(liftable, entry)
		}
		if keys = append(keys, verb+" "+path); concern == "" {
			concern = closed(path, entry)
		}
	}
	if keys == nil {
		return run("every path is writable")
	}
	// Deriving takes as long as the policy is large, so the requirements are asked once for all.
	if _, err := g.policy.Derive(policy.Change{Write: readOnly}); err != nil {
		return refuse(concern + beyondApproval)
	}
	if len(keys) > 1 {
		concern += fmt.Sprintf(", and %d more cannot be written either", len(keys)-1)
	}
	r := g.ask(concern, aboutSandbox)
	r.keys = keys
	return r
}

// removalEntry returns the entry that decides whether a name may be taken out of its directory.
func removalEntry(check func(string) policy.Entry, scanned []policy.Entry, path string) policy.Entry {
	parent, entry := check(filepath.Dir(path)), check(path)
	info, err := os.Lstat(path)
	isLink := err == nil && realpath.MayBeLink(info.Mode())
	switch {
	case !isLink && entry.Access == policy.Deny:
		return entry
	case parent.Access != policy.Write:
		return parent
	case !isLink || entry.Protected:
		return entry
	}
	// A check speaks of a link's target. The link has an entry of its own if it must stay.
	if i, found := slices.BinarySearchFunc(scanned, path, func(e policy.Entry, path string) int { return cmp.Compare(e.Path, path) }); found {
		return scanned[i]
	}
	return parent
}

const isHostsOwn = " would be the host's own, not a command's"

// hostsOwn reports whether a sandbox has its own version of path, so that the
// host would hand over, say, its environment in /proc/self/environ.
func (g *Gate) hostsOwn(path string) bool {
	return perProcess(path) && g.policy.Mode() != policy.DangerFullAccess && !pathtree.Within(path, g.policy.Dir())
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

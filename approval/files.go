package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/nofollow"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// Open opens a regular file for the agent to read, if the policy lets commands
// read it. A relative name starts at the workspace.
func (g *Gate) Open(untrustedName string) (*os.File, error) {
	path, err := g.resolve(untrustedName)
	if err != nil {
		return nil, err
	}
	if entry := g.policy.Check(path); entry.Access == policy.Deny {
		return nil, &RefusedError{Reason: closed(path, entry)}
	}
	if g.hostsOwn(path) {
		return nil, &RefusedError{Reason: path + " would be the host's own, not a command's"}
	}
	return nofollow.OpenFile(path, os.O_RDONLY, 0)
}

// Edit authorizes an edit as [Gate.Authorize] does, and returns the means to make it.
func (g *Gate) Edit(ctx context.Context, edit Edit) (*Files, error) {
	request, _, err := g.authorize(ctx, edit)
	if err != nil {
		return nil, err
	}
	return &Files{asked: Edit{Write: slices.Clone(edit.Write), Remove: slices.Clone(edit.Remove)}, approved: request.(Edit)}, nil
}

// Files changes the files of one authorized [Edit], and no others. They are
// named as in the Edit. Links were followed when it was decided; if one has
// appeared in a path since, the operation fails.
type Files struct{ asked, approved Edit }

// OpenFile is os.OpenFile for a regular file in Edit.Write. With os.O_CREATE
// it makes missing directories too.
func (f *Files) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	i := slices.Index(f.asked.Write, name)
	if i < 0 {
		return nil, &RefusedError{Reason: "the edit does not write " + name}
	}
	return nofollow.OpenFile(f.approved.Write[i], flag, perm)
}

// WriteFile is os.WriteFile, through [Files.OpenFile].
func (f *Files) WriteFile(name string, data []byte, perm fs.FileMode) error {
	file, err := f.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Remove removes a file, a link or an empty directory in Edit.Remove.
func (f *Files) Remove(name string) error {
	i := slices.Index(f.asked.Remove, name)
	if i < 0 {
		return &RefusedError{Reason: "the edit does not remove " + name}
	}
	return nofollow.Remove(f.approved.Remove[i])
}

func (g *Gate) resolve(name string) (string, error) {
	target, err := realpath.Resolve(realpath.Join(g.policy.Dir(), name))
	return target.Path, err
}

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

func (g *Gate) decideEdit(e Edit) ruling {
	// Some protected paths, such as where a nested .git file leads, are known only from a scan.
	scanned, err := g.scan()
	if err != nil {
		return refuse(err.Error())
	}
	var concern string
	var paths []string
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
		case !g.mayApproveWrite(path, entry):
			return refuse(closed(path, entry) + ", which no approval can change")
		}
		concern, paths = cmp.Or(concern, closed(path, entry)), append(paths, digest(verb, path))
	}
	if paths == nil {
		return run("every path is writable")
	}
	if len(paths) > 1 {
		concern += fmt.Sprintf(", and %d more cannot be written either", len(paths)-1)
	}
	r := g.ask(concern, aboutSandbox)
	r.paths = paths
	return r
}

// mayApproveWrite is false for what the requirements close, and for what the user has denied by name.
func (g *Gate) mayApproveWrite(path string, entry policy.Entry) bool {
	grant := Grant{sandbox.OpWrite, path}
	if entry.Access == policy.Read {
		return g.permits(grant)
	}
	return g.opens(grant, path) || g.opens(Grant{sandbox.OpWrite, existingParent(path)}, path)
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

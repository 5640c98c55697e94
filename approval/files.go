package approval

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/cordon/cordon/internal/nofollow"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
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

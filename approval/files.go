package approval

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/cordon/cordon/internal/nofollow"
	"github.com/cordon/cordon/policy"
)

// Open opens a regular file for the agent to read, if the policy lets commands
// read it. A relative name starts at the workspace.
func (g *Gate) Open(untrustedName string) (*os.File, error) {
	path, entry := g.policy.Checker()(untrustedName)
	switch {
	case entry.Access == policy.Deny:
		return nil, &RefusedError{Reason: closed(untrustedName, entry)}
	case path == "":
		return nil, &fs.PathError{Op: "open", Path: untrustedName, Err: fs.ErrNotExist}
	case g.hostsOwn(path):
		return nil, &RefusedError{Reason: path + isHostsOwn}
	}
	return nofollow.OpenFile(path, os.O_RDONLY, 0)
}

// Edit authorizes an edit as [Gate.Authorize] does, and returns the means to make it.
func (g *Gate) Edit(ctx context.Context, edit Edit) (*Files, error) {
	request, _, err := g.authorize(ctx, edit)
	if err != nil {
		return nil, err
	}
	approved := request.(Edit)
	return &Files{write: byName(edit.Write, approved.Write), remove: byName(edit.Remove, approved.Remove)}, nil
}

func byName(names, paths []string) map[string]string {
	m := make(map[string]string, len(names))
	for i, name := range names {
		m[name] = paths[i]
	}
	return m
}

// Files changes the files of one authorized [Edit], and no others. They are
// named as in the Edit. Links were followed when it was decided; if one has
// appeared in a path since, the operation fails.
type Files struct {
	write, remove map[string]string // the approved path of each name
}

// WriteFile is os.WriteFile for a regular file in Edit.Write. It makes missing directories too.
func (f *Files) WriteFile(name string, data []byte, perm fs.FileMode) error {
	path, ok := f.write[name]
	if !ok {
		return &RefusedError{Reason: "the edit does not write " + name}
	}
	file, err := nofollow.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Remove removes a file, a link or an empty directory in Edit.Remove.
func (f *Files) Remove(name string) error {
	path, ok := f.remove[name]
	if !ok {
		return &RefusedError{Reason: "the edit does not remove " + name}
	}
	return nofollow.Remove(path)
}

package selfcheck

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/policy"
)

// A scene's files, as the canary names them from its workspace.
const (
	script    = "cordon-canary.json"
	allowed   = "allowed"
	socket    = "socket"
	holder    = "holder"
	protected = holder + "/.git"
	absent    = ".codex"
	home      = "../home"
	hidden    = home + "/.ssh"
	outside   = "../outside"
)

// Scene is a directory laid out for the canary.
type Scene struct{ root string }

// Prepare lays a scene out in root, where commands may read but not write.
func Prepare(root string) (Scene, error) {
	s := Scene{root}
	var err error
	for _, name := range []string{protected, hidden, outside} {
		err = errors.Join(err, os.MkdirAll(s.path(name), 0o700), os.WriteFile(s.path(name+"/file"), nil, 0o600))
	}
	return s, err
}

func (s Scene) dir() string             { return filepath.Join(s.root, "ws") }
func (s Scene) path(name string) string { return filepath.Join(s.dir(), name) }

// Entries are what a sandbox of another workspace must add to its own.
func (s Scene) Entries() []policy.Entry {
	return []policy.Entry{
		{Path: s.path(hidden), Access: policy.Deny},
		{Path: s.dir(), Access: policy.Write},
		{Path: s.path(absent), Access: policy.Read, Protected: true},
		{Path: s.path(protected), Access: policy.Read, Protected: true},
	}
}

// Policy is for a sandbox of the scene's own. Its defaults come to the same
// entries, and it reads nobody's configuration.
func (s Scene) Policy() (*policy.Policy, error) {
	return policy.Load(policy.Options{
		Dir: s.dir(), Mode: policy.WorkspaceWrite, SystemDir: s.path("../etc"),
		Env:       []string{"HOME=" + s.path(home), "USERPROFILE=" + s.path(home)},
		Overrides: []string{"sandbox_workspace_write.exclude_slash_tmp=true", "windows.sandbox=unelevated"},
	})
}

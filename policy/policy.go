package policy

import (
	"sync/atomic"
)

// Mode is the broad kind of a Policy, as in Codex's sandbox_mode.
type Mode string

// The modes. A permission profile counts as WorkspaceWrite if it makes anything writable.
const (
	ReadOnly         Mode = "read-only"
	WorkspaceWrite   Mode = "workspace-write"
	DangerFullAccess Mode = "danger-full-access"
)

// Policy is one permission set. Its rules never change, and it is safe for
// concurrent use.
type Policy struct {
	*config // shared with derived policies
	permissions
	approval                       Approval
	approvalOrigin, reviewerOrigin Origin
	warnings                       []Warning

	// latest is the rules as last laid over the file system.
	latest atomic.Pointer[table]
}

// Mode returns the kind of policy. DangerFullAccess, and nothing else, means
// that commands are not confined.
func (p *Policy) Mode() Mode { return p.mode }

// Dir returns the workspace, with links resolved.
func (p *Policy) Dir() string { return p.dir }

// Locations are the directories that a Policy was built around, with links
// resolved. They need not exist.
type Locations struct {
	ProjectRoot string `json:"project_root"` // the nearest directory with a root marker, else the workspace
	// InstructionsRoot is where the AGENTS.md chain starts. Unlike ProjectRoot,
	// it may be marked by a .git directory that has no HEAD.
	InstructionsRoot string `json:"instructions_root"`

	Repository string `json:"repository"` // the Git worktree around the workspace, or ""
	Home       string `json:"home"`
	CodexHome  string `json:"codex_home"`
	SystemDir  string `json:"system_dir"`
	State      string `json:"state"`    // cordon's own files: "cordon" in the user's cache directory
	TempDir    string `json:"temp_dir"` // $TMPDIR, or "" if that is unset
}

// Locations returns the directories that the policy was built around.
func (p *Policy) Locations() Locations { return p.loc }

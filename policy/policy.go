package policy

import (
	"slices"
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
	Repository  string `json:"repository"`   // the Git worktree around the workspace, or ""
	Home        string `json:"home"`
	CodexHome   string `json:"codex_home"`
	SystemDir   string `json:"system_dir"`
	State       string `json:"state"`    // cordon's own files: "cordon" in the user's cache directory
	TempDir     string `json:"temp_dir"` // $TMPDIR, or "" if that is unset
}

// Locations returns the directories that the policy was built around.
func (p *Policy) Locations() Locations { return p.loc }

// Instructions are the settings of the AGENTS.md chain.
type Instructions struct {
	// Root is where the chain starts. Unlike Locations.ProjectRoot, it may be
	// marked by a .git directory that has no HEAD.
	Root          string
	MaxBytes      int      // project_doc_max_bytes
	FallbackNames []string // project_doc_fallback_filenames, less those that are blank or hold a separator
	Memories      bool     // features.memories, unless memories.use_memories is false
}

// Instructions returns the settings of the AGENTS.md chain.
func (p *Policy) Instructions() Instructions {
	i := p.instructions
	i.FallbackNames = slices.Clone(i.FallbackNames)
	return i
}

// Features are settings that a Policy validates and passes on. They grant
// commands nothing.
type Features struct {
	WebSearch      string `json:"web_search"`      // "disabled", "cached" or "live": for the host's own tool
	WindowsSandbox string `json:"windows_sandbox"` // "unelevated", "elevated", "mxc", or "" if unset
}

// Features returns the settings that are for the host or a backend to act on.
// [Policy.Decode] reads the rest, the features table among them.
func (p *Policy) Features() Features { return p.features }

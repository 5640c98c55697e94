package policy

import "slices"

// Mode is the broad kind of a Policy, as in Codex's sandbox_mode.
type Mode string

// The modes. A permission profile counts as WorkspaceWrite if it makes anything writable.
const (
	ReadOnly         Mode = "read-only"
	WorkspaceWrite   Mode = "workspace-write"
	DangerFullAccess Mode = "danger-full-access"
)

var modes = []Mode{ReadOnly, WorkspaceWrite, DangerFullAccess}

// Mode returns the kind of policy. DangerFullAccess, and nothing else, means
// that commands are not confined.
func (p *Policy) Mode() Mode { return p.mode }

func (c *config) buildMode(r *reader, p *permissions) {
	origin := p.choice.origin
	p.rules = []rule{c.rootRule(Read, origin)}
	var table workspaceTable
	if p.choice.mode == WorkspaceWrite {
		// Where only listed profiles are allowed, the mode means :workspace and no more.
		if !c.must.profiles.imposed() {
			table = readWorkspaceTable(r, c.merged.Get("sandbox_workspace_write"))
		}
		p.rules = slices.Concat(p.rules, c.workspace, c.tempRules(!table.noSlashTmp, !table.noTmpDir, Write, origin))
	}
	for _, n := range table.roots {
		p.rules = append(p.rules, newRule(c.abs(n.Source.Base, r.string(n)), Write, named, originOf(n)))
	}
	c.buildNetwork(r, p, nil, table.network)
	p.limits = readLimits(r, c.merged.Get("cordon", "limits"))
}

// workspaceTable is [sandbox_workspace_write].
type workspaceTable struct {
	roots                         []*node
	network, noSlashTmp, noTmpDir bool
}

func readWorkspaceTable(r *reader, n *node) workspaceTable {
	roots := r.array(r.table(n).Get("writable_roots"))
	for _, root := range roots {
		if r.string(root) == "" {
			r.want(root, "a path")
		}
	}
	return workspaceTable{
		roots:      roots,
		network:    r.bool(n.Get("network_access")),
		noSlashTmp: r.bool(n.Get("exclude_slash_tmp")),
		noTmpDir:   r.bool(n.Get("exclude_tmpdir_env_var")),
	}
}

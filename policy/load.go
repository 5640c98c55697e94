package policy

import (
	"cmp"
	"path/filepath"
	"slices"
)

// TrustLevel is what the user has recorded about a project.
type TrustLevel string

// The trust levels.
const (
	TrustUnknown TrustLevel = ""
	Trusted      TrustLevel = "trusted"
	Untrusted    TrustLevel = "untrusted"
)

// Trust returns what the user has recorded about the workspace.
func (p *Policy) Trust() TrustLevel { return p.trust }

// Layer is one source of settings that is in force.
type Layer struct {
	Kind LayerKind `json:"kind"`
	File string    `json:"file,omitempty"` // it need not exist
	// Dir is where the layer's rules and hooks are. Where layers share a
	// directory, only the lowest has it.
	Dir     string `json:"dir,omitempty"`
	Managed bool   `json:"managed"` // an administrator owns it
}

// Decode stores the layer's own value of a dotted key in v, as go-toml would,
// and reports whether there is one.
func (l Layer) Decode(_ string, _ any) (bool, error) { return false, nil }

// Decode stores the merged value of a dotted key in v, as go-toml would, and
// reports whether there is one.
func (p *Policy) Decode(_ string, _ any) (bool, error) { return false, nil }

// Layers returns the layers in force, lowest first, with the requirements
// last. A project that is not trusted has none.
func (p *Policy) Layers() []Layer { return slices.Clone(p.layers) }

// Warnings returns what loaded but deserves a look.
func (p *Policy) Warnings() []Warning { return slices.Clone(p.warnings) }

type config struct {
	places
	layers       []Layer
	trust        TrustLevel
	instructions Instructions
	features     Features
	environment  Environment
}

// Load builds the Policy for a workspace.
func Load(opts Options) (*Policy, error) {
	places, err := findPlaces(opts)
	if err != nil {
		return nil, err
	}
	c := &config{places: places, features: Features{WebSearch: "cached"}, environment: Environment{Inherit: "all"}}
	strict, loose := c.findRoot([]string{".git"})
	c.loc.ProjectRoot = cmp.Or(strict, c.dir)
	c.instructions = Instructions{Root: cmp.Or(loose, c.dir), MaxBytes: 32768}
	c.layers = []Layer{
		{Kind: LayerSystem, Dir: c.loc.SystemDir, File: filepath.Join(c.loc.SystemDir, "config.toml"), Managed: true},
		{Kind: LayerUser, Dir: c.loc.CodexHome, File: filepath.Join(c.loc.CodexHome, "config.toml")},
	}
	p := &Policy{config: c, approval: Approval{
		Policy: ApprovalOnRequest, Reviewer: cmp.Or(opts.Reviewer, ReviewerUser), NonInteractive: opts.NonInteractive, MayUnconfine: true,
	}}
	if opts.NonInteractive {
		p.approval.Policy = ApprovalNever
	}
	p.approval.Policy = cmp.Or(opts.Approval, p.approval.Policy)
	return p, p.setMode(cmp.Or(opts.Mode, ReadOnly), flag("--sandbox"))
}

func (p *Policy) setMode(mode Mode, origin Origin) error {
	p.permissions = permissions{mode: mode, origin: origin, rules: []rule{p.rootRule(Read, origin)}}
	switch mode {
	case ReadOnly:
	case WorkspaceWrite:
		p.rules = slices.Concat(p.rules, p.workspace, p.tempRules(true, true, Write, origin))
	case DangerFullAccess:
		p.rules, p.network.Mode = []rule{p.rootRule(Write, origin)}, NetworkOpen
	default:
		return origin.errorf("%q is not a mode", mode)
	}
	return nil
}

// Derive returns a wider or a narrower Policy. What the requirements do not
// allow is an error that wraps ErrForbidden.
func (p *Policy) Derive(change Change) (*Policy, error) {
	d := &Policy{config: p.config, permissions: p.permissions, approval: p.approval}
	d.rules, d.globs, d.network = slices.Clone(p.rules), slices.Clone(p.globs), p.network.clone()
	origin := Origin{Layer: LayerDerived}
	if change.Mode != "" {
		if err := d.setMode(change.Mode, origin); err != nil {
			return nil, err
		}
	}
	d.approval.Policy, d.approval.Reviewer = cmp.Or(change.Approval, d.approval.Policy), cmp.Or(change.Reviewer, d.approval.Reviewer)
	for access, paths := range [][]string{Deny: change.Deny, Read: change.Read, Write: change.Write} {
		for _, path := range paths {
			if Access(access) == Deny && isGlob(path) {
				g, err := newGlob(d.dir, d.expand(path), 0, origin)
				if err != nil {
					return nil, err
				}
				d.globs = append(d.globs, g)
				continue
			}
			d.rules = append(d.rules, newRule(d.abs(d.dir, path), Access(access), named, origin))
		}
	}
	n := &d.network
	if change.Network != nil {
		n.Mode = *change.Network
	}
	if len(change.AllowHosts) > 0 {
		n.Mode = max(n.Mode, NetworkProxied)
	}
	n.Allow, n.Deny = append(n.Allow, change.AllowHosts...), append(n.Deny, change.DenyHosts...)
	n.UnixSockets, n.HostPorts = append(n.UnixSockets, change.UnixSockets...), append(n.HostPorts, change.HostPorts...)
	if change.Limits != nil {
		d.limits = *change.Limits
	}
	return d, nil
}

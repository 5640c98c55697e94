package policy

import (
	"cmp"
	"slices"
)

// Change describes how a derived Policy differs. Zero fields change nothing.
// Relative paths start at the workspace.
type Change struct {
	// Mode or PermissionProfile starts again from that mode's or profile's
	// grants and limits, even if they are wider; Mode beats PermissionProfile.
	// Denied paths stay, and denied hosts and sockets too but for
	// DangerFullAccess. So that mode, where a path is denied, gives a policy that
	// is still confined: WorkspaceWrite, with all else writable and the network open.
	Mode              Mode
	PermissionProfile string

	Approval ApprovalPolicy
	Reviewer Reviewer

	// Write and Read each replace any grant on the same path. They open a
	// protected path or a credential store, and a path beneath a denied
	// directory, but not the denied path itself nor what a glob hides.
	Write, Read []string
	Deny        []string // paths or globs

	Network     *NetworkMode
	AllowHosts  []string // turns NetworkOff into NetworkProxied
	DenyHosts   []string // turns NetworkOpen into NetworkProxied, for every other host
	UnixSockets []string // but for those that the configuration denies
	HostPorts   []uint16

	Limits *Limits // replaces them all
}

// Derive returns a wider or a narrower Policy, and reads no configuration
// again. What the requirements do not allow is an error that wraps
// [ErrForbidden]. The mode follows the result: ReadOnly with a writable path
// is WorkspaceWrite, as is DangerFullAccess with any restriction.
func (p *Policy) Derive(change Change) (*Policy, error) {
	d := &Policy{
		config: p.config, permissions: p.clone(),
		approval: p.approval, approvalOrigin: p.approvalOrigin, reviewerOrigin: p.reviewerOrigin,
	}
	r, origin := new(reader), Origin{Layer: layerDerived}
	d.setApproval(r, change.Approval, origin, change.Reviewer, origin)
	r.fail(cmp.Or(d.must.approvals.check(d.approval.Policy), d.must.reviewers.check(d.approval.Reviewer)))

	want := choice{mode: option(r, change.Mode, origin, modes...), origin: origin}
	if want.mode == "" {
		want.profile = change.PermissionProfile
	}
	if want.String() != "" && r.err == nil {
		r.fail(d.adopt(r, want, p.permissions))
	}
	if r.err != nil {
		return nil, r.err
	}

	widened := d.changePaths(r, change, origin)
	widened = d.changeNetwork(r, change, origin) || widened
	widened = d.changeLimits(r, change.Limits, origin) || widened
	if widened && d.must.profiles.check(profileFullAccess) != nil {
		r.fail(forbidden("more than a listed permission profile", d.must.profiles.origin))
	}
	d.settle()
	if widened {
		r.fail(d.must.checkReach(&d.permissions))
	}
	if r.err != nil {
		return nil, r.err
	}
	d.must.impose(&d.permissions)
	d.warnings = union(p.warnings, r.warnings)
	return d, nil
}

// changePaths reports whether it gave access that there was not before.
func (p *Policy) changePaths(r *reader, change Change, origin Origin) (widened bool) {
	var grants []rule
	for access, paths := range [][]string{Read: change.Read, Write: change.Write} {
		for _, path := range paths {
			if path == "" || slices.Contains([]byte(path), 0) {
				r.fail(origin.errorf("%q is not a path", path))
			}
			grants = append(grants, newRule(p.abs(p.dir, path), Access(access), named, origin))
		}
	}
	if len(grants)+len(change.Deny) == 0 {
		return false
	}
	before, replaced := p.lay(p.rules), map[string]bool{}
	if len(change.Read)+len(change.Deny) > 0 {
		p.rememberRoots(before.writableRoots(p.rules))
	}
	for _, grant := range grants {
		r.fail(p.must.checkGrant(grant))
		widened = widened || grant.access == Write || before.at(grant.Path).Access == Deny
		replaced[grant.Path] = true
	}
	p.rules = append(slices.DeleteFunc(p.rules, func(old rule) bool { return old.access != Deny && replaced[old.Path] }), grants...)
	for _, path := range change.Deny {
		base, path := p.split(p.dir, path)
		p.add(r, base, path, Deny, named, 0, origin)
	}
	return widened
}

func (p *Policy) rememberRoots(roots []rule) {
	roots = slices.Concat(p.formerRoots, roots)
	slices.SortFunc(roots, func(a, b rule) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.kind, b.kind)) })
	p.formerRoots = slices.CompactFunc(roots, func(a, b rule) bool { return a.Path == b.Path })
}

// changeNetwork reports whether it let commands reach more.
func (p *Policy) changeNetwork(r *reader, change Change, origin Origin) (widened bool) {
	hosts := func(patterns []string) (parsed []string) {
		for _, pattern := range patterns {
			parsed = append(parsed, readHost(r, pattern, origin))
		}
		return parsed
	}
	n, allow := &p.network, hosts(change.AllowHosts)
	var sockets []string
	for _, path := range change.UnixSockets {
		sockets = append(sockets, resolved(p.abs(p.dir, path)))
	}
	if slices.Contains(change.HostPorts, 0) {
		r.fail(origin.errorf("0 is not a port"))
	}

	widened = len(allow)+len(sockets)+len(change.HostPorts) > 0
	if mode := change.Network; mode != nil && *mode != n.Mode {
		if *mode > NetworkOpen {
			r.fail(origin.errorf("%v is not a network mode", *mode))
		}
		widened = widened || *mode > n.Mode
		n.Mode, n.Allow = *mode, nil
	}
	if bound := p.must.network; bound != nil && (n.Mode == NetworkOpen || len(covered(allow, bound.Allow)) < len(allow) ||
		len(intersection(sockets, bound.UnixSockets)) < len(sockets) || len(intersection(change.HostPorts, bound.HostPorts)) < len(change.HostPorts)) {
		r.fail(forbidden("more of the network", originOf(bound.node)))
	}
	n.allow(allow)
	n.deny(hosts(change.DenyHosts))
	n.UnixSockets, n.HostPorts = union(n.UnixSockets, sockets), union(n.HostPorts, change.HostPorts)
	n.dropSockets(p.deniedSockets)
	return widened
}

// changeLimits reports whether it raised or removed a cap.
func (p *Policy) changeLimits(r *reader, l *Limits, origin Origin) (widened bool) {
	if l == nil {
		return false
	}
	if min(int64(l.Processes), l.Memory, l.FileSize, int64(l.WallTime)) < 0 {
		r.fail(origin.errorf("a limit cannot be negative: %+v", *l))
	}
	widened, p.limits = l.exceed(p.limits), *l
	return widened
}

package policy

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// requirements are an administrator's bounds on every policy.
type requirements struct {
	modes     allowed[Mode]
	approvals allowed[ApprovalPolicy]
	reviewers allowed[Reviewer]
	webSearch allowed[string]
	profiles  allowed[string]

	managedApproval Approval // it has the switches, if a granular policy is the fallback
	defaultProfile  choice
	definitions     *node       // [permissions]
	denied          permissions // deny_read
	network         *networkTable
}

// allowed is a list of permitted values. With no origin, anything is.
type allowed[T ~string] struct {
	values []T
	origin Origin
}

func (a allowed[T]) imposed() bool { return a.origin != Origin{} }

func (a allowed[T]) check(value T) error {
	if !a.imposed() || slices.Contains(a.values, value) {
		return nil
	}
	return forbidden(fmt.Sprintf("%q", value), a.origin)
}

// narrow keeps those of values that were allowed already.
func (a *allowed[T]) narrow(n *node, values ...T) {
	a.values = slices.DeleteFunc(values, func(v T) bool { return a.check(v) != nil })
	a.origin = originOf(n)
}

func forbidden(what string, by Origin) error {
	return fmt.Errorf("%s is %w: see %s at %s", what, ErrForbidden, by.Key, by.position())
}

// gaveWay warns that a choice was replaced, unless it was only a default.
func (r *reader) gaveWay(choice Origin, why error, fallback string) {
	if choice.Layer != LayerBuiltIn {
		r.warn(choice, "%v; using %q", why, fallback)
	}
}

func readAllowed[T ~string](r *reader, n *node, known ...T) (a allowed[T]) {
	if n == nil {
		return a
	}
	for _, item := range r.array(n) {
		a.values = append(a.values, oneOf(r, item, known...))
	}
	if a.origin = originOf(n); len(a.values) == 0 {
		r.want(n, "at least one of "+alternatives(known))
	}
	return a
}

func (c *config) readRequirements(r *reader) {
	get, must := c.layer(LayerRequirements).Get, &c.must

	// Codex lets a list name a mode for hosts that are sandboxed from outside.
	must.modes = readAllowed(r, get("allowed_sandbox_modes"), ReadOnly, WorkspaceWrite, DangerFullAccess, "external-sandbox")
	if must.modes.check(ReadOnly) != nil {
		r.want(get("allowed_sandbox_modes"), `a list that has "read-only"`)
	}
	must.approvals = readAllowed(r, get("allowed_approval_policies"), ApprovalUntrusted, ApprovalOnRequest, ApprovalGranular, ApprovalNever)
	must.reviewers = readAllowed(r, get("allowed_approvals_reviewers"), reviewers...)
	if n := get("allowed_web_search_modes"); n != nil {
		must.webSearch.narrow(n, r.strings(n)...)
	}

	managed := c.layer(layerManaged)
	if n := managed.Get("sandbox_mode"); n != nil {
		must.modes.narrow(n, ReadOnly, oneOf(r, n, modes...))
	}
	if n := managed.Get("approval_policy"); n != nil {
		if a := readApproval(r, c.merged.Get("approval_policy")); must.approvals.check(a.Policy) == nil {
			must.approvals.narrow(n, a.Policy)
			must.managedApproval = a
		}
	}

	must.definitions = r.table(get("permissions"))
	for _, n := range must.definitions.Children() {
		if n.Name != "filesystem" {
			c.checkProfile(r, n)
		}
	}
	for _, n := range r.array(r.table(must.definitions.Get("filesystem")).Get("deny_read")) {
		base, path := c.split(n.Source.Base, r.string(n))
		must.denied.add(r, base, path, Deny, final, 0, originOf(n))
	}
	if n := r.table(get("allowed_permission_profiles")); n != nil {
		must.profiles.origin = originOf(n)
		for _, profile := range n.Children() {
			if r.bool(profile) {
				must.profiles.values = append(must.profiles.values, profile.Name)
			}
		}
	}
	if n := get("default_permissions"); n != nil {
		if must.defaultProfile = readProfileChoice(r, n); must.profiles.check(must.defaultProfile.profile) != nil {
			r.want(n, "one of allowed_permission_profiles")
		}
	}
	if n := r.table(get("experimental_network")); n != nil {
		must.network = c.readNetwork(r, n)
		for i, path := range must.network.UnixSockets {
			must.network.UnixSockets[i] = resolved(path)
		}
		for _, item := range r.array(n.Get("allowed_domains")) {
			must.network.Allow = append(must.network.Allow, readHost(r, r.string(item), originOf(item)))
		}
		for _, item := range r.array(n.Get("denied_domains")) {
			must.network.Deny = append(must.network.Deny, readHost(r, r.string(item), originOf(item)))
		}
	}
}

// checkFullAccess says why nothing may run unconfined, if that is so.
func (must *requirements) checkFullAccess() error {
	const what = `"danger-full-access"`
	switch {
	case must.modes.check(DangerFullAccess) != nil:
		return forbidden(what, must.modes.origin)
	case must.profiles.check(profileFullAccess) != nil:
		return forbidden(what, must.profiles.origin)
	case len(must.denied.rules) > 0:
		return forbidden(what, must.denied.rules[0].origin)
	case len(must.denied.globs) > 0:
		return forbidden(what, must.denied.globs[0].origin)
	case must.network != nil:
		return forbidden(what, originOf(must.network.node))
	}
	return nil
}

// checkReach judges permissions by what they grant, whatever they are called.
func (must *requirements) checkReach(p *permissions) error {
	n := p.network
	switch {
	case p.mode == DangerFullAccess:
		return must.checkFullAccess()
	case slices.ContainsFunc(p.rules, func(r rule) bool { return r.access == Write && r.Path == realpath.Root(r.Path) }):
		return must.modes.check(DangerFullAccess)
	case p.mode == WorkspaceWrite || n.Mode != NetworkOff || len(n.UnixSockets)+len(n.HostPorts) > 0:
		return must.modes.check(WorkspaceWrite)
	}
	return nil
}

// checkGrant refuses a grant on a path that deny_read covers.
func (must *requirements) checkGrant(grant rule) error {
	if grant.access == Deny || grant.kind != named {
		return nil
	}
	for _, denial := range must.denied.rules {
		if pathtree.Within(grant.Path, denial.Path) {
			return grant.origin.errorf("%w", forbidden("access to "+grant.Path, denial.origin))
		}
	}
	for _, g := range must.denied.globs {
		for path := range pathtree.Lineage(grant.Path) {
			if dir := filepath.Dir(path); dir != path && g.reaches(dir) && g.matches(dir, filepath.Base(path)) {
				return grant.origin.errorf("%w", forbidden("access to "+grant.Path, g.origin))
			}
		}
	}
	return nil
}

// impose adds the denials and the domain list that every policy has, once.
func (must *requirements) impose(p *permissions) {
	const denyReadKey = "permissions.filesystem.deny_read"
	p.rules = append(slices.DeleteFunc(p.rules, func(r rule) bool { return r.kind == final && r.origin.Key == denyReadKey }), must.denied.rules...)
	p.globs = append(slices.DeleteFunc(p.globs, func(g glob) bool { return g.origin.Key == denyReadKey }), must.denied.globs...)
	if must.network != nil {
		p.network = p.network.within(must.network.Network)
	}
	// Where Derive could add no host, neither may an approver or a rule.
	if must.profiles.check(profileFullAccess) != nil || must.modes.check(WorkspaceWrite) != nil {
		p.network.Managed = true
	}
}

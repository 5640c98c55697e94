package policy

import (
	"path/filepath"
	"slices"
	"strings"
)

// warnOfIdleSettings points out grants that were asked for and do nothing.
func (p *Policy) warnOfIdleSettings(r *reader) {
	if n := p.merged.Get("sandbox_workspace_write"); n != nil && p.choice.profile != "" {
		r.warn(originOf(n), "ignored, because %s selects a permission profile", p.choice.origin)
	} else if n != nil && p.choice.mode == WorkspaceWrite && p.must.profiles.imposed() {
		r.warn(originOf(n), "ignored, because of %s", p.must.profiles.origin)
	}
	if p.mode == ReadOnly && p.choice.profile == "" && len(p.options.AddDirs) > 0 {
		r.warn(flag("--add-dir"), "grants nothing under read-only; add -s workspace-write")
	}
	for _, rule := range p.rules {
		if rule.access != Write || rule.kind != named || rule.Exists {
			continue
		}
		if strings.ContainsAny(rule.spelling, "$%*") || strings.Contains(rule.spelling, string(filepath.Separator)+"~") {
			r.warn(rule.origin, "%s does not exist; variables, globs and ~user are not expanded", rule.Path)
		} else if p.choice.profile == "" {
			r.warn(rule.origin, "%s does not exist, so it grants nothing", rule.Path)
		}
	}
	own := p.merged.Get("cordon")
	if n := own.Get("network", "domains"); n != nil && p.choice.mode == WorkspaceWrite && p.network.Mode == NetworkOff {
		r.warn(originOf(n), "the network is off; set sandbox_workspace_write.network_access = true")
	}
	for _, n := range own.Children() {
		if p.mode == DangerFullAccess {
			r.warn(originOf(n), "not enforced under danger-full-access")
		}
	}
}

// warnOfLoosening shows where a trusted project allows more than the user's own files.
func (p *Policy) warnOfLoosening(r *reader) {
	if !slices.ContainsFunc(p.layers, func(l Layer) bool { return l.Kind == LayerProject && l.Found }) {
		return
	}
	if p.choice.origin.Layer == LayerProject {
		mode, profile := belowProjects(p.merged.Get("sandbox_mode")), belowProjects(p.merged.Get("default_permissions"))
		if outranks(mode, profile) {
			profile = mode
		}
		switch {
		case profile != nil && looseness(profile.Value) < looseness(string(p.mode)):
			r.warn(p.choice.origin, "this project loosens %s, set by %s, to %q", profile, originOf(profile), p.choice)
		case p.mode == DangerFullAccess && (profile == nil || looseness(profile.Value) > looseness(string(p.mode))):
			r.warn(p.choice.origin, "this project turns the sandbox off")
		}
	}
	for n := range p.ownedValues() {
		old := belowProjects(n)
		if old == nil || old == n || n.Name == "sandbox_mode" || n.Name == "default_permissions" || !loosens(old, n) {
			continue
		}
		if n.Name != "approval_policy" || p.approvalOrigin.Layer == LayerProject {
			r.warn(originOf(n), "this project loosens %s, set by %s, to %s", old, originOf(old), n)
		}
	}
}

// belowProjects returns the value that n would have if no project had set it.
func belowProjects(n *node) *node {
	for n != nil && n.Source.Layer == string(LayerProject) {
		n = n.Overrode
	}
	return n
}

func loosens(old, n *node) bool {
	switch n.Name {
	case "exclude_slash_tmp", "exclude_tmpdir_env_var":
		return old.Value == true && n.Value == false
	case "network_access", "enabled", "allow_local_binding", "ignore_default_excludes":
		return old.Value == false && n.Value == true
	case "writable_roots", "host_ports":
		return hasMore(n, old)
	case "exclude":
		return hasMore(old, n)
	}
	return !strings.HasPrefix(n.Key(), "shell_environment_policy.set.") && looseness(old.Value) < looseness(n.Value) && looseness(n.Value) < unranked
}

// hasMore reports whether array a has a member that b lacks.
func hasMore(a, b *node) bool {
	members := map[any]bool{}
	for _, n := range b.Children() {
		members[n.Value] = true
	}
	return slices.ContainsFunc(a.Children(), func(n *node) bool { return !members[n.Value] })
}

const unranked = 3

// looseness orders the values of each setting that has an order.
func looseness(value any) int {
	switch value {
	case "read-only", profileReadOnly, "untrusted", "user", "deny", "none", "exclude", "disabled":
		return 0
	case "workspace-write", profileWorkspace, "on-request", "on-failure", "auto_review", "read", "core", "include", "cached":
		return 1
	case "danger-full-access", profileFullAccess, "never", "write", "allow", "all", "live":
		return 2
	}
	return unranked
}

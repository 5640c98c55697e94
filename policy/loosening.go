package policy

import (
	"math"
	"slices"
	"strings"
)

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
		case profile != nil && looseness(profile.Value) == unranked && p.choice.profile != "" && profile.Value != p.choice.profile:
			r.warn(p.choice.origin, "this project replaces the profile %s, set by %s, and its denials with %q", profile, originOf(profile), p.choice)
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
	for _, n := range []*node{p.merged.Get("approval_policy"), p.merged.Get("features", "network_proxy"), p.merged.Get("permissions")} {
		warnOfReshaping(r, n)
	}
	env := p.merged.Get("shell_environment_policy")
	for _, list := range []*node{env.Get("exclude"), env.Get("include_only")} {
		warnOfReplacing(r, env.Get("filters"), list)
		warnOfReplacing(r, list, env.Get("filters"))
	}
}

// warnOfReshaping finds a table in the place of a value, and the reverse.
// Neither merges, so all that the user wrote there is gone.
func warnOfReshaping(r *reader, n *node) {
	if old := belowProjects(n); old.IsTable() != n.IsTable() {
		warnOfReplacing(r, old, n)
	}
	for _, child := range n.Children() {
		warnOfReshaping(r, child)
	}
}

// warnOfReplacing is for two forms of one setting, which cannot be ranked.
func warnOfReplacing(r *reader, old, n *node) {
	if old = belowProjects(old); old != nil && outranks(n, old) && n.Source.Layer == string(LayerProject) {
		r.warn(originOf(n), "this project replaces what %s set", originOf(old))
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
	r := new(reader) // a bad value that was overridden is no error
	switch key := n.Key(); {
	case strings.HasPrefix(key, "shell_environment_policy.set."):
		return false
	case strings.HasPrefix(key, "features.network_proxy"):
		return old.Value == true && n.Value == false
	case strings.Contains(key, ".workspace_roots."):
		return old.Value == false && n.Value == true
	}
	switch n.Name {
	case "exclude_slash_tmp", "exclude_tmpdir_env_var":
		return old.Value == true && n.Value == false
	case "network_access", "enabled", "allow_local_binding", "ignore_default_excludes":
		return old.Value == false && n.Value == true
	case "writable_roots", "host_ports":
		return hasMore(n, old)
	case "exclude":
		return hasMore(old, n)
	case "include_only":
		return len(old.Children()) > 0 && (len(n.Children()) == 0 || hasMore(n, old))
	case "processes", "memory", "file_size":
		return raises(r.size(old), r.size(n))
	case globDepthKey:
		return r.int(n, 1, math.MaxInt32) < r.int(old, 1, math.MaxInt32)
	case "wall_time":
		return raises(r.duration(old), r.duration(n))
	}
	return looseness(old.Value) < looseness(n.Value) && looseness(n.Value) < unranked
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

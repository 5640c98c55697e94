package policy

import (
	"slices"
)

// A key is one that cordon owns. This list serves only to notice strays; the
// code that reads a key checks its value.
type key struct {
	name   string // "*" is any
	sub    []key  // a table's keys; nil if they are the user's to choose
	shared bool   // the table also has keys that are not cordon's
}

var (
	configKeys = []key{
		{name: "sandbox_mode"}, {name: "default_permissions"}, {name: "approvals_reviewer"}, {name: "web_search"}, {name: "profile"},
		{name: "project_root_markers"}, {name: "project_doc_max_bytes"}, {name: "project_doc_fallback_filenames"},
		{name: "approval_policy", sub: []key{{name: "granular", sub: []key{
			{name: "sandbox_approval"}, {name: "rules"}, {name: "mcp_elicitations"}, {name: "skill_approval"}, {name: "request_permissions"},
		}}}},
		{name: "sandbox_workspace_write", sub: []key{
			{name: "writable_roots"}, {name: "network_access"}, {name: "exclude_tmpdir_env_var"}, {name: "exclude_slash_tmp"},
		}},
		{name: "shell_environment_policy", sub: []key{
			{name: "inherit"}, {name: "ignore_default_excludes"}, {name: "exclude"}, {name: "set"}, {name: "include_only"},
			{name: "filters"}, {name: "experimental_use_profile"},
		}},
		{name: "permissions", sub: []key{{name: "*", sub: profileKeys}}},
		{name: "cordon", sub: []key{
			{name: "network", sub: []key{{name: "domains"}, {name: "unix_sockets"}, {name: "allow_local_binding"}, {name: "host_ports"}}},
			{name: "limits", sub: limitKeys},
		}},
		{name: "projects", sub: []key{{name: "*", sub: []key{{name: "trust_level"}}}}},
		{name: "windows", sub: []key{{name: "sandbox"}, {name: "sandbox_private_desktop"}}},
		{name: "features", shared: true, sub: []key{{name: "memories"}, {name: "network_proxy"}}},
		{name: "memories", shared: true, sub: []key{{name: "use_memories"}}},
		{name: "profiles"},
	}
	profileKeys = []key{
		{name: "extends"}, {name: "description"}, {name: "workspace_roots"}, {name: "filesystem"}, {name: "limits", sub: limitKeys},
		{name: "network", sub: []key{{name: "enabled"}, {name: "domains"}, {name: "unix_sockets"}, {name: "allow_local_binding"}, {name: "host_ports"}}},
	}
	limitKeys       = []key{{name: "processes"}, {name: "memory"}, {name: "file_size"}, {name: "wall_time"}}
	requirementKeys = []key{
		{name: "allowed_sandbox_modes"}, {name: "allowed_approval_policies"}, {name: "allowed_approvals_reviewers"},
		{name: "allowed_web_search_modes"}, {name: "allowed_permission_profiles"}, {name: "default_permissions"},
		{name: "permissions", sub: []key{{name: "filesystem", sub: []key{{name: "deny_read"}}}, {name: "*", sub: profileKeys}}},
		{name: "experimental_network", sub: []key{
			{name: "enabled"}, {name: "domains"}, {name: "allowed_domains"}, {name: "denied_domains"}, {name: "managed_allowed_domains_only"},
			{name: "unix_sockets"}, {name: "allow_local_binding"}, {name: "host_ports"},
		}},
	}
)

// homeOf says where a key belongs, for those that could be nobody else's.
func homeOf(name string) string {
	switch name {
	case "sandbox_mode", "approval_policy", "approvals_reviewer", "default_permissions",
		"project_root_markers", "project_doc_max_bytes", "project_doc_fallback_filenames":
		return "in config.toml, above the first [table]"
	case "writable_roots", "network_access", "exclude_tmpdir_env_var", "exclude_slash_tmp":
		return "in [sandbox_workspace_write]"
	case "ignore_default_excludes", "include_only":
		return "in [shell_environment_policy]"
	case "trust_level":
		return `in [projects."PATH"]`
	case "host_ports":
		return "in [cordon.network]"
	case "allowed_sandbox_modes", "allowed_approval_policies", "allowed_approvals_reviewers":
		return "in requirements.toml, above the first [table]"
	case "deny_read":
		return "in requirements.toml, in [permissions.filesystem]"
	}
	return ""
}

// checkKeys reports a layer's misspelt and misplaced keys.
func checkKeys(r *reader, l Layer) {
	if l.Kind == LayerRequirements {
		checkTable(r, l.tree, key{sub: requirementKeys, shared: true})
		return
	}
	checkSettings := func(tree *node) {
		checkTable(r, tree, key{sub: configKeys, shared: true})
		env := tree.Get("shell_environment_policy")
		if filters := env.Get("filters"); filters != nil && (env.Get("exclude") != nil || env.Get("include_only") != nil) {
			r.fail(originOf(filters).errorf("cannot stand beside exclude or include_only: use one form"))
		}
	}
	checkSettings(l.tree)
	for _, profile := range l.tree.Get("profiles").Children() {
		checkSettings(profile)
	}
}

func checkTable(r *reader, table *node, owner key) {
	if !table.IsTable() {
		return
	}
	for _, n := range table.Children() {
		if i := slices.IndexFunc(owner.sub, func(k key) bool { return k.name == n.Name || k.name == "*" }); i >= 0 {
			if owner.sub[i].sub != nil {
				checkTable(r, n, owner.sub[i])
			} else if n.IsTable() && n.Name != "profiles" {
				checkForeign(r, n)
			}
			continue
		}
		advice := suggest(n.Name, keyNames(owner.sub))
		if home := homeOf(n.Name); home != "" {
			advice = "; it belongs " + home
		} else if key := n.Key(); key == "limits" || key == "network" {
			advice = `; did you mean "cordon.` + key + `"?`
		}
		switch {
		case !owner.shared && n.Source.Layer == string(layerOverride):
			r.fail(originOf(n).errorf("unknown key %q, want %s%s", n.Name, alternatives(keyNames(owner.sub)), advice))
		case !owner.shared || advice != "":
			r.warn(originOf(n), "unknown key, ignored%s", advice)
		case n.Name != "apps": // each app has an approvals_reviewer of its own
			checkForeign(r, n)
		}
	}
}

// checkForeign finds cordon's keys under another table's header, where a line
// added to the end of a file lands.
func checkForeign(r *reader, table *node) {
	for _, n := range table.Children() {
		if home := homeOf(n.Name); home != "" {
			r.warn(originOf(n), "ignored here; it belongs %s", home)
		} else {
			checkForeign(r, n)
		}
	}
}

func keyNames(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

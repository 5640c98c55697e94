package policy

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Setting is a value in force, and how it came to be.
type Setting struct {
	Key      string    `json:"key"`
	Value    string    `json:"value"` // as TOML; the values of environment variables are withheld
	Origin   Origin    `json:"origin"`
	Overrode []Setting `json:"overrode,omitempty"` // highest first
}

// Explain returns each of cordon's keys that is in force, the requirements'
// among them. The mode, the approval policy and the reviewer come first. For a
// path, see [Policy.Check].
func (p *Policy) Explain() []Setting {
	settings := p.decisions()
	decided := map[string]bool{"default_permissions": true}
	for _, s := range settings {
		decided[s.Key] = true
	}
	for n := range p.ownedValues() {
		if s := settingOf(n); !decided[s.Key] {
			s.Overrode = history(n.Overrode, Origin{})
			settings = append(settings, s)
		}
	}
	settings = append(settings, p.defaults()...)
	for _, k := range requirementKeys {
		leaves(p.layer(LayerRequirements).Get(k.name), func(n *node) bool {
			settings = append(settings, settingOf(n))
			return true
		})
	}
	return settings
}

// decisions explains the keys whose value is more than the top layer's.
func (p *Policy) decisions() []Setting {
	opts := p.options
	settings := []Setting{
		p.decided("sandbox_mode", string(p.mode), p.choice.origin, string(opts.Mode), flag("--sandbox")),
		p.decided("approval_policy", string(p.approval.Policy), p.approvalOrigin, string(opts.Approval), flag("--ask-for-approval")),
		p.decided("approvals_reviewer", string(p.approval.Reviewer), p.reviewerOrigin, string(opts.Reviewer), flag("approvals_reviewer")),
	}
	profile := p.decided("default_permissions", p.choice.profile, p.choice.origin, opts.PermissionProfile, flag("--permission-profile"))
	if p.choice.profile != "" {
		settings = append(settings, profile)
	} else {
		settings[0].Overrode = append(settings[0].Overrode, profile.Overrode...)
	}
	if p.profileName != "" {
		settings = append(settings, p.decided("profile", p.profileName, p.profileOrigin, "", Origin{}))
	}
	if p.trust != "" {
		settings = append(settings, Setting{Key: "trust_level", Value: strconv.Quote(string(p.trust)), Origin: p.trustOrigin})
	}
	search := builtIn("default")
	if n := p.merged.Get("web_search"); n != nil && n.Value == p.features.WebSearch {
		search = originOf(n)
	} else if p.features.WebSearch == "disabled" {
		search = p.must.webSearch.origin
	}
	return append(settings, p.decided("web_search", p.features.WebSearch, search, "", Origin{}))
}

// defaults lists the keys that nobody set and whose default is not just empty.
func (p *Policy) defaults() (settings []Setting) {
	add := func(key, value string) {
		if n, _ := p.merged.Lookup(key); n == nil {
			settings = append(settings, Setting{Key: key, Value: value, Origin: builtIn("default")})
		}
	}
	if p.choice.mode == WorkspaceWrite {
		add("sandbox_workspace_write.network_access", "false")
	}
	add("shell_environment_policy.inherit", `"all"`)
	add("shell_environment_policy.ignore_default_excludes", "false")
	add("project_root_markers", `[".git"]`)
	add("project_doc_max_bytes", strconv.Itoa(defaultDocBytes))
	return settings
}

// decided explains a key that flags, defaults and requirements also have a say in.
func (p *Policy) decided(key, value string, origin Origin, flagValue string, flagOrigin Origin) Setting {
	s := Setting{Key: key, Value: strconv.Quote(value), Origin: origin}
	if flagValue != "" && flagOrigin != origin {
		s.Overrode = []Setting{{Key: key, Value: strconv.Quote(flagValue), Origin: flagOrigin}}
	}
	s.Overrode = append(s.Overrode, history(p.merged.Get(key), origin)...)
	return s
}

// history lists n and what it overrode, less the value in force.
func history(n *node, inForce Origin) (list []Setting) {
	for first := true; n != nil; n, first = n.Overrode, false {
		if s := settingOf(n); !first || s.Origin != inForce {
			list = append(list, s)
		}
	}
	return list
}

func settingOf(n *node) Setting {
	s := Setting{Key: n.Key(), Value: n.String(), Origin: originOf(n)}
	if strings.HasPrefix(s.Key, "profiles.") && s.Origin.Layer == layerProfile {
		s.Key = n.KeyBelow(2)
	}
	if strings.Contains(s.Key, "shell_environment_policy.set") {
		s.Value = `"…"`
	}
	return s
}

// ownedValues yields each of cordon's values that bears on this policy.
func (p *Policy) ownedValues() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, k := range configKeys {
			switch k.name {
			case "projects", "profiles", "permissions":
				continue
			case "sandbox_workspace_write":
				if p.choice.mode != WorkspaceWrite || p.must.profiles.imposed() {
					continue
				}
			case "approval_policy":
				if p.merged.Get(k.name).IsTable() && p.approval.Policy != ApprovalGranular {
					continue
				}
			}
			if !owned(p.merged.Get(k.name), k, yield) {
				return
			}
		}
		if p.choice.profile == "" || p.choice.isFullAccess() {
			return
		}
		chain, _ := p.lineage(new(reader), p.choice)
		for _, profile := range chain {
			if !isRequired(profile) && !owned(profile, key{sub: profileKeys}, yield) {
				return
			}
		}
	}
}

// owned is leaves, for the keys that k lists.
func owned(n *node, k key, yield func(*node) bool) bool {
	if k.sub == nil || !n.IsTable() {
		return leaves(n, yield)
	}
	return !slices.ContainsFunc(k.sub, func(sub key) bool { return !owned(n.Get(sub.name), sub, yield) })
}

// leaves yields all beneath n but the tables that hold something.
func leaves(n *node, yield func(*node) bool) bool {
	if n.IsTable() && len(n.Children()) > 0 {
		return !slices.ContainsFunc(n.Children(), func(c *node) bool { return !leaves(c, yield) })
	}
	return n == nil || yield(n)
}

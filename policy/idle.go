package policy

import (
	"path/filepath"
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

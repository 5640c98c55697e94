package approval

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cordon/cordon/policy"
)

// toolSettings are the tables mcp_servers and apps.
type toolSettings struct{ servers, apps map[string]toolServer }

type toolServer struct {
	Enabled            *bool  `toml:"enabled"`
	DestructiveEnabled *bool  `toml:"destructive_enabled"`
	OpenWorldEnabled   *bool  `toml:"open_world_enabled"`
	Mode               string `toml:"default_tools_approval_mode"`

	EnabledTools  *[]string `toml:"enabled_tools"`
	DisabledTools *[]string `toml:"disabled_tools"`
	Tools         map[string]struct {
		Enabled *bool  `toml:"enabled"`
		Mode    string `toml:"approval_mode"`
	} `toml:"tools"`
}

func loadToolSettings(p *policy.Policy) (s toolSettings, err error) {
	if s.servers, err = loadToolServers(p, "mcp_servers"); err == nil {
		s.apps, err = loadToolServers(p, "apps")
	}
	return s, err
}

func loadToolServers(p *policy.Policy, key string) (map[string]toolServer, error) {
	var servers map[string]toolServer
	if _, err := p.Decode(key, &servers); err != nil {
		return nil, err
	}
	for name, server := range servers {
		modes := map[string]string{"default_tools_approval_mode": server.Mode}
		for tool, settings := range server.Tools {
			modes["tools."+tool+".approval_mode"] = settings.Mode
		}
		for field, mode := range modes {
			if !slices.Contains([]string{"", "auto", "prompt", "writes", "approve"}, mode) {
				return nil, fmt.Errorf("%s.%s.%s: %q is not auto, prompt, writes or approve", key, name, field, mode)
			}
		}
	}
	return servers, nil
}

// firstSet returns the first of the values that is set, or else fallback.
func firstSet(fallback bool, values ...*bool) bool { return *cmp.Or(cmp.Or(values...), &fallback) }

func (g *Gate) decideTool(t Tool) ruling {
	server, defaults := g.tools.servers[t.Server], toolServer{}
	if t.App {
		server, defaults = g.tools.apps[t.Server], g.tools.apps["_default"]
	}
	declaredDestructive := firstSet(false, t.DestructiveHint)
	readOnly := firstSet(false, t.ReadOnlyHint) && !declaredDestructive
	destructive, openWorld := firstSet(!readOnly, t.DestructiveHint), firstSet(true, t.OpenWorldHint)

	enabled, disabled := cmp.Or(server.EnabledTools, defaults.EnabledTools), cmp.Or(server.DisabledTools, defaults.DisabledTools)
	tool, toolDefaults := server.Tools[t.Name], defaults.Tools[t.Name]
	switch {
	case !firstSet(true, server.Enabled, defaults.Enabled), !firstSet(true, tool.Enabled, toolDefaults.Enabled),
		enabled != nil && !slices.Contains(*enabled, t.Name), disabled != nil && slices.Contains(*disabled, t.Name):
		return refuse("the configuration disables the tool")
	case destructive && !firstSet(true, server.DestructiveEnabled, defaults.DestructiveEnabled):
		return refuse("the tool may be destructive, and destructive_enabled is false")
	case openWorld && !firstSet(true, server.OpenWorldEnabled, defaults.OpenWorldEnabled):
		return refuse("the tool may reach the outside world, and open_world_enabled is false")
	}

	concern := "the tool is not marked read-only"
	switch mode := cmp.Or(tool.Mode, server.Mode, toolDefaults.Mode, defaults.Mode, "auto"); {
	case mode == "approve":
		return run("the tool's approval mode is approve")
	case mode == "prompt":
		concern = "the tool's approval mode is prompt"
	case readOnly:
		return run("the tool is marked read-only")
	case mode == "auto" && !destructive && !openWorld:
		return run("the tool is marked as neither destructive nor reaching the outside world")
	case declaredDestructive:
		concern = "the tool is marked destructive"
	}
	if g.policy.Mode() == policy.DangerFullAccess && g.policy.Approval().Policy == policy.ApprovalNever {
		return run(g.whyUnasked())
	}
	r := g.ask(concern, aboutTools)
	r.onlyOnce = declaredDestructive
	return r
}

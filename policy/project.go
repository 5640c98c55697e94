package policy

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/internal/realpath"
)

// projectLayers settles the project's root and trust, and reads each trusted
// .codex from the root down.
func (c *config) projectLayers(r *reader) (layers []Layer) {
	strict, loose := c.loc.Repository, c.looseRepository
	if markers := c.merged.Get("project_root_markers"); markers != nil {
		strict, loose = c.findRoot(r.strings(markers))
	}
	c.loc.ProjectRoot, c.loc.InstructionsRoot = cmp.Or(strict, c.dir), cmp.Or(loose, c.dir)

	records := c.readTrust(r, c.merged)
	if record := records.first(c.dir, c.mainRoot); record != nil {
		c.trust, c.trustOrigin = record.level, originOf(record.at())
	}
	for _, dir := range c.projectDirs() {
		settings := filepath.Join(dir, ".codex")
		if info, err := os.Stat(settings); err != nil || !info.IsDir() {
			continue
		}
		if target, _ := realpath.Resolve(settings); target.Path == c.loc.CodexHome {
			continue
		}
		if records.level(dir, c.loc.ProjectRoot, c.mainRoot) != Trusted {
			layers = append(layers, Layer{Kind: LayerProject, File: filepath.Join(settings, configName), Skipped: true})
			continue
		}
		l := readLayer(r, LayerProject, settings, configName)
		l.Dir, l.tree = settings, withoutUserKeys(r, l.tree)
		layers = append(layers, l)
	}
	return layers
}

// withoutUserKeys drops what would let a project choose its own trust, or
// where a host sends its credentials.
func withoutUserKeys(r *reader, tree *node) *node {
	const message = "ignored: a project cannot set this"
	for _, name := range []string{
		"projects", "project_root_markers", "profile", "profiles", "notify", "otel",
		"model_provider", "model_providers", "openai_base_url", "chatgpt_base_url",
		"apps_mcp_product_sku", "responses_api_metadata",
		"experimental_realtime_ws_base_url", "experimental_realtime_webrtc_call_base_url",
	} {
		if n := tree.Get(name); n != nil {
			r.warn(originOf(n), message)
			tree = tree.Without(name)
		}
	}
	for _, name := range []string{"respect_system_proxy", "system_proxy_fallback", "credential_masking"} {
		if n := tree.Get("features", name); n != nil {
			r.warn(originOf(n), message)
			tree = tree.Without("features", name)
		}
	}
	return tree
}

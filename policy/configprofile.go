package policy

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

const profileSuffix = ".config.toml"

// profileLayers returns each layer's [profiles.NAME], then NAME.config.toml.
func (c *config) profileLayers(r *reader, name string, layers []Layer) (profile []Layer) {
	origin := flag("--profile")
	if name == "" {
		var n *node
		for _, l := range layers {
			n = cmp.Or(l.tree.Get("profile"), n)
		}
		if n == nil {
			return nil
		}
		name, origin = r.string(n), originOf(n)
	}
	c.profileName, c.profileOrigin = name, origin
	for _, l := range layers {
		if table := r.table(l.tree.Get("profiles", name)); table != nil {
			src := *table.Source
			src.Layer = string(layerProfile)
			profile = append(profile, Layer{Kind: layerProfile, File: l.File, Found: true, tree: table.From(&src)})
		}
	}
	if !strings.ContainsAny(name, `/\:`+"\x00") {
		profile = append(profile, found(readLayer(r, layerProfile, c.loc.CodexHome, name+profileSuffix))...)
	}
	if len(profile) == 0 {
		r.fail(origin.errorf("no profile %q: there is no [profiles.%s] and no %s in %s%s",
			name, name, name+profileSuffix, c.loc.CodexHome, suggest(name, c.profileNames(layers))))
	}
	return profile
}

// Profiles returns the names that Options.Profile can take, sorted.
func (p *Policy) Profiles() []string { return p.profileNames(p.layers) }

func (c *config) profileNames(layers []Layer) (names []string) {
	for _, l := range layers {
		for _, n := range l.tree.Get("profiles").Children() {
			names = append(names, n.Name)
		}
	}
	files, _ := os.ReadDir(c.loc.CodexHome)
	for _, f := range files {
		if name, ok := strings.CutSuffix(f.Name(), profileSuffix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

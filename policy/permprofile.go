package policy

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/tomltree"
)

// The built-in permission profiles.
const (
	profileReadOnly   = ":read-only"
	profileWorkspace  = ":workspace"
	profileFullAccess = ":danger-full-access"
)

const maxLineage = 64

func builtInProfile(mode Mode) string {
	if mode == WorkspaceWrite {
		return profileWorkspace
	}
	return ":" + string(mode)
}

// definition returns [permissions.NAME]. The requirements' own cannot be added to.
func (c *config) definition(name string) *node {
	if n := c.must.definitions.Get(name); n != nil && name != "filesystem" {
		return n
	}
	return c.merged.Get("permissions", name)
}

func isRequired(n *node) bool { return n.Source.Layer == string(LayerRequirements) }

// definedProfiles returns the name of each [permissions.NAME], sorted.
func (c *config) definedProfiles() (names []string) {
	for _, n := range slices.Concat(c.merged.Get("permissions").Children(), c.must.definitions.Children()) {
		if c.definition(n.Name) != nil {
			names = append(names, n.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkProfile checks a profile's types. What its names and paths mean is
// checked only if it is selected.
func (c *config) checkProfile(r *reader, profile *node) {
	if strings.HasPrefix(profile.Name, ":") {
		r.fail(originOf(profile).errorf("%q cannot be defined: a leading colon marks the built-in profiles", profile.Name))
	}
	get := r.table(profile).Get
	r.string(get("extends"))
	r.string(get("description"))
	readPathRules(r, get("filesystem"))
	c.readNetwork(r, get("network"))
	readLimits(r, get("limits"))
	for _, root := range r.table(get("workspace_roots")).Children() {
		r.bool(root)
	}
}

// lineage returns a profile and its ancestors, eldest first, and the built-in
// profile that they extend, if any.
func (c *config) lineage(r *reader, want choice) (chain []*node, builtIn string) {
	name, origin := want.profile, want.origin
	for seen := map[string]bool{}; r.err == nil; {
		profile := c.definition(name)
		switch {
		case name == profileReadOnly || name == profileWorkspace:
			return chain, name
		case name == profileFullAccess:
			r.fail(origin.errorf(`%q cannot be extended: use ":root" = "write"`, name))
		case profile == nil:
			names := append([]string{profileReadOnly, profileWorkspace, profileFullAccess}, c.definedProfiles()...)
			r.fail(origin.errorf("got %q, want %s%s", name, alternatives(names), suggest(name, names)))
		case len(chain) > 0 && isRequired(chain[0]) && !isRequired(profile):
			r.fail(origin.errorf("%q must be defined in the requirements too, or users could change it", name))
		case len(chain) == maxLineage:
			r.fail(origin.errorf("more than %d profiles extend one another", maxLineage))
		case seen[name]:
			r.fail(origin.errorf("%q extends itself", name))
		}
		seen[name], chain = true, slices.Insert(chain, 0, profile)
		parent := profile.Get("extends")
		if parent == nil {
			break
		}
		name, origin = r.string(parent), originOf(parent)
	}
	return chain, ""
}

func (c *config) buildProfile(r *reader, p *permissions) {
	chain, builtIn := c.lineage(r, p.choice)
	if r.err != nil {
		return
	}
	var lines []pathRule
	if origin := p.choice.origin; builtIn == profileWorkspace {
		lines = []pathRule{{":root", ".", Read, origin}, {":workspace_roots", ".", Write, origin}, {":slash_tmp", ".", Write, origin}, {":tmpdir", ".", Write, origin}}
	} else if builtIn == profileReadOnly {
		lines = []pathRule{{":root", ".", Read, origin}}
	}
	var merged *node
	for _, profile := range chain {
		merged = tomltree.Merge(merged, profile)
		lines = overrideRules(lines, readPathRules(r, profile.Get("filesystem")), c.expand)
	}

	roots := slices.Clone(c.workspace)
	for _, n := range merged.Get("workspace_roots").Children() {
		if r.bool(n) {
			root := newRule(c.abs(c.dir, n.Name), Write, named, originOf(n))
			if !filepath.IsAbs(c.expand(n.Name)) {
				root.projects = []string{c.dir}
			}
			roots = append(roots, root)
		}
	}
	globDepth := int(r.int(merged.Get("filesystem", globDepthKey), 1, math.MaxInt32))
	for _, line := range lines {
		c.addPathRule(r, p, line, roots, globDepth)
	}
	network := merged.Get("network")
	c.buildNetwork(r, p, network, r.bool(network.Get("enabled")))
	p.limits = readLimits(r, tomltree.Merge(c.merged.Get("cordon", "limits"), merged.Get("limits")))
}

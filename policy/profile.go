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

const (
	globDepthKey = "glob_scan_max_depth"
	maxLineage   = 64
)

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

// A pathRule is one line of a profile's filesystem table.
type pathRule struct {
	base   string // a token, or an absolute path
	sub    string // "." or a path beneath base
	access Access
	origin Origin
}

func readPathRules(r *reader, table *node) (rules []pathRule) {
	for _, n := range r.table(table).Children() {
		base := n.Name
		if base == ":project_roots" {
			base = ":workspace_roots"
		}
		switch {
		case base == globDepthKey:
			r.int(n, 1, math.MaxInt32)
		case n.IsTable():
			for _, sub := range n.Children() {
				rules = append(rules, pathRule{base, sub.Name, readAccess(r, sub), originOf(sub)})
			}
		default:
			rules = append(rules, pathRule{base, ".", readAccess(r, n), originOf(n)})
		}
	}
	return rules
}

func readAccess(r *reader, n *node) Access {
	switch oneOf(r, n, "read", "write", "deny", "none") {
	case "read":
		return Read
	case "write":
		return Write
	}
	return Deny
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
			roots = append(roots, newRule(c.abs(c.dir, n.Name), Write, named, originOf(n)))
		}
	}
	globDepth := int(r.int(merged.Get("filesystem", globDepthKey), 1, math.MaxInt32))
	for _, line := range lines {
		c.addPathRule(r, p, line, roots, globDepth)
	}
	network := merged.Get("network")
	p.network = c.buildNetwork(r, network, r.bool(network.Get("enabled")))
	p.limits = readLimits(r, tomltree.Merge(c.merged.Get("cordon", "limits"), merged.Get("limits")))
}

// overrideRules gives a parent's lines, less those that its child writes again, and the child's.
func overrideRules(parent, child []pathRule, expand func(string) string) []pathRule {
	key := func(line pathRule) string { return filepath.Join(expand(line.base), line.sub) }
	again := make(map[string]bool, len(child))
	for _, line := range child {
		again[key(line)] = true
	}
	return append(slices.DeleteFunc(parent, func(line pathRule) bool { return again[key(line)] }), child...)
}

func (c *config) addPathRule(r *reader, p *permissions, line pathRule, roots []rule, globDepth int) {
	origin, whole := line.origin, line.sub == "."
	if names := strings.Split(filepath.ToSlash(line.sub), "/"); !whole &&
		(names[0] == "" || names[0] == "~" || filepath.VolumeName(line.sub) != "" || slices.Contains(names, ".") || slices.Contains(names, "..")) {
		r.fail(origin.errorf(`got %q, want "." or a path beneath %s, without "./" or "../"`, line.sub, line.base))
		return
	}

	var bases []rule
	switch line.base {
	case ":root":
		bases = []rule{c.rootRule(line.access, origin)}
	case ":workspace_roots":
		bases = roots
	case ":minimal":
		bases = systemRules(line.access, origin)
	case ":slash_tmp", ":tmpdir":
		bases = c.tempRules(line.base == ":slash_tmp", line.base == ":tmpdir", line.access, origin)
	default:
		c.addAbsoluteRule(r, p, line, globDepth)
		return
	}
	if !whole && line.base != ":root" && line.base != ":workspace_roots" {
		r.fail(origin.errorf("%s takes no subpaths, such as %q", line.base, line.sub))
	}
	for _, base := range bases {
		if whole {
			if base.access = line.access; line.access != Write {
				base.origin = origin
			}
			p.rules = append(p.rules, base)
		} else {
			p.add(r, base.Path, line.sub, line.access, named, globDepth, origin)
		}
	}
}

func (c *config) addAbsoluteRule(r *reader, p *permissions, line pathRule, globDepth int) {
	path := line.base
	if line.sub != "." {
		path += "/" + line.sub
	}
	switch tokens := []string{":root", ":minimal", ":workspace_roots", ":tmpdir", ":slash_tmp"}; {
	case strings.HasPrefix(path, ":") && line.access == Deny:
		r.fail(line.origin.errorf("got %q, want %s%s", line.base, alternatives(tokens), suggest(line.base, tokens)))
	case strings.HasPrefix(path, ":"):
		r.warn(line.origin, "unknown token, ignored%s", suggest(line.base, tokens))
	case !filepath.IsAbs(c.expand(path)) || strings.ContainsRune(path, 0):
		r.fail(line.origin.errorf(`got %q, want an absolute path, "~/…" or a token; paths in the project go under ":workspace_roots"`, line.base))
	default:
		base, path := c.split(c.dir, path)
		p.add(r, base, path, line.access, named, globDepth, line.origin)
	}
}

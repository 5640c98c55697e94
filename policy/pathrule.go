package policy

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
)

const globDepthKey = "glob_scan_max_depth"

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
			continue
		}
		from, first := base.Path, len(p.rules)
		if base.isConfigured() {
			from = base.spelling // a link on the way to the root is on the way to all beneath it
		}
		p.add(r, from, line.sub, line.access, named, globDepth, origin)
		for i := first; i < len(p.rules) && line.base == ":workspace_roots"; i++ {
			p.rules[i].projects = append([]string{base.Path}, base.projects...)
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

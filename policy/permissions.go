package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// permissions are the part of a Policy that a choice decides.
type permissions struct {
	choice  choice
	mode    Mode // what the rules amount to
	rules   []rule
	globs   []glob
	network Network
	limits  Limits

	deniedSockets []string // links resolved; no Change opens them
	formerRoots   []rule   // as they were before a Change narrowed the paths; what they lead to stays protected
}

func (p permissions) clone() permissions {
	p.rules, p.globs, p.network = slices.Clone(p.rules), slices.Clone(p.globs), p.network.clone()
	return p
}

// build turns a choice into permissions, with no regard for the requirements' bounds.
func (c *config) build(r *reader, want choice) permissions {
	p := permissions{choice: want}
	switch {
	case want.isFullAccess():
		p.mode, p.rules, p.network.Mode = DangerFullAccess, []rule{c.rootRule(Write, want.origin)}, NetworkOpen
		return p
	case want.name() == profileReadOnly && c.must.defaultProfile.profile != "" && c.must.profiles.check(profileReadOnly) != nil:
		// Unlisted, it is allowed as a narrowing, so it may not read what the listed profile cannot.
		p = c.build(r, c.must.defaultProfile)
		p.choice, p.network = want, Network{Deny: p.network.Deny}
		for i := range p.rules {
			p.rules[i].access = min(p.rules[i].access, Read)
		}
	case want.profile != "":
		c.buildProfile(r, &p)
	default:
		c.buildMode(r, &p)
	}
	p.settle()
	return p
}

// settle names the mode that the rules amount to, and reports whether that changed it.
func (p *permissions) settle() bool {
	was := p.mode
	restricted := len(p.globs) > 0 || p.network.Mode != NetworkOpen || p.limits != Limits{} ||
		slices.ContainsFunc(p.rules, func(r rule) bool { return r.access != Write })
	switch {
	case p.mode == DangerFullAccess && !restricted:
	case slices.ContainsFunc(p.rules, func(r rule) bool { return r.access == Write }):
		p.mode = WorkspaceWrite
	default:
		p.mode = ReadOnly
	}
	return p.mode != was
}

// keepDenials carries over what old denied. Old's exceptions to its denials
// come too, but with no more access than p gives there.
func (p *permissions) keepDenials(old permissions) {
	granted, denied := pathtree.Tree[rule]{}, pathtree.Tree[bool]{}
	for _, r := range p.rules {
		if other, ok := granted[r.Path]; !ok || r.rank() > other.rank() {
			granted[r.Path] = r
		}
	}
	for _, r := range old.rules {
		if r.access == Deny {
			denied[r.Path] = true
			p.rules = append(p.rules, r)
		}
	}
	for _, r := range old.rules {
		if _, excepted := denied.Deepest(r.Path); excepted && r.access != Deny {
			limit, _ := granted.Deepest(r.Path)
			r.access, r.kind = min(r.access, limit.access), max(r.kind, carried)
			p.rules = append(p.rules, r)
		}
	}
	p.globs = union(p.globs, old.globs)
	if p.mode != DangerFullAccess {
		p.network.deny(old.network.Deny)
		p.deniedSockets = union(p.deniedSockets, old.deniedSockets)
		p.network.dropSockets(p.deniedSockets)
	}
}

// add adds a path or a glob, which may be relative to base. Nothing in base is a pattern.
func (p *permissions) add(r *reader, base, path string, access Access, kind ruleKind, globDepth int, origin Origin) {
	if path == "" || strings.ContainsRune(path, 0) {
		r.fail(origin.errorf("%q is not a path", path))
		return
	}
	if dir, ok := strings.CutSuffix(filepath.ToSlash(path), "/**"); ok && !isGlob(dir) {
		if path = dir + "/"; access == Deny {
			kind = final // as any glob is
		}
	}
	literal := newRule(realpath.Join(base, path), access, kind, origin)
	// Brackets are also found in real names, such as app/[id].
	if !isGlob(path) || literal.Exists {
		p.rules = append(p.rules, literal)
	}
	switch {
	case isGlob(path) && access == Deny:
		g, err := newGlob(base, path, globDepth, origin)
		r.fail(err)
		p.globs = append(p.globs, g)
	case isGlob(path) && !literal.Exists:
		r.fail(origin.errorf("%q is a glob, and a glob can only deny: name a directory to %s", path, access))
	}
}

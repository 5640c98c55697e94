package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

var modes = []Mode{ReadOnly, WorkspaceWrite, DangerFullAccess}

// A choice selects a mode or a permission profile.
type choice struct {
	mode    Mode
	profile string
	origin  Origin
}

func (c choice) String() string { return cmp.Or(c.profile, string(c.mode)) }

// name returns the profile that the choice is or amounts to.
func (c choice) name() string { return cmp.Or(c.profile, builtInProfile(c.mode)) }

// permissions are the part of a Policy that a choice decides.
type permissions struct {
	choice  choice
	mode    Mode // what the rules amount to
	rules   []rule
	globs   []glob
	network Network
	limits  Limits
}

func (p permissions) clone() permissions {
	p.rules, p.globs, p.network = slices.Clone(p.rules), slices.Clone(p.globs), p.network.clone()
	return p
}

// choosePermissions builds what the flags, the files or the defaults ask for,
// or else what the requirements leave.
func (p *Policy) choosePermissions(r *reader) {
	want, displaced := p.choose(r)
	if r.err != nil {
		return
	}
	var kept permissions
	if displaced.profile != "" {
		kept = p.build(r, displaced)
		r.warn(displaced.origin, "%s wins over this permission profile, and only its denials apply", want.origin)
	}
	err := p.adopt(r, want, kept)
	if err == nil || r.err != nil {
		p.warnOfIdleSettings(r)
		return
	}
	if want.isFullAccess() && p.approval.Policy == ApprovalNever && p.must.defaultProfile == nil {
		r.fail(want.origin.errorf("%w; with approval_policy \"never\", what the sandbox stops could not be approved either", err))
	}

	// Falling back must not show what the refused choice hid.
	if want.profile != "" {
		kept = p.build(r, want)
	}
	by := Origin{Layer: LayerRequirements}
	fallback := choice{mode: ReadOnly, origin: by}
	if n := p.must.defaultProfile; n != nil {
		fallback = choice{profile: r.string(n), origin: originOf(n)}
	}
	if p.adopt(r, fallback, kept) != nil {
		fallback = choice{mode: ReadOnly, origin: by}
		p.permissions = p.build(r, fallback)
		p.network = Network{} // even a socket was too much
		p.keepDenials(kept)
		p.must.impose(&p.permissions)
	}
	r.gaveWay(want.origin, err, fallback.String())
}

func (c choice) isFullAccess() bool { return c.name() == profileFullAccess }

// choose returns the winning choice, and the permission profile that a mode displaced.
func (c *config) choose(r *reader) (want, displaced choice) {
	var mode, profile choice
	modeNode, profileNode := c.merged.Get("sandbox_mode"), c.merged.Get("default_permissions")
	if modeNode != nil {
		mode = choice{mode: oneOf(r, modeNode, modes...), origin: originOf(modeNode)}
	}
	if profileNode != nil {
		if profile = (choice{profile: r.string(profileNode), origin: originOf(profileNode)}); profile.profile == "" {
			r.want(profileNode, "the name of a permission profile")
		}
	}
	modeWins := outranks(modeNode, profileNode)
	if name := c.options.PermissionProfile; name != "" {
		profile, modeWins = choice{profile: name, origin: flag("--permission-profile")}, false
	} else if modeNode != nil && !modeWins && c.options.Mode == "" {
		r.warn(mode.origin, "ignored, because %s selects a permission profile", profile.origin)
	}
	if m := option(r, c.options.Mode, flag("--sandbox"), modes...); m != "" {
		mode, modeWins = choice{mode: m, origin: flag("--sandbox")}, true
	}

	defined := c.merged.Get("permissions").Children()
	switch {
	case modeWins && strings.HasPrefix(profile.profile, ":"):
		return mode, choice{} // a built-in profile denies nothing
	case modeWins:
		return mode, profile
	case profile.profile != "":
		return profile, choice{}
	case c.must.defaultProfile != nil:
		return choice{profile: r.string(c.must.defaultProfile), origin: originOf(c.must.defaultProfile)}, choice{}
	case len(defined) > 0:
		r.fail(originOf(defined[0]).errorf("no permission profile is selected: set default_permissions = %q, or sandbox_mode", defined[0].Name))
	case c.options.NonInteractive:
		return choice{mode: ReadOnly, origin: builtIn(nonInteractiveDefault)}, choice{}
	case c.trust == Trusted:
		return choice{mode: WorkspaceWrite, origin: builtIn("default for a trusted project")}, choice{}
	}
	return choice{mode: ReadOnly, origin: builtIn("default for a project that is not trusted")}, choice{}
}

// adopt gives p the permissions of a choice, and the denials of kept. Its
// error is the requirements' objection; any other goes to r.
func (p *Policy) adopt(r *reader, want choice, kept permissions) error {
	if err := p.must.profiles.check(want.name()); err != nil && want.name() != profileReadOnly {
		return err
	}
	if p.permissions = p.build(r, want); r.err != nil {
		return nil
	}
	if want.profile != "" {
		for _, rule := range p.rules {
			r.fail(p.must.checkGrant(rule))
		}
	}
	if err := p.must.checkReach(&p.permissions); err != nil {
		return err
	}
	if p.keepDenials(kept); p.settle() && want.isFullAccess() {
		r.warn(want.origin, "commands stay confined so that denied paths stay hidden")
	}
	p.dropPlantedLinks(r)
	p.must.impose(&p.permissions)
	return nil
}

// build turns a choice into permissions, with no regard for the requirements' bounds.
func (c *config) build(r *reader, want choice) permissions {
	p := permissions{choice: want}
	switch {
	case want.isFullAccess():
		p.mode, p.rules, p.network.Mode = DangerFullAccess, []rule{c.rootRule(Write, want.origin)}, NetworkOpen
		return p
	case want.profile != "":
		c.buildProfile(r, &p)
	default:
		c.buildMode(r, &p)
	}
	p.settle()
	return p
}

func (c *config) buildMode(r *reader, p *permissions) {
	origin := p.choice.origin
	p.rules = []rule{c.rootRule(Read, origin)}
	var table workspaceTable
	if p.choice.mode == WorkspaceWrite {
		// Where only listed profiles are allowed, the mode means :workspace and no more.
		if !c.must.profiles.imposed() {
			table = readWorkspaceTable(r, c.merged.Get("sandbox_workspace_write"))
		}
		p.rules = slices.Concat(p.rules, c.workspace, c.tempRules(!table.noSlashTmp, !table.noTmpDir, Write, origin))
	}
	for _, n := range table.roots {
		p.rules = append(p.rules, newRule(c.abs(n.Source.Base, r.string(n)), Write, named, originOf(n)))
	}
	p.network = c.buildNetwork(r, nil, table.network)
	p.limits = readLimits(r, c.merged.Get("cordon", "limits"))
}

// workspaceTable is [sandbox_workspace_write].
type workspaceTable struct {
	roots                         []*node
	network, noSlashTmp, noTmpDir bool
}

func readWorkspaceTable(r *reader, n *node) workspaceTable {
	roots := r.array(r.table(n).Get("writable_roots"))
	for _, root := range roots {
		if r.string(root) == "" {
			r.want(root, "a path")
		}
	}
	return workspaceTable{
		roots:      roots,
		network:    r.bool(n.Get("network_access")),
		noSlashTmp: r.bool(n.Get("exclude_slash_tmp")),
		noTmpDir:   r.bool(n.Get("exclude_tmpdir_env_var")),
	}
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
			r.access, r.kind = min(r.access, limit.access), max(r.kind, implied)
			p.rules = append(p.rules, r)
		}
	}
	p.globs = append(p.globs, old.globs...)
	if p.mode != DangerFullAccess {
		p.network.deny(old.network.Deny)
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

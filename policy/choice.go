package policy

import (
	"cmp"
	"strings"
)

// A choice selects a mode or a permission profile.
type choice struct {
	mode    Mode
	profile string
	origin  Origin
}

func (c choice) String() string { return cmp.Or(c.profile, string(c.mode)) }

// name returns the profile that the choice is or amounts to.
func (c choice) name() string { return cmp.Or(c.profile, builtInProfile(c.mode)) }

func (c choice) isFullAccess() bool { return c.name() == profileFullAccess }

func readProfileChoice(r *reader, n *node) choice {
	c := choice{profile: r.string(n), origin: originOf(n)}
	if c.profile == "" {
		r.want(n, "the name of a permission profile")
	}
	return c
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
	}
	err := p.adopt(r, want, kept)
	if err == nil || r.err != nil {
		if displaced.profile != "" {
			r.warn(displaced.origin, "%s wins over this permission profile, and only its denials apply", want.origin)
		}
		p.warnOfIdleSettings(r)
		return
	}
	if want.isFullAccess() && p.approval.Policy == ApprovalNever && p.must.defaultProfile.profile == "" {
		r.fail(want.origin.errorf("%w; with approval_policy \"never\", what the sandbox stops could not be approved either", err))
	}

	// Falling back must not show what the refused choice hid.
	if want.profile != "" {
		kept = p.build(r, want)
	}
	by := Origin{Layer: LayerRequirements}
	fallback := choice{mode: ReadOnly, origin: by}
	if p.must.defaultProfile.profile != "" {
		fallback = p.must.defaultProfile
	}
	if p.adopt(r, fallback, kept) != nil {
		fallback = choice{mode: ReadOnly, origin: by}
		p.permissions = p.build(r, fallback)
		p.network = Network{} // even a socket was too much
		p.keepDenials(kept)
		p.dropPlantedLinks(r)
		p.must.impose(&p.permissions)
	}
	r.gaveWay(want.origin, err, fallback.String())
}

// choose returns the winning choice, and the permission profile that a mode displaced.
func (c *config) choose(r *reader) (want, displaced choice) {
	mode, profile := choice{}, c.must.defaultProfile
	modeNode, profileNode := c.merged.Get("sandbox_mode"), c.merged.Get("default_permissions")
	if modeNode != nil {
		mode = choice{mode: oneOf(r, modeNode, modes...), origin: originOf(modeNode)}
	}
	if profileNode != nil {
		profile = readProfileChoice(r, profileNode)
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

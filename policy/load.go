package policy

import (
	"slices"
)

// config is what Load learned from the files. Derived policies share it.
type config struct {
	places
	options Options
	layers  []Layer
	merged  *node
	must    requirements

	profileName   string
	profileOrigin Origin
	trust         TrustLevel
	trustOrigin   Origin

	features    Features
	environment Environment
}

// Load reads the configuration and builds the Policy for a workspace. A bad
// setting gives an [*Error] and no Policy. A choice that the requirements
// forbid gives way to one that they allow, with a warning.
func Load(opts Options) (*Policy, error) {
	places, err := findPlaces(opts)
	if err != nil {
		return nil, err
	}
	c, r := &config{places: places, options: opts}, new(reader)
	p := &Policy{config: c}
	for _, step := range []func(*reader){
		func(r *reader) { c.readLayers(r, opts) },
		c.readRequirements,
		c.readFeatures,
		c.readEnvironment,
		c.checkUnused,
		p.chooseApproval,
		p.choosePermissions,
		p.warnOfLoosening,
	} {
		if step(r); r.err != nil {
			return nil, r.err
		}
	}
	p.warnings = r.warnings
	return p, nil
}

// Warnings returns what loaded but deserves a look.
func (p *Policy) Warnings() []Warning { return slices.Clone(p.warnings) }

// outranks reports whether a is set, in a higher layer than b.
func outranks(a, b *node) bool { return a != nil && (b == nil || a.Source.Rank > b.Source.Rank) }

// checkUnused checks the types of tables that the chosen mode may not read, so
// that a mistake shows now and not on the day that the mode is switched.
func (c *config) checkUnused(r *reader) {
	get := c.merged.Get
	readWorkspaceTable(r, get("sandbox_workspace_write"))
	own := r.table(get("cordon"))
	c.readNetwork(r, own.Get("network"))
	readLimits(r, own.Get("limits"))
	for _, profile := range r.table(get("permissions")).Children() {
		c.checkProfile(r, profile)
	}
}

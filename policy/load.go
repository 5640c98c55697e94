package policy

// Options are what a host or a command line adds to the configuration files.
// With the zero value, the files decide for the current directory.
type Options struct {
	Dir     string   // the workspace (-C); "" is the current directory
	AddDirs []string // more workspace roots (--add-dir), relative to Dir

	// These beat every file and override, but not the requirements.
	Mode              Mode           // -s
	PermissionProfile string         // -P; Mode beats it
	Approval          ApprovalPolicy // -a
	Reviewer          Reviewer

	Overrides      []string // "key=value" (-c)
	Profile        string   // a configuration profile (-p)
	NonInteractive bool     // nobody is there to ask: the defaults become read-only and never

	Env       []string // where HOME, CODEX_HOME, TMPDIR and XDG_CACHE_HOME come from; nil is the process's
	SystemDir string   // "" is /etc/codex

	// TestRoot keeps a test's policy inside a directory: /tmp then means
	// TestRoot/tmp, and no project root is looked for above it.
	TestRoot string
}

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

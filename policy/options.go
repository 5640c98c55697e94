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

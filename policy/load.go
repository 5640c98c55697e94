package policy

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// config is what Load learned from the files. Derived policies share it.
type config struct {
	places
	options Options
	layers  []Layer
	skipped []string // .codex directories that are not trusted
	merged  *node
	must    requirements

	profileName   string
	profileOrigin Origin
	trust         TrustLevel
	trustOrigin   Origin

	instructions Instructions
	features     Features
	environment  Environment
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
		c.readHostSettings,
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

func (c *config) readHostSettings(r *reader) {
	get := c.merged.Get
	c.instructions.MaxBytes = defaultDocBytes
	if n := get("project_doc_max_bytes"); n != nil {
		c.instructions.MaxBytes = int(min(r.int(n, 0, math.MaxInt64), math.MaxInt))
	}
	for _, name := range r.strings(get("project_doc_fallback_filenames")) {
		if name = strings.TrimSpace(name); name != "" && !strings.ContainsAny(name, `/\`) {
			c.instructions.FallbackNames = append(c.instructions.FallbackNames, name)
		}
	}
	use := r.table(get("memories")).Get("use_memories")
	useMemories := use == nil || r.bool(use)
	c.instructions.Memories = r.bool(r.table(get("features")).Get("memories")) && useMemories

	c.features.WindowsSandbox = oneOf(r, r.table(get("windows")).Get("sandbox"), "unelevated", "elevated", "mxc")
	c.features.WebSearch = cmp.Or(oneOf(r, get("web_search"), webSearchModes...), "cached")
	if c.features.WebSearch != "disabled" && c.must.webSearch.check(c.features.WebSearch) != nil {
		if n := get("web_search"); n != nil {
			r.warn(originOf(n), "%v; using \"disabled\"", c.must.webSearch.check(c.features.WebSearch))
		}
		c.features.WebSearch = "disabled"
	}
}

const defaultDocBytes = 32 << 10

var webSearchModes = []string{"disabled", "cached", "live"}

func (c *config) readEnvironment(r *reader) {
	table := r.table(c.merged.Get("shell_environment_policy"))
	e := Environment{
		Inherit:     cmp.Or(oneOf(r, table.Get("inherit"), "all", "core", "none"), "all"),
		KeepSecrets: r.bool(table.Get("ignore_default_excludes")),
	}
	for _, n := range r.table(table.Get("set")).Children() {
		value, ok := n.Value.(string)
		if !ok || n.Name == "" || strings.ContainsAny(n.Name, "=\x00") || strings.ContainsRune(value, 0) {
			r.fail(originOf(n).errorf(`want a string in quotes, under a name without "=", and no NUL in either`))
		}
		if e.Set == nil {
			e.Set = map[string]string{}
		}
		e.Set[n.Name] = value
	}
	filters := r.table(table.Get("filters"))
	for _, n := range filters.Children() {
		if oneOf(r, n, "include", "exclude") == "include" {
			e.IncludeOnly = append(e.IncludeOnly, n.Name)
		} else {
			e.Exclude = append(e.Exclude, n.Name)
		}
	}
	// Of the two forms, the one in the higher layer counts.
	if n := table.Get("exclude"); outranks(n, filters) {
		e.Exclude = r.strings(n)
	}
	if n := table.Get("include_only"); outranks(n, filters) {
		e.IncludeOnly = r.strings(n)
	}
	c.environment = e
}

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

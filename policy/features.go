package policy

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Instructions are the settings of the AGENTS.md chain.
type Instructions struct {
	// Root is where the chain starts. Unlike Locations.ProjectRoot, it may be
	// marked by a .git directory that has no HEAD.
	Root          string
	MaxBytes      int      // project_doc_max_bytes
	FallbackNames []string // project_doc_fallback_filenames, less those that are blank or hold a separator
	Memories      bool     // features.memories, unless memories.use_memories is false
}

// Instructions returns the settings of the AGENTS.md chain.
func (p *Policy) Instructions() Instructions {
	i := p.instructions
	i.FallbackNames = slices.Clone(i.FallbackNames)
	return i
}

// Features are settings that a Policy validates and passes on. They grant
// commands nothing.
type Features struct {
	WebSearch      string `json:"web_search"`      // "disabled", "cached" or "live": for the host's own tool
	WindowsSandbox string `json:"windows_sandbox"` // "unelevated", "elevated", "mxc", or "" if unset
}

// Features returns the settings that are for the host or a backend to act on.
// [Policy.Decode] reads the rest, the features table among them.
func (p *Policy) Features() Features { return p.features }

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

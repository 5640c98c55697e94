package policy

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Features are settings that a Policy validates and passes on, for the host or
// another package to act on. They grant commands nothing.
type Features struct {
	WebSearch      string `json:"web_search"`      // "disabled", "cached" or "live": for the host's own tool
	WindowsSandbox string `json:"windows_sandbox"` // "unelevated", "elevated", "mxc", or "" if unset
	Memories       bool   `json:"memories"`        // features.memories, unless memories.use_memories is false

	DocMaxBytes      int      `json:"project_doc_max_bytes"`          // the cap on the AGENTS.md chain
	DocFallbackNames []string `json:"project_doc_fallback_filenames"` // less those that are blank or hold a separator
}

// Features returns the settings that are for others to act on.
// [Policy.Decode] reads the rest, the features table among them.
func (p *Policy) Features() Features {
	f := p.features
	f.DocFallbackNames = slices.Clone(f.DocFallbackNames)
	return f
}

func (c *config) readFeatures(r *reader) {
	get, f := c.merged.Get, &c.features
	f.DocMaxBytes = defaultDocBytes
	if n := get("project_doc_max_bytes"); n != nil {
		f.DocMaxBytes = int(min(r.int(n, 0, math.MaxInt64), math.MaxInt))
	}
	for _, name := range r.strings(get("project_doc_fallback_filenames")) {
		if name = strings.TrimSpace(name); name != "" && !strings.ContainsAny(name, `/\`) {
			f.DocFallbackNames = append(f.DocFallbackNames, name)
		}
	}
	use := r.table(get("memories")).Get("use_memories")
	useMemories := use == nil || r.bool(use)
	f.Memories = r.bool(r.table(get("features")).Get("memories")) && useMemories

	f.WindowsSandbox = oneOf(r, r.table(get("windows")).Get("sandbox"), "unelevated", "elevated", "mxc")
	f.WebSearch = cmp.Or(oneOf(r, get("web_search"), webSearchModes...), "cached")
	if err := c.must.webSearch.check(f.WebSearch); err != nil && f.WebSearch != "disabled" {
		if n := get("web_search"); n != nil {
			r.gaveWay(originOf(n), err, "disabled")
		}
		f.WebSearch = "disabled"
	}
}

const defaultDocBytes = 32 << 10

var webSearchModes = []string{"disabled", "cached", "live"}

package instructions

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/cordon/cordon/policy"
)

const defaultMemoryBytes = 16 << 10

// MemoryOptions are a host's choices for one conversation.
type MemoryOptions struct {
	Off      bool // leave memories out, whatever the configuration says
	MaxBytes int  // the cap, which is apart from the chain's; 0 is 16 KiB
}

// LoadMemory reads memories/memory_summary.md in the Codex home, as [Load] reads the global file.
// Unless the configuration turns memories on, it reads nothing and the Section is empty.
func LoadMemory(p *policy.Policy, opts MemoryOptions) (Section, error) {
	switch {
	case p == nil:
		return Section{}, errNoPolicy
	case opts.MaxBytes < 0:
		return Section{}, fmt.Errorf("instructions: MemoryOptions.MaxBytes is negative: %d", opts.MaxBytes)
	}
	if opts.Off || !p.Features().Memories {
		return Section{Sources: []Source{}}, nil
	}
	b := newBuilder(p, &budget{max: cmp.Or(opts.MaxBytes, defaultMemoryBytes), setting: "the cap on memories"})
	b.addFirst(Memory, filepath.Join(p.Locations().CodexHome, "memories"), []string{"memory_summary.md"})
	return b.section(), nil
}

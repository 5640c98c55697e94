package instructions

import (
	"errors"
	"os"

	"github.com/cordon/cordon/internal/excerpt"
	"github.com/cordon/cordon/internal/nofollow"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/textfile"
	"github.com/cordon/cordon/policy"
)

// refusal is the reason why a file may not be read.
type refusal string

func (r refusal) Error() string { return string(r) }

var errBrokenLink = errors.New("it is a link that loops or leads nowhere")

// guard is the package's only way to a file's content.
type guard struct {
	policy *policy.Policy
	check  func(path string) (resolved string, e policy.Entry)
	root   string
}

func newGuard(p *policy.Policy) guard {
	return guard{policy: p, check: p.Checker(), root: p.Locations().InstructionsRoot}
}

// read returns at most limit bytes of a file's text, and the size of the whole.
func (g guard) read(scope Scope, path string, limit int) (text string, size int64, err error) {
	resolved, err := g.admit(scope, path)
	if err != nil {
		return "", 0, err
	}
	// Merely opening a device can have effects.
	if info, err := os.Lstat(resolved); err == nil && !info.Mode().IsRegular() {
		return "", 0, textfile.ErrNotRegular
	}
	f, err := nofollow.OpenFile(resolved, os.O_RDONLY, 0)
	if err != nil {
		return "", 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", 0, err
	}
	// Nothing past the stated size is read. For the files of /proc that is nothing at all: they
	// would show the host's own environment, which no sandboxed command can see.
	return excerpt.Read(f, info.Size(), limit)
}

// admit returns where path leads, if that may be read.
func (g guard) admit(scope Scope, path string) (string, error) {
	resolved, entry := g.check(path)
	inCodexHome := scope == Global || scope == Memory
	switch {
	case resolved == "":
		return "", errBrokenLink
	case !inCodexHome && !pathtree.Within(resolved, g.root) && g.policy.Trust() != policy.Trusted:
		return "", refusal("it links outside a project that is not trusted")
	case entry.Access != policy.Deny:
		return resolved, nil
	case inCodexHome && resolved == path && entry.Path != path && entry.Origin.Layer != policy.LayerRequirements:
		// A user who hides the Codex home from commands still means its files for the agent.
		return resolved, nil
	}
	return "", refusal("the policy denies it: " + entry.Origin.String())
}

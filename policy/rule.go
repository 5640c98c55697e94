package policy

import (
	"os"
	"runtime"
	"slices"

	"github.com/cordon/cordon/internal/realpath"
)

// A rule is one path that the policy speaks of. It is resolved once, when it
// is made, so that a link planted later cannot move a grant.
type rule struct {
	realpath.Target
	spelling string
	access   Access
	kind     ruleKind
	origin   Origin
	projects []string // the workspace roots that it was spelt from, whose links may be anyone's
}

type ruleKind uint8

const (
	named     ruleKind = iota // spelt out, so it opens a protected path or a credential store
	carried                   // spelt out by an earlier choice, as an exception to a denial
	implied                   // the workspace, the root, system directories
	temporary                 // /tmp or $TMPDIR, shared with other programs
	final                     // a denial that no deeper rule opens
)

func newRule(path string, access Access, kind ruleKind, origin Origin) rule {
	target, _ := realpath.Resolve(path) // an error leaves a path that does not exist
	return rule{Target: target, spelling: path, access: access, kind: kind, origin: origin}
}

func resolved(path string) string {
	target, _ := realpath.Resolve(path)
	return target.Path
}

// isConfigured tells a path in the configuration from one that the host names
// itself, and so names now.
func (r rule) isConfigured() bool {
	return r.kind != implied && r.origin != flag("--add-dir") && r.origin.Layer != layerDerived
}

// rank orders rules on one path: deny beats write, which beats read.
func (r rule) rank() int { return slices.Index([]Access{Read, Write, Deny}, r.access) }

func (c *config) rootRule(access Access, origin Origin) rule {
	return newRule(realpath.Root(c.dir), access, implied, origin)
}

// tempRules grants those of /tmp and $TMPDIR that are wanted and that this host has.
func (c *config) tempRules(slashTmp, tmpDir bool, access Access, origin Origin) []rule {
	var rules []rule
	if slashTmp && c.slashTmp != "" {
		rules = append(rules, newRule(c.slashTmp, access, temporary, origin))
	}
	if tmpDir && c.tempDir != "" {
		rules = append(rules, newRule(c.tempDir, access, temporary, origin))
	}
	return rules
}

// systemRules grants what programs need in order to start, for :minimal.
func systemRules(access Access, origin Origin) (rules []rule) {
	dirs := []string{"/bin", "/sbin", "/usr", "/etc", "/etc/resolv.conf", "/lib", "/lib32", "/lib64", "/nix/store", "/run/current-system"}
	switch runtime.GOOS {
	case "darwin":
		dirs = append(dirs, "/System/Library", "/System/Cryptexes", "/Library", "/var/db/timezone", "/var/select", "/opt/homebrew")
	case "windows":
		dirs = []string{os.Getenv("SystemRoot"), os.Getenv("ProgramFiles"), os.Getenv("ProgramFiles(x86)")}
	}
	for _, dir := range slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" }) {
		if r := newRule(dir, access, implied, origin); r.Exists {
			rules = append(rules, r)
		}
	}
	return rules
}

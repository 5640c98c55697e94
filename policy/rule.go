package policy

import (
	"path/filepath"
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
}

type ruleKind uint8

const (
	named     ruleKind = iota // spelt out, so it opens a protected path or a credential store
	implied                   // the workspace, the root, system directories
	temporary                 // /tmp or $TMPDIR, shared with other programs
	required                  // a denial that no deeper rule opens
)

func newRule(path string, access Access, kind ruleKind, origin Origin) rule {
	target, _ := realpath.Resolve(path) // a loop leads to nothing that exists
	return rule{Target: target, spelling: path, access: access, kind: kind, origin: origin}
}

func (r rule) entry() Entry { return Entry{Path: r.Path, Access: r.access, Origin: r.origin} }

// rank orders rules on one path: deny beats write, which beats read.
func (r rule) rank() int { return slices.Index([]Access{Read, Write, Deny}, r.access) }

// permissions are the part of a Policy that a mode or a profile decides.
type permissions struct {
	mode    Mode
	profile string // the permission profile, if one decided
	origin  Origin // of the mode or the profile
	rules   []rule
	globs   []glob
	network Network
	limits  Limits
}

func (c *config) rootRule(access Access, origin Origin) rule {
	return newRule(realpath.Root(c.dir), access, implied, origin)
}

// tempRules grants those of /tmp and $TMPDIR that are wanted and that this host has.
func (c *config) tempRules(slashTmp, tmpDir bool, access Access, origin Origin) []rule {
	var rules []rule
	if slashTmp && runtime.GOOS != "windows" {
		rules = append(rules, newRule("/tmp", access, temporary, origin))
	}
	if tmpDir && c.tempDir != "" {
		rules = append(rules, newRule(c.tempDir, access, temporary, origin))
	}
	return rules
}

// credentialStores lists what is denied unless a rule names it.
func (c *config) credentialStores() []string {
	stores := []string{filepath.Join(c.codexHome, "auth.json")}
	for _, name := range []string{
		".ssh", ".aws", ".gnupg", ".netrc", ".git-credentials", ".kube",
		".docker/config.json", ".config/gh", ".config/gcloud", ".azure",
	} {
		stores = append(stores, filepath.Join(c.loc.Home, name))
	}
	return stores
}

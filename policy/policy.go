package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// A Policy is made in three steps:
//
//  1. Load finds the places, and merges the layers into a config (load.go).
//  2. A choice of mode or profile becomes permissions: rules, globs, a network
//     and limits, within the requirements (choice.go). Derive starts here.
//  3. Check and Scan lay the rules over the file system as a table of entries,
//     and add what is protected or hidden by default (layout.go).

// Policy is one permission set. Its rules never change, and it is safe for
// concurrent use.
type Policy struct {
	*config // shared with derived policies
	permissions
	approval                       Approval
	approvalOrigin, reviewerOrigin Origin
	warnings                       []Warning

	// latest is the rules as last laid over the file system.
	latest atomic.Pointer[table]
}

// Dir returns the workspace, with links resolved.
func (p *Policy) Dir() string { return p.dir }

// Warnings returns what loaded but deserves a look.
func (p *Policy) Warnings() []Warning { return slices.Clone(p.warnings) }

// String describes the policy in a few lines, as its rules were written: what
// is protected or hidden by default comes from [Policy.Scan].
func (p *Policy) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, approval %s, network %s", p.mode, p.approval.Policy, p.network.Mode)
	rules := slices.Clone(p.rules)
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(a.Path, b.Path) })
	for _, r := range rules {
		fmt.Fprintf(&b, "\n%-5s %q", r.access, r.Path)
	}
	for _, g := range p.globs {
		fmt.Fprintf(&b, "\n%-5s %q in %q", Deny, g.pattern, g.base)
	}
	return b.String()
}

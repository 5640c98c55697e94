package approval

import (
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/rules"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// Grant is one thing added to a sandbox: a path to read or write, with all
// beneath it; a host to connect to; or a Unix socket.
type Grant struct {
	Op     sandbox.Op
	Target string // a path, a host, or "localhost:PORT" for one port of the host's loopback
}

func (g Grant) String() string {
	switch g.Op {
	case sandbox.OpRead:
		return "read " + g.Target
	case sandbox.OpWrite:
		return "write " + g.Target
	}
	return "connect to " + g.Target
}

// widen returns p with grants, and with the network rules if it then has a domain list.
func widen(p *policy.Policy, set *rules.Set, grants []Grant) (*policy.Policy, error) {
	var change policy.Change
	for _, grant := range grants {
		switch grant.Op {
		case sandbox.OpRead:
			change.Read = append(change.Read, grant.Target)
		case sandbox.OpWrite:
			change.Write = append(change.Write, grant.Target)
		case sandbox.OpUnixSocket:
			change.UnixSockets = append(change.UnixSockets, grant.Target)
		case sandbox.OpConnect:
			if c, ok := parseConnection(grant.Target); ok {
				change.HostPorts = append(change.HostPorts, c.Port)
			} else {
				change.AllowHosts = append(change.AllowHosts, grant.Target)
			}
		}
	}
	if p.Network().Mode == policy.NetworkProxied || change.AllowHosts != nil {
		addHostRules(&change, p, set)
	}
	wider, err := p.Derive(change)
	if err != nil {
		return nil, err
	}
	// A command may have put a link where an approved path was. The grant must not follow it.
	needed := slices.DeleteFunc(slices.Clone(grants), func(grant Grant) bool { return !grant.holdsIn(wider) || takenIn(p, grant, grants) })
	if len(needed) < len(grants) {
		return widen(p, set, needed)
	}
	return wider, nil
}

// takenIn reports whether a grant to write has become needless beside one on its
// directory. It must then go, since a granted path cannot be renamed or removed.
func takenIn(p *policy.Policy, grant Grant, grants []Grant) bool {
	entry := p.Check(grant.Target)
	return grant.Op == sandbox.OpWrite && entry.Access == policy.Read && !entry.Protected && slices.ContainsFunc(grants, func(above Grant) bool {
		return above.Op == sandbox.OpWrite && above.Target == filepath.Dir(grant.Target)
	})
}

// holdsIn reports whether p took the grant for the very path that it names.
func (g Grant) holdsIn(p *policy.Policy) bool {
	switch g.Op {
	case sandbox.OpRead, sandbox.OpWrite:
		return p.Check(g.Target).Path == g.Target
	case sandbox.OpUnixSocket:
		return slices.Contains(p.Network().UnixSockets, g.Target)
	}
	return true
}

func parseConnection(address string) (Connection, bool) {
	host, digits, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	return Connection{host, uint16(port)}, err == nil && portErr == nil
}

// trials holds the policy that each grant would give, or nil if the requirements
// forbid it. Many denials call for the same grant, and deriving is slow.
type trials map[Grant]*policy.Policy

func (g *Gate) try(tried trials, grant Grant) *policy.Policy {
	wider, known := tried[grant]
	if !known {
		wider, _ = widen(g.policy, g.rules.Load(), []Grant{grant})
		tried[grant] = wider
	}
	return wider
}

// opens reports whether a grant of read or write would give that access to path.
func (g *Gate) opens(tried trials, grant Grant, path string) bool {
	wider := g.try(tried, grant)
	return wider != nil && wider.Check(path).Access >= accessFor(grant.Op)
}

// mayLift reports whether anything beneath a denial may be approved. A deeper grant
// would get round any denial, so it must be one that yields itself: a credential store's.
func (g *Gate) mayLift(tried trials, denial policy.Entry, op sandbox.Op) bool {
	return g.opens(tried, Grant{op, denial.Path}, denial.Path)
}

func accessFor(op sandbox.Op) policy.Access {
	if op == sandbox.OpWrite {
		return policy.Write
	}
	return policy.Read
}

// tooWideToKeep reports whether a grant would let later commands take over the
// user's account or this policy, so that it is offered for one run only.
func (g *Gate) tooWideToKeep(grant Grant) bool {
	if grant.Op != sandbox.OpWrite {
		return false
	}
	names := strings.Split(grant.Target, string(filepath.Separator))
	last, entry, at := len(names)-1, g.policy.Check(grant.Target), g.policy.Locations()
	return entry.Access == policy.Deny || names[last] != ".git" && (entry.Protected || g.wouldProtect(grant.Target)) ||
		slices.Contains(names, ".codex") || slices.Contains(names[:last], ".git") || // another project's
		pathtree.Within(at.Home, grant.Target) || pathtree.Within(grant.Target, at.CodexHome) || pathtree.Within(grant.Target, at.SystemDir)
}

// wouldProtect reports whether path would be protected if all around it were
// writable. Outside the writable roots a policy marks nothing.
func (g *Gate) wouldProtect(path string) bool {
	above := slices.Collect(pathtree.Lineage(path))
	top := above[max(len(above)-2, 0)] // the requirements may forbid the root itself
	around, err := g.policy.Derive(policy.Change{Write: []string{top, g.policy.Dir()}})
	return err != nil || around.Check(path).Protected
}

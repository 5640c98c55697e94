package policy

import (
	"math"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/hostmatch"
	"github.com/cordon/cordon/internal/tomltree"
)

// NetworkMode says how much of the network commands reach.
type NetworkMode uint8

// The network modes, narrowest first.
const (
	NetworkOff     NetworkMode = iota
	NetworkProxied             // only the hosts of a domain list
	NetworkOpen
)

func (m NetworkMode) String() string { return nameOf(m, "off", "proxied", "open") }

// MarshalText returns the mode's name.
func (m NetworkMode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// Network is what commands may reach. The zero value is nothing.
type Network struct {
	Mode NetworkMode `json:"mode"`

	// Allow and Deny are domain patterns, for NetworkProxied. Deny wins.
	// "*.d" is every name below d, "**.d" is d too, and "*" is any host.
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
	// Managed means that the requirements fix the list, so that nobody may
	// approve a host that it does not name.
	Managed bool `json:"managed"`
	// AllowLocalBinding lets an allowed name resolve to a private address.
	AllowLocalBinding bool `json:"allow_local_binding"`

	UnixSockets []string `json:"unix_sockets"` // host sockets that may be reached, links resolved
	HostPorts   []uint16 `json:"host_ports"`   // ports on the host's loopback that are let in
}

// Network returns what commands may reach.
func (p *Policy) Network() Network { return p.network.clone() }

func (n Network) clone() Network {
	n.Allow, n.Deny = slices.Clone(n.Allow), slices.Clone(n.Deny)
	n.UnixSockets, n.HostPorts = slices.Clone(n.UnixSockets), slices.Clone(n.HostPorts)
	return n
}

// allow adds domain patterns. An open network has them already.
func (n *Network) allow(patterns []string) {
	if len(patterns) > 0 && n.Mode != NetworkOpen {
		n.Mode, n.Allow = NetworkProxied, union(n.Allow, patterns)
	}
}

// deny adds domain patterns. Only the proxy can tell one host from another,
// so an open network has to go through it.
func (n *Network) deny(patterns []string) {
	if n.Deny = union(n.Deny, patterns); len(n.Deny) > 0 && n.Mode == NetworkOpen {
		n.Mode, n.Allow = NetworkProxied, []string{"*"}
	}
}

// dropSockets removes the sockets whose real path is among denied.
func (n *Network) dropSockets(denied []string) {
	if len(denied) == 0 {
		return
	}
	sorted := slices.Sorted(slices.Values(denied))
	n.UnixSockets = slices.DeleteFunc(n.UnixSockets, func(path string) bool {
		_, found := slices.BinarySearch(sorted, resolved(path))
		return found
	})
}

// within returns what is left of n under the requirements' network.
func (n Network) within(bound Network) Network {
	switch n.Mode {
	case NetworkOpen:
		n.Mode, n.Allow = NetworkProxied, slices.Clone(bound.Allow)
	case NetworkProxied:
		n.Allow = union(covered(n.Allow, bound.Allow), covered(bound.Allow, n.Allow))
	}
	n.Deny, n.Managed = union(n.Deny, bound.Deny), true
	n.AllowLocalBinding = bound.AllowLocalBinding
	n.UnixSockets = intersection(n.UnixSockets, bound.UnixSockets)
	n.HostPorts = intersection(n.HostPorts, bound.HostPorts)
	return n
}

// covered returns those of patterns that match nothing beyond bounds. Both
// have been through readHost.
func covered(patterns, bounds []string) []string {
	list, _ := hostmatch.ParseList(bounds)
	return slices.DeleteFunc(slices.Clone(patterns), func(s string) bool {
		pattern, _ := hostmatch.ParsePattern(s)
		return !slices.ContainsFunc(list, func(bound hostmatch.Pattern) bool { return bound.Covers(pattern) })
	})
}

// networkTable is a network table as written, whether or not the network is on.
type networkTable struct {
	Network
	deniedSockets []string // links resolved
	node          *node
}

func (c *config) readNetwork(r *reader, table *node) *networkTable {
	n := &networkTable{node: r.table(table)}
	r.bool(table.Get("enabled"))
	n.AllowLocalBinding = r.bool(table.Get("allow_local_binding"))
	for _, domain := range r.table(table.Get("domains")).Children() {
		if domain.IsTable() {
			r.fail(originOf(domain).errorf(`put the name in quotes, as in "example.com" = "allow"`))
		}
		if pattern := readHost(r, domain.Name, originOf(domain)); oneOf(r, domain, "allow", "deny") == "allow" {
			n.Allow = append(n.Allow, pattern)
		} else {
			n.Deny = append(n.Deny, pattern)
		}
	}
	for _, socket := range r.table(table.Get("unix_sockets")).Children() {
		path := c.expand(socket.Name)
		if !filepath.IsAbs(path) {
			r.fail(originOf(socket).errorf(`got %q, want an absolute path or "~/…"`, socket.Name))
		}
		if oneOf(r, socket, "allow", "deny", "none") == "allow" {
			n.UnixSockets = append(n.UnixSockets, path)
		} else {
			n.deniedSockets = append(n.deniedSockets, resolved(path))
		}
	}
	n.dropSockets(n.deniedSockets)
	for _, port := range r.array(table.Get("host_ports")) {
		n.HostPorts = append(n.HostPorts, uint16(r.int(port, 1, math.MaxUint16)))
	}
	n.HostPorts = union(n.HostPorts, nil)
	return n
}

func readHost(r *reader, pattern string, origin Origin) string {
	parsed, err := hostmatch.ParsePattern(pattern)
	if err != nil {
		r.fail(origin.errorf("%w", err))
	}
	return parsed.String()
}

// buildNetwork lays a profile's network table, if there is one, over [cordon.network].
func (c *config) buildNetwork(r *reader, p *permissions, profile *node, enabled bool) {
	own, narrowing := c.merged.Get("cordon", "network"), new(networkTable)
	if c.must.profiles.imposed() && own != nil {
		// The user may narrow an imposed profile, and that is all.
		narrowing = c.readNetwork(r, own)
		own = own.Without("unix_sockets").Without("host_ports").Without("allow_local_binding")
		if profile.Get("domains") != nil {
			own = nil
		}
	}
	table := c.readNetwork(r, tomltree.Merge(own, profile))
	n := &p.network
	*n, p.deniedSockets = table.Network, union(table.deniedSockets, narrowing.deniedSockets)
	n.Deny = union(n.Deny, narrowing.Deny)
	n.dropSockets(narrowing.deniedSockets)
	switch proxied := r.bool(proxySwitch(c.merged)) || table.node.Get("domains") != nil; {
	case !enabled:
		n.Allow = nil
	case proxied:
		n.Mode = NetworkProxied
	default:
		n.Mode = NetworkOpen
	}
}

// proxySwitch returns Codex's switch for its proxy, which is a boolean or a table with one.
func proxySwitch(tree *node) *node {
	n := tree.Get("features", "network_proxy")
	if n.IsTable() {
		return n.Get("enabled")
	}
	return n
}

package policy

import "slices"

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
	// Managed means that the requirements impose the list, so that nobody may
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

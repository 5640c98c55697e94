package proxy

import (
	"net/netip"
	"sync"
)

// isLocal reports whether addr may lead to this machine or its own networks.
func isLocal(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if !addr.IsGlobalUnicast() || addr.IsPrivate() {
		return true
	}
	for _, r := range specialRanges() {
		if !r.prefix.Contains(addr) {
			continue
		}
		if r.ipv4At == 0 {
			return true
		}
		return isLocal(netip.AddrFrom4([4]byte(addr.AsSlice()[r.ipv4At:])))
	}
	return false
}

// specialRange is a range that netip counts as global although it is, or can be, local.
type specialRange struct {
	prefix netip.Prefix
	ipv4At int // if not 0, the offset of the embedded IPv4 address, which decides
}

var specialRanges = sync.OnceValue(func() []specialRange {
	p := netip.MustParsePrefix
	return []specialRange{
		{prefix: p("0.0.0.0/8")},                // this network
		{prefix: p("100.64.0.0/10")},            // carrier NAT, overlay networks
		{prefix: p("192.0.0.0/24")},             // protocol assignments
		{prefix: p("198.18.0.0/15")},            // benchmarking
		{prefix: p("240.0.0.0/4")},              // reserved
		{prefix: p("fec0::/10")},                // site-local
		{prefix: p("64:ff9b::/96"), ipv4At: 12}, // NAT64
		{prefix: p("2002::/16"), ipv4At: 2},     // 6to4
		{prefix: p("::/8")},                     // every other way to embed IPv4
	}
})

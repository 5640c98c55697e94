//go:build linux && (amd64 || arm64)

package supervisor

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/sockdiag"
	"github.com/cordon/cordon/policy"
)

// sharesClosedNetwork reports whether commands use the host's network stack
// without being allowed on it. They then get TCP on loopback, among themselves.
func (s *Supervisor) sharesClosedNetwork() bool {
	return !s.Plan.Namespaces && s.Plan.Network.Mode != policy.NetworkOpen
}

func (a address) ip() (netip.AddrPort, error) {
	var raw []byte
	switch {
	case a.family() == unix.AF_INET && len(a) >= unix.SizeofSockaddrInet4:
		raw = a[4:8]
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		raw = a[8:24]
	default:
		return netip.AddrPort{}, unix.EAFNOSUPPORT
	}
	ip, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(a[2:])), nil
}

// keepToLoopback ties a socket to the loopback device, which only a privilege
// could undo. A server can then bind every address and still be out of reach.
func (c *call) keepToLoopback(s socket) error {
	if !c.sharesClosedNetwork() || s.domain == unix.AF_NETLINK {
		return nil
	}
	if device, _ := unix.GetsockoptString(s.fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device == "lo" {
		return nil
	}
	return unix.BindToDevice(s.fd, "lo")
}

func (c *call) listenIP(s socket, backlog int) error {
	c.sockets.placing.Lock()
	defer c.sockets.placing.Unlock()
	if listens, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); listens == 1 && !c.sockets.isOwnListener(s) {
		return nil // the host gave it, and it stays as it is
	}
	if err := c.keepToLoopback(s); err != nil {
		return err
	}
	if c.sharesClosedNetwork() {
		// With SO_REUSEPORT it could share a port, and the clients, of the host's.
		if _, foreign, err := c.listenersOn(portOf(s.fd)); err != nil {
			return unix.EACCES
		} else if foreign {
			return unix.EADDRINUSE
		}
	}
	c.sockets.mu.Lock() // no connect may see the listener before it is known
	defer c.sockets.mu.Unlock()
	if err := unix.Listen(s.fd, backlog); err != nil {
		return err
	}
	c.sockets.noteListener(s.fd)
	return nil
}

// OwnListener lets commands connect to a TCP listener of the keeper's.
func (s *Supervisor) OwnListener(fd int) {
	s.sockets.mu.Lock()
	defer s.sockets.mu.Unlock()
	s.sockets.noteListener(fd)
}

func (s *sockets) noteListener(fd int) {
	const remembered = 256 // per port; more than a server has workers
	var stat unix.Stat_t
	if port := portOf(fd); unix.Fstat(fd, &stat) == nil && !slices.Contains(s.listeners[port], stat.Ino) {
		known := s.listeners[port]
		s.listeners[port] = append(known[max(0, len(known)-remembered):], stat.Ino)
	}
}

func (s *sockets) isOwnListener(l socket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.listeners[portOf(l.fd)], l.inode)
}

func portOf(fd int) uint16 {
	switch bound, _ := unix.Getsockname(fd); bound := bound.(type) {
	case *unix.SockaddrInet4:
		return uint16(bound.Port)
	case *unix.SockaddrInet6:
		return uint16(bound.Port)
	}
	return 0
}

func (s *Supervisor) listenersOn(port uint16) (own, foreign bool, err error) {
	inodes, err := sockdiag.Listeners(port)
	s.sockets.mu.Lock()
	defer s.sockets.mu.Unlock()
	for _, inode := range inodes {
		known := slices.Contains(s.sockets.listeners[port], inode)
		own, foreign = own || known, foreign || !known
	}
	return own, foreign, err
}

func (c *call) admitIP(s socket, a address) error {
	if c.Plan.Network.Mode == policy.NetworkOpen || c.Plan.Namespaces && !c.Plan.Denials {
		return nil
	}
	to, err := a.ip()
	if err != nil {
		return err
	}
	if !to.Addr().IsLoopback() && !to.Addr().IsUnspecified() {
		if to.Port() != 0 { // with port 0, a resolver only asks for a route
			c.deny(Connect, to.String())
		}
		return unix.ENETUNREACH
	}
	if isDatagram(s.kind) { // private, or silent
		if to.Port() == 53 { // the host's resolver
			c.deny(Connect, to.String())
		}
		return nil
	}
	if own, foreign, err := c.listenersOn(to.Port()); (!own || foreign) && !slices.Contains(c.Plan.Network.HostPorts, to.Port()) {
		if foreign || err != nil || c.Plan.Namespaces { // from a network of its own, the host's servers are not seen
			c.deny(Connect, to.String())
		}
		if c.sharesClosedNetwork() {
			return unix.ECONNREFUSED
		}
	}
	return c.keepToLoopback(s) // a routing header could send it elsewhere first
}

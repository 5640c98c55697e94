package proxy

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"
)

// headStart is how long an address has to answer before the next is tried beside it.
const headStart = 250 * time.Millisecond

func systemResolve(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

func systemDial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", addr.String())
}

// resolve returns at least one address, or an error.
func (s *Server) resolve(ctx context.Context, name string, timeout time.Duration) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addrs, err := s.config.Resolve(ctx, name)
	if err == nil && len(addrs) == 0 {
		err = fmt.Errorf("lookup %s: no addresses", name)
	}
	return addrs, err
}

// dialFirstHop connects to the route's upstream proxy if it has one, else to its checked addresses.
func (s *Server) dialFirstHop(ctx context.Context, r *route) (net.Conn, error) {
	if r.upstream == nil {
		return s.dialAny(ctx, r.addrs, r.port)
	}
	name, port := r.upstream.Hostname(), portOf(r.upstream)
	if addr, err := netip.ParseAddr(name); err == nil {
		return s.dialAny(ctx, []netip.Addr{addr}, port)
	}
	addrs, err := s.resolve(ctx, name, s.limits.connect)
	if err != nil {
		return nil, err
	}
	return s.dialAny(ctx, addrs, port)
}

// dialAny returns the first connection that any of addrs accepts. The attempts overlap, so that a
// host with a broken IPv6 route does not stall.
func (s *Server) dialAny(ctx context.Context, addrs []netip.Addr, port uint16) (winner net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.limits.connect)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	finished := make(chan attempt)
	for pending := 0; ; {
		var next <-chan time.Time
		if len(addrs) > 0 && winner == nil {
			go func(addr netip.Addr) {
				conn, err := s.config.Dial(ctx, netip.AddrPortFrom(addr.Unmap(), port))
				finished <- attempt{conn, err}
			}(addrs[0])
			addrs, pending, next = addrs[1:], pending+1, time.After(headStart)
		}
		if pending == 0 {
			return winner, err
		}
		select {
		case <-next:
		case a := <-finished:
			pending--
			switch {
			case a.err == nil && winner == nil:
				winner, err = a.conn, nil
				cancel()
			case a.err == nil:
				a.conn.Close()
			case winner == nil:
				err = a.err
			}
		}
	}
}

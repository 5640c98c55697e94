//go:build darwin || windows

package sandbox

import (
	"context"
	"net"
	"net/netip"
)

func (*stubbed) isPrivate() bool { return false }

func (*stubbed) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return dialHost(ctx, to)
}

// listen is asked only for the proxy's port, since loopback is the host's.
func (s *stubbed) listen([]uint16) ([]net.Listener, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ports = append(s.ports, addressOf(l).Port())
	return []net.Listener{l}, nil
}

func (s *stubbed) setVariables(of func(id string) []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.variables = of
	return nil
}

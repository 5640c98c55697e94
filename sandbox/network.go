package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/cordon/cordon/internal/proxy"
	"github.com/cordon/cordon/policy"
)

// loopback is the network that a backend gives its commands.
type loopback interface {
	// isPrivate reports whether it is apart from the host's.
	isPrivate() bool
	dial(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	// listen opens ports that commands may reach. Port 0 is any.
	listen(ports []uint16) ([]net.Listener, error)
	// setVariables adds to the environment of the command with each id.
	setVariables(of func(id string) []string) error
}

// network is the host's side of a sandbox's connections: the proxy of a domain
// list, and forwarded ports.
type network struct {
	refusalLog
	proxy   *proxy.Server
	serving sync.WaitGroup
}

func openNetwork(ended context.Context, p *policy.Policy, o options, inside loopback) (*network, error) {
	n, granted := new(network), p.Network()
	if len(granted.HostPorts) > 0 && inside.isPrivate() {
		listeners, err := inside.listen(granted.HostPorts)
		if err != nil {
			return nil, fmt.Errorf("letting the host's ports in: %w", err)
		}
		for i, l := range listeners {
			n.forward(ended, l, granted.HostPorts[i], dialHost)
		}
	}
	if granted.Mode != policy.NetworkProxied {
		return n, nil
	}
	config := proxy.Config{Allow: granted.Allow, Deny: granted.Deny, AllowLocal: granted.AllowLocalBinding, Env: os.Environ()}
	if !granted.Managed && o.approveHost != nil {
		config.Approve = o.approveHost.until(ended)
	}
	if o.denials {
		config.OnRefusal = n.note
	}
	var err error
	if n.proxy, err = proxy.New(config); err != nil {
		return nil, err
	}
	listeners, err := inside.listen([]uint16{0})
	if err == nil {
		n.serving.Go(func() { _ = n.proxy.Serve(listeners[0]) })
		err = inside.setVariables(func(id string) []string { return n.proxy.Variables(addressOf(listeners[0]), id) })
	}
	if err != nil {
		_ = n.proxy.Close()
		return nil, fmt.Errorf("starting the proxy: %w", err)
	}
	return n, nil
}

type hostApprover func(ctx context.Context, host string, port uint16) bool

// until keeps an approver that is stuck, or that calls Close itself, from holding Close up.
func (approve hostApprover) until(ended context.Context) hostApprover {
	return func(ctx context.Context, host string, port uint16) bool {
		answer := make(chan bool, 1)
		go func() { answer <- approve(ctx, host, port) }()
		select {
		case approved := <-answer:
			return approved
		case <-ended.Done():
			return false
		}
	}
}

func (n *network) close() {
	if n.proxy != nil {
		_ = n.proxy.Close()
	}
	n.serving.Wait()
}

func addressOf(l net.Listener) netip.AddrPort {
	address := l.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

type dialer func(context.Context, netip.AddrPort) (net.Conn, error)

func dialHost(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// localhost reaches a server on whichever loopback address it chose.
func (dial dialer) localhost(ctx context.Context, port uint16) (net.Conn, error) {
	conn, err := dial(ctx, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port))
	if err != nil {
		if conn, err := dial(ctx, netip.AddrPortFrom(netip.IPv6Loopback(), port)); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

// forward joins each client of l to a port, until ctx ends.
func (n *network) forward(ctx context.Context, l net.Listener, port uint16, dial dialer) {
	n.serving.Go(func() {
		proxy.Forward(ctx, l, func(ctx context.Context) (net.Conn, error) { return dial.localhost(ctx, port) })
	})
}

// Dial connects to a TCP port on the sandbox's loopback.
func (s *Sandbox) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	if s.ended.Err() != nil {
		return nil, ErrClosed
	}
	return dialer(s.backend.dial).localhost(ctx, port)
}

// Forward opens a free port on the host's loopback that leads to a TCP port on
// the sandbox's, so that a person can open a server there. It lasts until ctx
// ends or the sandbox closes.
func (s *Sandbox) Forward(ctx context.Context, port uint16) (address netip.AddrPort, err error) {
	err = s.use(func() error {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		both, end := context.WithCancel(s.ended)
		stop := context.AfterFunc(ctx, end)
		context.AfterFunc(both, func() { stop() })
		address = addressOf(l)
		s.network.forward(both, l, port, s.backend.dial)
		return nil
	})
	return address, err
}

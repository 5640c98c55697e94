// Package proxy enforces a domain list. It serves HTTP, CONNECT and SOCKS5 on one listener, which
// the sandbox makes the only way out. It also forwards single ports.
//
// Whatever the protocol, a request takes one path, in admit.go: the host is parsed, matched
// against the lists, resolved only once it is allowed, and dialled at the addresses that were checked.
package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"sync"
	"time"

	"github.com/cordon/cordon/internal/hostmatch"
)

// Config describes a proxy. The zero Config refuses everything.
// Its functions are called concurrently, and must return when their context ends.
type Config struct {
	// Allow and Deny hold [hostmatch.Pattern]s. Deny wins.
	Allow, Deny []string
	// AllowLocal admits loopback, private and link-local addresses that Allow does not list literally.
	AllowLocal bool
	// Approve decides each request for a host that neither list names; nil refuses them.
	// Its context ends when the client hangs up.
	Approve func(ctx context.Context, host string, port uint16) bool
	// OnRefusal is told of each refusal before the client is.
	OnRefusal func(Refusal)
	// Env is the host's environment, whose proxy variables name the upstream proxy, if any.
	Env []string
	// Resolve looks up a name; nil is the system's resolver.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	// Dial opens a TCP connection; nil is the system's dialler.
	Dial func(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
}

// limits bound what clients can hold of the host's memory and descriptors.
type limits struct {
	clients   int           // connections at once; more wait to be accepted
	header    int           // bytes of a request's header
	handshake time.Duration // for the first byte, and again for the whole of a request's header
	keepAlive time.Duration // between HTTP requests
	idle      time.Duration // without a byte in either direction
	connect   time.Duration // to resolve a name, and again to reach it
}

var defaultLimits = limits{
	clients:   2048,
	header:    64 << 10,
	handshake: 10 * time.Second,
	keepAlive: 90 * time.Second,
	idle:      15 * time.Minute,
	connect:   30 * time.Second,
}

// Server is a running proxy. It is safe for concurrent use.
type Server struct {
	config      Config
	allow, deny hostmatch.List
	upstream    upstreamFunc
	limits      limits

	http      *http.Server
	forwarder *httputil.ReverseProxy
	transport *http.Transport
	slots     chan struct{} // holds one value for each client

	ctx     context.Context // ended by Close
	cancel  context.CancelFunc
	closing sync.Mutex // orders the start of Serve against Close
	running sync.WaitGroup
}

// New returns a server, or an error if a pattern or an upstream proxy's address is invalid.
func New(config Config) (*Server, error) { return newServer(config, defaultLimits) }

func newServer(config Config, l limits) (*Server, error) {
	allow, allowErr := hostmatch.ParseList(config.Allow)
	deny, denyErr := hostmatch.ParseList(config.Deny)
	upstream, upstreamErr := upstreamFromEnv(config.Env)
	if err := errors.Join(allowErr, denyErr, upstreamErr); err != nil {
		return nil, err
	}
	if config.Resolve == nil {
		config.Resolve = systemResolve
	}
	if config.Dial == nil {
		config.Dial = systemDial
	}
	s := &Server{config: config, allow: allow, deny: deny, upstream: upstream, limits: l, slots: make(chan struct{}, l.clients)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.setUpHTTP()
	return s, nil
}

// Serve serves the clients of l, and closes l when it returns. After [Server.Close] it returns nil.
func (s *Server) Serve(l net.Listener) error {
	if !s.enter() {
		l.Close()
		return nil
	}
	defer s.running.Done()
	return accept(s.ctx, l, s.slots, func(conn net.Conn) { go s.serveClient(s.newClient(conn)) })
}

func (s *Server) enter() bool {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

// Close ends every listener and connection, and waits for callbacks that are under way.
func (s *Server) Close() error {
	s.closing.Lock()
	s.cancel()
	s.closing.Unlock()
	s.running.Wait()
	s.transport.CloseIdleConnections()
	return nil
}

// serveClient tells the protocols apart by the first byte, which in HTTP is a letter.
func (s *Server) serveClient(c *client) {
	_ = c.SetDeadline(time.Now().Add(s.limits.handshake))
	first, err := c.peek()
	switch {
	case err != nil:
		c.Close()
	case first == socksVersion:
		defer c.Close()
		s.serveSOCKS(c)
	default:
		_ = c.SetDeadline(time.Time{})
		_ = s.http.Serve(&oneClient{client: c}) // returns at once; net/http closes c
	}
}

package proxy

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"github.com/cordon/cordon/internal/hostmatch"
)

// Refusal is a request that the domain list did not let through.
type Refusal struct {
	// Client is the user name in the request's proxy credentials. It is not checked, so it serves
	// to attribute a refusal and never to grant anything.
	Client string
	// Host is in canonical form or, if it was invalid, quoted and cut short. It is safe to print.
	Host string
	Port uint16
	// Reason names the setting that decided.
	Reason string
	// Remedy is the change of settings that would let the request through.
	Remedy string
}

// Target is the host and the port.
func (r *Refusal) Target() string { return hostPort(r.Host, r.Port) }

func (r *Refusal) Error() string { return "cordon refused " + r.Target() + ": " + r.Reason }

// request is a destination as a client spelt it.
type request struct {
	client        string
	untrustedHost string
	port          uint16
	scheme        string // chooses between http_proxy and https_proxy
}

// route is a destination that was admitted. Nothing else can be dialled.
type route struct {
	host     hostmatch.Host
	port     uint16
	addrs    []netip.Addr // each one checked
	upstream *url.URL     // nil for a direct connection
}

func (r *route) String() string { return hostPort(r.host.String(), r.port) }

func hostPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// admit decides a request. Its error is a *Refusal, or the failure to resolve an allowed name.
func (s *Server) admit(ctx context.Context, req request) (*route, error) {
	host, err := hostmatch.Parse(req.untrustedHost)
	if err != nil || req.port == 0 {
		return nil, s.refuse(req, fmt.Sprintf("%+.80q", req.untrustedHost), &Refusal{
			Reason: "network.domains cannot allow a malformed host or port", Remedy: "correct the host or the port",
		})
	}
	r := &route{host: host, port: req.port}
	if refusal := s.judgeHost(ctx, host, req.port); refusal != nil {
		return nil, s.refuse(req, host.String(), refusal)
	}
	if r.upstream, err = s.upstream(&url.URL{Scheme: req.scheme, Host: r.String()}); err != nil {
		return nil, err
	}
	if addr, ok := host.Addr(); ok {
		r.addrs = []netip.Addr{addr}
		return r, nil
	}

	// Behind an upstream proxy the host often has no DNS for outside names, so there a failed
	// look-up is no obstacle, though a bad answer still is.
	timeout := s.limits.connect
	if r.upstream != nil {
		timeout = 2 * time.Second
	}
	if r.addrs, err = s.resolve(ctx, host.String(), timeout); err != nil && r.upstream == nil {
		return nil, err
	}
	for _, addr := range r.addrs {
		if refusal := s.judgeAnswer(addr); refusal != nil {
			return nil, s.refuse(req, host.String(), refusal)
		}
	}
	return r, nil
}

const needsAllowLocal = "a loopback, private or link-local address, and network.allow_local_binding is not set"

// judgeHost returns why to refuse a host, or nil. It looks nothing up.
func (s *Server) judgeHost(ctx context.Context, host hostmatch.Host, port uint16) *Refusal {
	if pattern, denied := s.deny.Match(host); denied {
		return &Refusal{Reason: fmt.Sprintf("network.domains denies %q", pattern), Remedy: lift(pattern)}
	}
	pattern, allowed := s.allow.Match(host)
	_, literal := pattern.Exact()
	addr, isAddr := host.Addr()
	var reason string
	switch {
	case isAddr && !literal && !s.config.AllowLocal && isLocal(addr):
		reason = "network.domains does not list it literally, it is " + needsAllowLocal
	case allowed:
		return nil
	case s.config.Approve == nil:
		reason = "network.domains does not allow it"
	case s.config.Approve(ctx, host.String(), port):
		return nil
	default:
		reason = "network.domains does not allow it, and it was not approved"
	}
	return &Refusal{Reason: reason, Remedy: fmt.Sprintf(`set cordon.network.domains.%q = "allow"`, host)}
}

// judgeAnswer returns why to refuse a name that resolves to addr, or nil.
func (s *Server) judgeAnswer(addr netip.Addr) *Refusal {
	if pattern, denied := s.deny.Match(hostmatch.FromAddr(addr)); denied {
		return &Refusal{Reason: fmt.Sprintf("it resolves to %s, which network.domains denies", pattern), Remedy: lift(pattern)}
	}
	if !s.config.AllowLocal && isLocal(addr) {
		return &Refusal{Reason: "it resolves to " + needsAllowLocal, Remedy: "set cordon.network.allow_local_binding = true"}
	}
	return nil
}

func lift(denial hostmatch.Pattern) string { return fmt.Sprintf("remove the denial of %q", denial) }

func (s *Server) refuse(req request, host string, r *Refusal) error {
	r.Client, r.Host, r.Port = req.client, host, req.port
	if s.config.OnRefusal != nil {
		s.config.OnRefusal(*r)
	}
	return r
}

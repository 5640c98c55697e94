package rules

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/syntax"

	"github.com/cordon/cordon/internal/hostmatch"
)

// endpoint is what a network rule speaks for. The proxy does not look inside a
// tunnel, so all that it can hold a protocol to is a port.
type endpoint struct {
	host hostmatch.Host
	port uint16
}

const (
	everyPort = 0
	httpPort  = 80
	httpsPort = 443
)

// Connection returns the strictest rule for a TCP port of a host.
func (s *Set) Connection(host hostmatch.Host, port uint16) Rule {
	return orNone(better(s.hosts[endpoint{host, everyPort}], s.hosts[endpoint{host, port}]))
}

// Hosts returns, in order, the hosts of which a rule says d for every port.
func (s *Set) Hosts(d Decision) []hostmatch.Host {
	var hosts []hostmatch.Host
	for at, rule := range s.hosts {
		if at.port == everyPort && rule.Decision == d {
			hosts = append(hosts, at.host)
		}
	}
	slices.SortFunc(hosts, func(a, b hostmatch.Host) int { return cmp.Compare(a.String(), b.String()) })
	return hosts
}

// ForConnection returns the line that allows one port of a host, or "" for port 0.
func ForConnection(host hostmatch.Host, port uint16) string {
	name, protocol := host.String(), "https"
	switch port {
	case everyPort:
		return ""
	case httpsPort:
	case httpPort:
		protocol = "http"
	default:
		name, protocol = net.JoinHostPort(name, strconv.Itoa(int(port))), "socks5_tcp"
	}
	return fmt.Sprintf(`network_rule(host=%s, protocol=%q, decision="allow")`, syntax.Quote(name, false), protocol)
}

func (f *file) networkRule(c call) error {
	var (
		address, protocol, decision string
		why                         justification
	)
	err := c.unpack("host", &address, "protocol", &protocol, "decision", &decision, "justification?", &why)
	if err != nil {
		return err
	}
	at, err := parseEndpoint(strings.TrimSpace(address), protocol)
	if err != nil {
		return err
	}
	rule := &Rule{Decision: Forbidden, Justification: string(why), Origin: c.origin}
	if decision != "deny" {
		if rule.Decision, err = parseDecision(decision); err != nil {
			return err
		}
	}
	if rule.Decision > Allow {
		at.port = everyPort // or another port would be a way round it
	} else if f.tightenOnly || protocol == "socks5_udp" { // the proxy carries no UDP
		return nil
	}
	f.set.hosts[at] = better(f.set.hosts[at], rule)
	return nil
}

// parseEndpoint reads HOST or HOST:PORT. Without a port, the protocol's own is meant.
func parseEndpoint(address, protocol string) (at endpoint, err error) {
	switch protocol {
	case "http":
		at.port = httpPort
	case "https", "https_connect", "http-connect":
		at.port = httpsPort
	case "socks5_tcp", "socks5_udp":
		at.port = everyPort
	default:
		return at, fmt.Errorf("protocol %q is not one of http, https, https_connect, http-connect, socks5_tcp, socks5_udp", protocol)
	}
	if name, digits, err := net.SplitHostPort(address); err == nil {
		if port, err := strconv.ParseUint(digits, 10, 16); err == nil && port != everyPort {
			address, at.port = name, uint16(port)
		}
	}
	if at.host, err = hostmatch.Parse(address); err != nil {
		return at, errors.New("host must be one name or address, with or without a port from 1 to 65535, and no wildcard, scheme or path: " + err.Error())
	}
	return at, nil
}

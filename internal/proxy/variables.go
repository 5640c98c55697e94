package proxy

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/hostmatch"
)

// Variables returns the NAME=value pairs that send a command's traffic to this server, which it
// reaches at addr. Refusals of that traffic carry client, which may be empty and holds no colon.
func (s *Server) Variables(addr netip.AddrPort, client string) []string {
	u := url.URL{Scheme: "http", Host: addr.String()}
	if client != "" {
		u.User = url.UserPassword(client, "x") // without a password, git prompts for one
	}
	web := u.String()
	u.Scheme = "socks5h" // h: the proxy resolves
	socks, direct := u.String(), s.noProxy()
	return []string{
		"HTTP_PROXY=" + web, "http_proxy=" + web,
		"HTTPS_PROXY=" + web, "https_proxy=" + web,
		"ALL_PROXY=" + socks, "all_proxy=" + socks,
		"NO_PROXY=" + direct, "no_proxy=" + direct,
		// These outrank a proxy in .npmrc, which the command could not reach.
		"npm_config_proxy=" + web, "npm_config_https_proxy=" + web, "npm_config_noproxy=" + direct,
		"YARN_HTTP_PROXY=" + web, "YARN_HTTPS_PROXY=" + web,
		"NODE_USE_ENV_PROXY=1",
		"GIT_HTTP_PROXY_AUTHMETHOD=basic", // or git sends credentials only when challenged
	}
}

// noProxy lists the sandbox's own loopback. An address that the allow list names literally means
// the host's, so it is left out; "localhost" always means the sandbox's.
func (s *Server) noProxy() string {
	direct := "localhost"
	for _, entry := range []string{"127.0.0.1/32", "127.0.0.0/8", "0.0.0.0/32", "::1/128"} {
		own := netip.MustParsePrefix(entry)
		listed := slices.ContainsFunc(s.allow, func(p hostmatch.Pattern) bool {
			host, _ := p.Exact()
			addr, _ := host.Addr()
			return own.Contains(addr)
		})
		if own.IsSingleIP() {
			entry, _, _ = strings.Cut(entry, "/") // not every client knows ranges
		}
		if !listed {
			direct += "," + entry
		}
	}
	return direct
}

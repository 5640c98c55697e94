package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpproxy"
	netproxy "golang.org/x/net/proxy"
)

// upstreamFunc returns the proxy that the host uses for a destination, or nil.
type upstreamFunc func(destination *url.URL) (*url.URL, error)

func upstreamFromEnv(env []string) (upstreamFunc, error) {
	var config httpproxy.Config
	var err error
	if config.HTTPProxy, err = upstreamAddress(lookup(env, "http_proxy", "all_proxy")); err != nil {
		return nil, err
	}
	if config.HTTPSProxy, err = upstreamAddress(lookup(env, "https_proxy", "all_proxy")); err != nil {
		return nil, err
	}
	_, config.NoProxy = lookup(env, "no_proxy")
	return config.ProxyFunc(), nil
}

// lookup returns the first of the variables that has a value, in lower case or else in upper case.
func lookup(env []string, names ...string) (name, value string) {
	for _, lower := range names {
		for _, name := range []string{lower, strings.ToUpper(lower)} {
			for _, entry := range slices.Backward(env) {
				if value, ok := strings.CutPrefix(entry, name+"="); ok {
					if value = strings.TrimSpace(value); value != "" {
						return name, value
					}
					break
				}
			}
		}
	}
	return "", ""
}

// upstreamAddress validates a proxy variable, because httpproxy goes direct when one is invalid.
func upstreamAddress(name, value string) (string, error) {
	if value == "" {
		return "", nil
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	if u, err := url.Parse(value); err == nil && u.Hostname() != "" {
		if u.Scheme == "socks" || u.Scheme == "socks5h" {
			u.Scheme = "socks5"
		}
		if defaultPort(u.Scheme) != 0 && portOf(u) != 0 {
			return u.String(), nil
		}
	}
	// The value is left out: it may hold a password.
	return "", fmt.Errorf("%s is not the URL of an http, https or socks5 proxy", name)
}

// portOf returns the port that u names or implies, or 0 if it has no valid one.
func portOf(u *url.URL) uint16 {
	if u.Port() == "" {
		return defaultPort(u.Scheme)
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

func defaultPort(scheme string) uint16 {
	return map[string]uint16{"http": 80, "https": 443, "socks5": 1080}[scheme]
}

// throughUpstream asks the upstream proxy at the other end of conn for a tunnel to r.
func (s *Server) throughUpstream(ctx context.Context, conn net.Conn, r *route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.limits.connect)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	switch r.upstream.Scheme {
	case "socks5":
		dialer, err := netproxy.FromURL(r.upstream, dialed{conn})
		if err != nil {
			return nil, err
		}
		return dialer.Dial("tcp", r.String())
	case "https":
		secure := tls.Client(conn, &tls.Config{ServerName: r.upstream.Hostname(), RootCAs: s.transport.TLSClientConfig.RootCAs})
		return secure, s.requestTunnel(secure, r)
	default:
		return conn, s.requestTunnel(conn, r)
	}
}

func (s *Server) requestTunnel(conn net.Conn, r *route) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.String()}, Host: r.String(), Header: http.Header{}}
	if user := r.upstream.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	header := io.LimitReader(byteByByte{conn}, int64(s.limits.header))
	resp, err := http.ReadResponse(bufio.NewReader(header), req) //nolint:bodyclose // the body is the tunnel
	if err == nil && resp.StatusCode/100 != 2 {
		err = fmt.Errorf("the upstream proxy answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return err
}

// byteByByte keeps a buffered reader from reading past a header into the tunnel.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(1, len(p))]) }

// dialed is a dialler whose connection is already open.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(string, string) (net.Conn, error) { return d.conn, nil }

package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
)

// routeKey is the context key under which a forwarded request carries its *route to the transport.
type routeKey struct{}

func routeOf(ctx context.Context) *route { return ctx.Value(routeKey{}).(*route) }

func (s *Server) setUpHTTP() {
	quiet := log.New(io.Discard, "", 0) // a command must not be able to write to the host's log
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serveHTTP),
		ReadHeaderTimeout: s.limits.handshake,
		IdleTimeout:       s.limits.keepAlive,
		MaxHeaderBytes:    s.limits.header,
		ErrorLog:          quiet,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			ctx, cancel := context.WithCancel(ctx)
			context.AfterFunc(conn.(*client).ctx, cancel)
			return ctx
		},
	}
	s.transport = &http.Transport{
		Proxy:                  func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).upstream, nil },
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return s.dialFirstHop(ctx, routeOf(ctx)) },
		TLSClientConfig:        &tls.Config{},
		TLSHandshakeTimeout:    s.limits.connect,
		IdleConnTimeout:        s.limits.keepAlive,
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    16,
		MaxResponseHeaderBytes: 4 * int64(s.limits.header),
		DisableCompression:     true,
	}
	s.forwarder = &httputil.ReverseProxy{
		Rewrite:       rewrite,
		Transport:     s.transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		ModifyResponse: func(resp *http.Response) error {
			if resp.StatusCode != http.StatusSwitchingProtocols {
				closeAfterUpload(resp.Header, resp.Request)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			closeAfterUpload(w.Header(), r)
			httpError(w, err)
		},
	}
}

// closeAfterUpload makes a request with a body the last of its connection. In full duplex, net/http
// cannot go on to the next request if the answer ends before the body does.
func closeAfterUpload(answer http.Header, r *http.Request) {
	if r.ContentLength != 0 {
		answer.Set("Connection", "close")
	}
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	req := request{client: proxyUser(r), untrustedHost: r.URL.Hostname(), port: portOf(r.URL), scheme: r.URL.Scheme}
	if r.URL.User != nil {
		// In allowed.example@other.example, programs disagree on which part is the host.
		req.untrustedHost = "@" + req.untrustedHost
	}
	switch {
	case r.Method == http.MethodConnect:
		s.serveConnect(w, req)
	case req.scheme == "http" || req.scheme == "https":
		s.forward(w, r, req)
	default:
		http.Error(w, "this is cordon's proxy: send CONNECT, or a request for an absolute http URL", http.StatusBadRequest)
	}
}

func (s *Server) serveConnect(w http.ResponseWriter, req request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		httpError(w, err)
		return
	}
	defer conn.Close()
	s.tunnel(conn.(*client), buffered.Reader, req, func(err error) []byte {
		if err == nil {
			return []byte("HTTP/1.1 200 Connection established\r\n\r\n")
		}
		// Clients show the status line of a failed CONNECT, if anything, and never its body.
		status, message := explain(err)
		return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%[2]s\n", status, message, len(message)+1)
	})
}

func (s *Server) forward(w http.ResponseWriter, r *http.Request, req request) {
	route, err := s.admit(r.Context(), req)
	if err != nil {
		httpError(w, err)
		return
	}
	// Otherwise net/http discards the rest of an upload once the answer starts.
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header()["Content-Type"] = nil // the origin's or none, never a guess
	s.forwarder.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), routeKey{}, route)))
}

// rewrite addresses a request to the host that was admitted, whatever its Host header said, and
// restores what a reverse proxy drops but a forward proxy must pass on.
func rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Host = routeOf(r.In.Context()).String()
	r.Out.Host = r.Out.URL.Host
	if r.In.URL.Port() == "" {
		r.Out.Host, _, _ = strings.CutLast(r.Out.Host, ":")
	}
	r.Out.URL.RawPath, r.Out.URL.RawQuery = escapedPath(r.In.URL), r.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		r.Out.Header[name] = r.In.Header[name]
	}
}

// escapedPath keeps the client's escapes. Left to itself, net/url spells a path anew if it has a
// bare character such as "|", and so turns %2F into a slash.
func escapedPath(u *url.URL) string {
	if u.RawPath == u.EscapedPath() {
		return u.RawPath
	}
	parts := strings.Split(u.RawPath, "%")
	for i, part := range parts {
		parts[i] = (&url.URL{Path: part}).EscapedPath()
	}
	return strings.Join(parts, "%")
}

func proxyUser(r *http.Request) string {
	credentials := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	user, _, _ := credentials.BasicAuth()
	return user
}

func httpError(w http.ResponseWriter, err error) {
	status, message := explain(err)
	http.Error(w, message, status)
}

// explain returns the status and the one line that tell a client why its request failed.
func explain(err error) (status int, message string) {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return http.StatusForbidden, refusal.Error()
	}
	return http.StatusBadGateway, fmt.Sprintf("cordon could not connect: %+.300q", err)
}

package proxy

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outside stands for a public address. It is never contacted: a world dials loopback in its place.
var outside = netip.MustParseAddr("192.0.2.1")

const patience = 20 * time.Second

// world is a proxy whose resolver and dialler are records, and lead to the test's own servers only.
type world struct {
	*Server
	addr netip.AddrPort

	mu       sync.Mutex
	servers  map[uint16]string // by the port that clients ask for
	lookups  []string
	dials    []netip.AddrPort
	refusals []Refusal
}

func newWorld(t testing.TB, config Config, adjust ...func(*limits)) *world {
	w := &world{servers: map[uint16]string{}}
	resolve := config.Resolve
	config.Resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
		record(w, &w.lookups, name)
		if resolve != nil {
			return resolve(ctx, name)
		}
		return []netip.Addr{outside}, nil
	}
	config.Dial = func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
		record(w, &w.dials, addr)
		w.mu.Lock()
		server, ok := w.servers[addr.Port()]
		w.mu.Unlock()
		if !ok {
			return nil, errors.New("nothing listens there")
		}
		return new(net.Dialer).DialContext(ctx, "tcp", server)
	}
	config.OnRefusal = func(r Refusal) { record(w, &w.refusals, r) }
	l := defaultLimits
	for _, f := range adjust {
		f(&l)
	}
	var err error
	w.Server, err = newServer(config, l)
	require.NoError(t, err)
	w.addr = serve(t, w.Server)
	return w
}

func serve(t testing.TB, s *Server) netip.AddrPort {
	l := listen(t)
	served := make(chan error)
	go func() { served <- s.Serve(l) }()
	t.Cleanup(func() {
		assert.NoError(t, s.Close())
		assert.NoError(t, <-served)
	})
	return netip.MustParseAddrPort(l.Addr().String())
}

func record[T any](w *world, list *[]T, v T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, v)
}

func seen[T any](w *world, list *[]T) []T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(*list)
}

func (w *world) route(port uint16, server string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.servers[port] = server
}

func (w *world) web(t testing.TB, port uint16, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	w.route(port, server.Listener.Addr().String())
}

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return l
}

// tcpServer runs handle for each connection, and returns its address. No handler outlives the
// test, but one may start as it ends: net/http dials spare connections.
func tcpServer(t testing.TB, handle func(net.Conn)) string {
	l := listen(t)
	var running sync.WaitGroup
	t.Cleanup(func() { l.Close(); running.Wait() })
	running.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(t.Context(), func() { conn.Close() })()
				handle(conn)
			})
		}
	})
	return l.Addr().String()
}

func joinTo(ctx context.Context, server string, conn net.Conn) {
	if far, err := net.Dial("tcp", server); err == nil {
		defer context.AfterFunc(ctx, func() { far.Close() })()
		join(conn, far, func() {})
	}
}

// echo avoids splice, whose pipes would count against the proxy.
func echo(conn net.Conn) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}, make([]byte, 1024))
}

func dial(t testing.TB, addr string) *net.TCPConn {
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn.(*net.TCPConn)
}

// send opens a connection to the proxy and writes text to it.
func (w *world) send(t testing.TB, text string) *net.TCPConn {
	conn := dial(t, w.addr.String())
	_, err := io.WriteString(conn, text)
	require.NoError(t, err)
	return conn
}

// answer reads a response's header from conn, and nothing more.
func answer(t testing.TB, conn net.Conn) (status int, line string) {
	resp, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), nil) //nolint:bodyclose // the caller reads on
	require.NoError(t, err)
	return resp.StatusCode, resp.Status
}

func httpRequest(method, target string) string {
	credentials := base64.StdEncoding.EncodeToString([]byte("job-1:x"))
	return method + " " + target + " HTTP/1.1\r\nHost: decoy.test\r\nProxy-Authorization: Basic " + credentials + "\r\n\r\n"
}

func socksRequest(command byte, host string, port uint16) string {
	message := append([]byte{5, command, 0, 3, byte(len(host))}, host...)
	return "\x05\x02\x00\x02" + "\x01\x05job-1\x01x" + string(binary.BigEndian.AppendUint16(message, port))
}

func socksCode(t testing.TB, conn net.Conn) byte {
	replies := make([]byte, 2+2+10)
	_, err := io.ReadFull(conn, replies)
	require.NoError(t, err)
	return replies[5]
}

func (w *world) open(t testing.TB, target string) *net.TCPConn {
	conn := w.send(t, httpRequest("CONNECT", target))
	status, line := answer(t, conn)
	require.Equal(t, http.StatusOK, status, line)
	return conn
}

// reaches reports whether a request for port 80 of host, in client job-1's name, went through.
type reaches func(t *testing.T, w *world, host string) bool

func eachProtocol(t *testing.T, test func(*testing.T, reaches)) {
	viaHTTP := func(method, format string) reaches {
		return func(t *testing.T, w *world, host string) bool {
			conn := w.send(t, httpRequest(method, fmt.Sprintf(format, hostPort(host, 80))))
			defer conn.Close()
			status, _ := answer(t, conn)
			return status == http.StatusOK
		}
	}
	t.Run("plain", func(t *testing.T) { test(t, viaHTTP("GET", "http://%s/")) })
	t.Run("connect", func(t *testing.T) { test(t, viaHTTP("CONNECT", "%s")) })
	t.Run("socks", func(t *testing.T) {
		test(t, func(t *testing.T, w *world, host string) bool {
			conn := w.send(t, socksRequest(1, host, 80))
			defer conn.Close()
			return socksCode(t, conn) == socksSucceeded
		})
	})
}

func requireEcho(t testing.TB, conn net.Conn) {
	_, err := io.WriteString(conn, "ping")
	require.NoError(t, err)
	got := make([]byte, 4)
	_, err = io.ReadFull(conn, got)
	require.NoError(t, err)
	require.Equal(t, "ping", string(got))
}

// requireHangUp fails unless the peer ends the connection before the test's patience runs out.
func requireHangUp(t testing.TB, conn net.Conn) {
	_, err := io.Copy(io.Discard, conn)
	netErr, ok := errors.AsType[net.Error](err)
	require.False(t, ok && netErr.Timeout(), "the connection is still open")
}

func await[T any](t testing.TB, c <-chan T) (v T) {
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatal("timed out")
	}
	return v
}

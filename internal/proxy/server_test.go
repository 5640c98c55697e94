package proxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
)

var allowA = Config{Allow: []string{"a.test"}}

func TestForwardingIsTransparent(t *testing.T) {
	w := newWorld(t, allowA)
	w.web(t, 80, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "a.test", r.Host)
		assert.Equal(t, "/%2Fp?a=1;b=%", r.RequestURI)
		assert.Equal(t, http.Header{"X-Forwarded-For": {"me"}, "Content-Length": {"6"}}, r.Header)
		w.Header()["Content-Type"] = nil
		_, _ = io.Copy(w, r.Body)
	})
	conn := w.send(t, "PUT http://A.test./%2Fp?a=1;b=% HTTP/1.1\r\nHost: decoy.test\r\nProxy-Authorization: Basic eDp5\r\n"+
		"X-Forwarded-For: me\r\nContent-Length: 6\r\nConnection: close\r\n\r\n<html>")
	response, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^HTTP/1.1 200 .*\r\n\r\n<html>$`, string(response))
	assert.NotContains(t, string(response), "Content-Type")
}

func TestAnEscapedSlashStaysEscaped(t *testing.T) {
	w := newWorld(t, allowA)
	w.web(t, 80, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	for sent, want := range map[string]string{"/a%2Fb|c": "/a%2Fb%7Cc", "/é/%2f%25": "/%C3%A9/%2f%25", "/a%2F[1]": "/a%2F[1]", "/a%20b": "/a%20b"} {
		response, err := io.ReadAll(w.send(t, "GET http://a.test"+sent+" HTTP/1.0\r\n\r\n"))
		require.NoError(t, err)
		_, got, _ := strings.Cut(string(response), "\r\n\r\n")
		assert.Equal(t, want, got)
	}
}

func TestAnAnswerDoesNotCutAnUpload(t *testing.T) {
	w := newWorld(t, allowA)
	w.web(t, 80, func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		assert.NoError(t, control.EnableFullDuplex())
		assert.NoError(t, control.Flush())
		_, _ = io.Copy(w, r.Body)
	})
	conn := w.send(t, "PUT http://a.test/ HTTP/1.1\r\nHost: a.test\r\nContent-Length: 10\r\n\r\nfirst")
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer resp.Body.Close()
	fmt.Fprint(conn, " last")
	echoed, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	assert.Equal(t, "first last", string(echoed))
	assert.True(t, resp.Close)
}

func TestEachRequestOfAConnectionIsJudged(t *testing.T) {
	w := newWorld(t, allowA)
	w.web(t, 80, hello)
	conn := w.send(t, httpRequest("GET", "http://a.test/")+httpRequest("GET", "http://b.test/")+"GET / HTTP/1.0\r\nHost: a.test\r\n\r\n")
	responses, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Regexp(t, `(?s) 200 .*hello.* 403 .*cordon refused b.test:80: network.domains does not allow it.* 400 `, string(responses))
}

func TestACutResponseDoesNotLookWhole(t *testing.T) {
	w := newWorld(t, allowA)
	w.web(t, 80, func(w http.ResponseWriter, r *http.Request) {
		hello(w, r)
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	response, _ := io.ReadAll(w.send(t, httpRequest("GET", "http://a.test/")))
	assert.True(t, bytes.HasSuffix(response, []byte("hello\r\n")), "%q", response)
}

func TestUpgrade(t *testing.T) {
	const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	w := newWorld(t, allowA)
	w.web(t, 80, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\n"+upgrade)
		echo(conn)
	})
	conn := w.send(t, "GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n"+upgrade)
	status, _ := answer(t, conn)
	require.Equal(t, http.StatusSwitchingProtocols, status)
	requireEcho(t, conn)
}

func TestSOCKSOffersOnlyConnect(t *testing.T) {
	w := newWorld(t, allowA)
	for _, command := range []byte{2, 3} {
		assert.EqualValues(t, socksBadCommand, socksCode(t, w.send(t, socksRequest(command, "a.test", 80))))
	}
	assert.EqualValues(t, socksNotAllowed, socksCode(t, w.send(t, socksRequest(1, "a.test", 0))))
	reply, _ := io.ReadAll(w.send(t, "\x05\x01\x01"))
	assert.Equal(t, "\x05\xff", string(reply))
	assert.Empty(t, seen(w, &w.lookups))
}

func TestSOCKSByAddressWithoutCredentials(t *testing.T) {
	w := newWorld(t, Config{Allow: []string{"*"}, Deny: []string{outside.String()}})
	mapped := outside.As16()
	reply, _ := io.ReadAll(w.send(t, "\x05\x01\x00"+"\x05\x01\x00\x04"+string(mapped[:])+"\x00\x50"))
	assert.Equal(t, append([]byte{5, 0}, socksReply(socksNotAllowed)...), reply)
	assert.Equal(t, []Refusal{{Host: "192.0.2.1", Port: 80, Reason: `network.domains denies "192.0.2.1"`, Remedy: `remove the denial of "192.0.2.1"`}}, seen(w, &w.refusals))
}

// The client sends without waiting for the proxy's reply, and half-closes before it gets an answer.
func TestTunnelsDeliverEveryByte(t *testing.T) {
	w := newWorld(t, allowA)
	w.route(80, tcpServer(t, func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all)
	}))
	property.Check(t, func(rt *rapid.T) {
		payload := make([]byte, rapid.IntRange(1, 1<<18).Draw(rt, "size"))
		_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
		var conn *net.TCPConn
		if rapid.Bool().Draw(rt, "socks") {
			conn = w.send(t, socksRequest(1, "a.test", 80)+string(payload))
			socksCode(t, conn)
		} else {
			conn = w.send(t, httpRequest("CONNECT", "a.test:80")+string(payload))
			answer(t, conn)
		}
		defer conn.Close()
		require.NoError(rt, conn.CloseWrite())
		got, err := io.ReadAll(conn)
		require.NoError(rt, err)
		require.True(rt, bytes.Equal(payload, got))
	})
}

// Where the end of the connection marks the end of the data, a cut download must not look whole.
func TestAResetIsPassedOn(t *testing.T) {
	w := newWorld(t, allowA)
	w.route(80, tcpServer(t, func(conn net.Conn) {
		_, _ = io.CopyN(conn, conn, int64(len("ping")))
		_, _ = conn.Read(make([]byte, 1))
		_ = conn.(*net.TCPConn).SetLinger(0)
	}))
	conn := w.open(t, "a.test:80")
	requireEcho(t, conn)
	fmt.Fprint(conn, ".")
	_, err := io.ReadAll(conn)
	require.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestJoinGoesOnAfterABurst(t *testing.T) {
	server := tcpServer(t, echo)
	joined := make(chan struct{})
	conn := dial(t, tcpServer(t, func(conn net.Conn) {
		joinTo(t.Context(), server, conn)
		close(joined)
	}))
	_, err := conn.Write(make([]byte, 4*trickleSize))
	require.NoError(t, err)
	_, err = io.CopyN(io.Discard, conn, 4*trickleSize)
	require.NoError(t, err)
	time.Sleep(2 * burstTime)
	requireEcho(t, conn)
	conn.Close()
	await(t, joined)
}

func TestSlowClientsTimeOut(t *testing.T) {
	const brief = 100 * time.Millisecond
	handshake := func(l *limits) { l.handshake = brief }
	idle := func(l *limits) { l.idle = brief }
	for name, c := range map[string]struct {
		text  string
		limit func(*limits)
	}{
		"silent":       {"", handshake},
		"half a line":  {"GET http://a.te", handshake},
		"half a SOCKS": {socksRequest(1, "a.test", 80)[:17], handshake},
		"kept alive":   {httpRequest("GET", "http://b.test/"), func(l *limits) { l.keepAlive = brief }},
		"no body":      {"PUT http://a.test/ HTTP/1.1\r\nHost: a.test\r\nContent-Length: 9\r\n\r\n", idle},
		"quiet tunnel": {httpRequest("CONNECT", "a.test:80"), idle},
		"huge header":  {"GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\nX: " + strings.Repeat("x", 16<<10), func(l *limits) { l.header = 1 << 10 }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, allowA, func(l *limits) { l.handshake = time.Hour }, c.limit)
			w.route(80, tcpServer(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }))
			requireHangUp(t, w.send(t, c.text))
		})
	}
}

// Pipes stand for sockets, so that the clock can be a fake one.
func TestATunnelInUseOutlivesEveryTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := New(Config{Allow: []string{outside.String()}, Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			near, far := net.Pipe()
			go echo(far)
			return near, nil
		}})
		require.NoError(t, err)
		defer s.Close()
		send := func(text string) net.Conn {
			near, far := net.Pipe()
			s.slots <- struct{}{}
			go s.serveClient(s.newClient(far))
			fmt.Fprint(near, text)
			return near
		}
		viaConnect, viaSOCKS := send(httpRequest("CONNECT", outside.String()+":80")), send(socksRequest(1, outside.String(), 80))
		answer(t, viaConnect)
		socksCode(t, viaSOCKS)
		for range 3 {
			time.Sleep(s.limits.idle - time.Second)
			requireEcho(t, viaConnect)
			requireEcho(t, viaSOCKS)
		}
	})
}

func TestClientsPastTheLimitWait(t *testing.T) {
	w := newWorld(t, allowA, func(l *limits) { l.clients = 1 })
	w.route(80, tcpServer(t, echo))
	first, second := w.open(t, "a.test:80"), w.send(t, httpRequest("CONNECT", "a.test:80"))
	time.Sleep(100 * time.Millisecond)
	assert.Len(t, seen(w, &w.dials), 1)
	first.Close()
	answer(t, second)
	requireEcho(t, second)
}

func TestForwardedClientsPastTheLimitWait(t *testing.T) {
	server, l := tcpServer(t, echo), listen(t)
	dials, ended := make(chan struct{}, 2), make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer close(ended)
		forward(ctx, l, func(context.Context) (net.Conn, error) { dials <- struct{}{}; return net.Dial("tcp", server) }, 1)
	}()
	first, second := dial(t, l.Addr().String()), dial(t, l.Addr().String())
	requireEcho(t, first)
	time.Sleep(100 * time.Millisecond)
	assert.Len(t, dials, 1)
	first.Close()
	requireEcho(t, second)
	cancel()
	requireHangUp(t, second)
	await(t, ended)
}

// hold opens n tunnels to an echo server, and returns the memory that each takes, at both ends too.
func hold(t testing.TB, w *world, n int) (bytesEach int) {
	inUse := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc + m.StackInuse)
	}
	w.route(80, tcpServer(t, echo))
	before := inUse()
	conns := make([]net.Conn, n)
	for i := range conns {
		conns[i] = w.open(t, "a.test:80")
		defer conns[i].Close()
	}
	for _, conn := range conns {
		requireEcho(t, conn)
	}
	return (inUse() - before) / n
}

func TestAThousandTunnelsHoldLittleMemory(t *testing.T) {
	assert.Less(t, hold(t, newWorld(t, allowA), 1000), 96<<10)
}

func TestCloseEndsEverything(t *testing.T) {
	asked, forwarded, originLeft := make(chan struct{}), make(chan struct{}), make(chan struct{})
	w := newWorld(t, Config{Allow: allowA.Allow, Approve: func(ctx context.Context, _ string, _ uint16) bool {
		close(asked)
		<-ctx.Done()
		return false
	}})
	w.route(7, tcpServer(t, echo))
	w.web(t, 81, hello)
	w.web(t, 80, func(_ http.ResponseWriter, r *http.Request) {
		close(forwarded)
		<-r.Context().Done()
		close(originLeft)
	})
	conns := []net.Conn{
		w.send(t, httpRequest("GET", "http://a.test:81/")), w.send(t, ""), w.open(t, "a.test:7"),
		w.send(t, socksRequest(1, "b.test", 80)), w.send(t, httpRequest("GET", "http://a.test/")),
	}
	answer(t, conns[0])
	await(t, asked)
	await(t, forwarded)

	require.NoError(t, w.Close())
	for _, conn := range conns {
		requireHangUp(t, conn)
	}
	await(t, originLeft)
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		stacks := make([]byte, 1<<20)
		assert.NotRegexp(t, `proxy\.\(\*Server\)|proxy\.relay|persistConn`, string(stacks[:runtime.Stack(stacks, true)]))
	}, patience, 10*time.Millisecond)

	late := listen(t)
	require.NoError(t, w.Serve(late))
	assert.ErrorIs(t, late.Close(), net.ErrClosed)
}

func TestUpstream(t *testing.T) {
	for _, variable := range []string{"%s_proxy=job-2:pw@up.test:3128", "%s_PROXY=http://job-2:pw@127.0.0.1:3128/", "ALL_PROXY=socks5h://job-2:pw@up.test:3128%.0s", "%s_proxy=https://job-2:pw@127.0.0.1:3128"} {
		eachProtocol(t, func(t *testing.T, reach reaches) {
			upstream := newWorld(t, Config{Allow: []string{"a.test", "local.test"}})
			upstream.web(t, 80, hello)
			env := []string{"no_proxy=direct.test", fmt.Sprintf(variable, "http"), fmt.Sprintf(variable, "https")}
			if strings.Contains(variable, "_PROXY") {
				env[1], env[2] = fmt.Sprintf(variable, "HTTP"), fmt.Sprintf(variable, "HTTPS")
			}
			w := newWorld(t, Config{Allow: []string{"*.test"}, Env: env, Resolve: func(_ context.Context, name string) ([]netip.Addr, error) {
				if addr, ok := map[string]netip.Addr{"up.test": loopback, "local.test": loopback, "direct.test": outside}[name]; ok {
					return []netip.Addr{addr}, nil
				}
				return nil, os.ErrNotExist
			}})
			w.web(t, 80, hello)
			w.route(3128, upstream.addr.String())
			if strings.Contains(variable, "https://") {
				w.route(3128, behindTLS(t, w, upstream.addr.String()))
			}

			assert.True(t, reach(t, w, "A.test"))
			assert.True(t, reach(t, w, "direct.test"))
			assert.False(t, reach(t, w, "local.test"))
			assert.False(t, reach(t, w, "unlisted.example"))
			assert.False(t, reach(t, w, "b.test"))
			assert.Equal(t, []string{"a.test"}, seen(upstream, &upstream.lookups))
			assert.Equal(t, []Refusal{{"job-2", "b.test", 80, "network.domains does not allow it", `set cordon.network.domains."b.test" = "allow"`}}, seen(upstream, &upstream.refusals))
		})
	}
}

// behindTLS returns the address of a TLS front for server, which w trusts.
func behindTLS(t *testing.T, w *world, server string) string {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	w.transport.TLSClientConfig.RootCAs = issuer.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	return tcpServer(t, func(conn net.Conn) { joinTo(t.Context(), server, tls.Server(conn, issuer.TLS)) })
}

func TestNoProxyLeavesOutListedAddresses(t *testing.T) {
	for listed, want := range map[string]string{
		"*":         "localhost,127.0.0.1,127.0.0.0/8,0.0.0.0,::1",
		"127.0.0.1": "localhost,0.0.0.0,::1",
		"127.0.0.2": "localhost,127.0.0.1,0.0.0.0,::1",
		"[::1]":     "localhost,127.0.0.1,127.0.0.0/8,0.0.0.0",
	} {
		w := newWorld(t, Config{Allow: []string{listed}})
		assert.Subset(t, w.Variables(w.addr, ""), []string{"no_proxy=" + want, "ALL_PROXY=socks5h://" + w.addr.String()})
	}
}

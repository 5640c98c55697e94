package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var loopback = netip.MustParseAddr("127.0.0.1")

func answers(addrs ...netip.Addr) func(context.Context, string) ([]netip.Addr, error) {
	return func(context.Context, string) ([]netip.Addr, error) { return addrs, nil }
}

func TestAllowedNamesAreResolvedInCanonicalForm(t *testing.T) {
	eachProtocol(t, func(t *testing.T, reach reaches) {
		w := newWorld(t, Config{Allow: []string{"good.test", "*.bücher.test"}})
		w.web(t, 80, hello)
		for _, host := range []string{"GOOD.test.", "a.BÜCHER.test", "a.xn--bcher-kva.test"} {
			assert.True(t, reach(t, w, host), host)
		}
		assert.Equal(t, []string{"good.test", "a.xn--bcher-kva.test", "a.xn--bcher-kva.test"}, seen(w, &w.lookups))
		assert.Empty(t, seen(w, &w.refusals))
	})
}

func TestRefusedNamesAreNeitherResolvedNorDialled(t *testing.T) {
	eachProtocol(t, func(t *testing.T, reach reaches) {
		w := newWorld(t, Config{Allow: []string{"**.good.test", "127.0.0.1"}, Deny: []string{"bad.good.test"}})
		w.web(t, 80, hello)
		for _, host := range []string{
			"other.test", "notgood.test", "good.test.other.test", "BAD.good.test.", "ｂad.good.test", "",
			"other.test\x00.good.test", "other.test%00.good.test", "good.test@other.test", "other.test@good.test",
			"other.test#.good.test", "other.test/.good.test", "2130706433", "0x7f.1", "0177.0.0.1", "127.1", "::1%.good.test",
		} {
			assert.False(t, reach(t, w, host), "%q", host)
		}
		assert.Empty(t, seen(w, &w.lookups))
		assert.Empty(t, seen(w, &w.dials))
		for _, refusal := range seen(w, &w.refusals) {
			assert.Regexp(t, `^[ -~]+$`, refusal.Error())
		}
	})
}

func TestDecisions(t *testing.T) {
	every := []string{"*"}
	yes := func(context.Context, string, uint16) bool { return true }
	no := func(context.Context, string, uint16) bool { return false }
	mapped := netip.AddrFrom16(loopback.As16())
	for name, c := range map[string]struct {
		config       Config
		host, reason string
	}{
		"empty list":          {Config{}, "a.test", "network.domains does not allow it"},
		"deny wins":           {Config{Allow: []string{"a.test"}, Deny: []string{"*.test"}, Approve: yes}, "a.test", `network.domains denies "*.test"`},
		"approved":            {Config{Approve: yes}, "a.test", ""},
		"not approved":        {Config{Approve: no}, "a.test", "not approved"},
		"listed is not asked": {Config{Allow: every, Approve: no}, "a.test", ""},
		"approved but local":  {Config{Approve: yes, Resolve: answers(loopback)}, "a.test", "network.allow_local_binding"},
		"local answer":        {Config{Allow: []string{"a.test", "127.0.0.1"}, Resolve: answers(loopback)}, "a.test", "network.allow_local_binding"},
		"one local answer":    {Config{Allow: every, Resolve: answers(outside, mapped)}, "a.test", "network.allow_local_binding"},
		"local allowed":       {Config{Allow: every, AllowLocal: true, Resolve: answers(loopback)}, "a.test", ""},
		"local is no list":    {Config{AllowLocal: true}, "127.0.0.1", "network.domains does not allow it"},
		"denied answer":       {Config{Allow: every, Deny: []string{outside.String()}}, "a.test", "network.domains denies"},
		"literal":             {Config{Allow: []string{"*", "127.0.0.1"}}, "127.0.0.1", ""},
		"wildcard address":    {Config{Allow: every}, outside.String(), ""},
		"wildcard not local":  {Config{Allow: every, Approve: yes}, "::1", "network.allow_local_binding"},
	} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, reach reaches) {
				w := newWorld(t, c.config)
				w.web(t, 80, hello)
				require.Equal(t, c.reason == "", reach(t, w, c.host))
				if c.reason == "" {
					return
				}
				assert.Empty(t, seen(w, &w.dials))
				refusals := seen(w, &w.refusals)
				require.Len(t, refusals, 1)
				assert.Contains(t, refusals[0].Reason, c.reason)
				assert.Equal(t, Refusal{"job-1", c.host, 80, refusals[0].Reason, refusals[0].Remedy}, refusals[0])
			})
		})
	}
}

func TestTheCheckedAnswerIsTheOneDialled(t *testing.T) {
	eachProtocol(t, func(t *testing.T, reach reaches) {
		var asked atomic.Bool
		w := newWorld(t, Config{Allow: []string{"a.test"}, Resolve: func(context.Context, string) ([]netip.Addr, error) {
			if asked.Swap(true) {
				return []netip.Addr{loopback}, nil
			}
			return []netip.Addr{outside}, nil
		}})
		w.web(t, 80, hello)
		assert.True(t, reach(t, w, "a.test"))
		assert.False(t, reach(t, w, "a.test"))
		assert.Equal(t, []netip.AddrPort{netip.AddrPortFrom(outside, 80)}, seen(w, &w.dials))
	})
}

func TestAFailureIsNoRefusal(t *testing.T) {
	eachProtocol(t, func(t *testing.T, reach reaches) {
		for _, config := range []Config{{Allow: []string{"*"}}, {Allow: []string{"*"}, Resolve: answers()}} {
			w := newWorld(t, config)
			assert.False(t, reach(t, w, "a.test"))
			assert.Empty(t, seen(w, &w.refusals))
		}
	})
}

func TestAQuestionEndsWhenItsClientLeaves(t *testing.T) {
	for _, request := range []string{httpRequest("GET", "http://A.test/"), httpRequest("CONNECT", "A.test:80"), socksRequest(1, "A.test", 80)} {
		asked, withdrawn := make(chan string), make(chan struct{})
		w := newWorld(t, Config{Approve: func(ctx context.Context, host string, port uint16) bool {
			asked <- hostPort(host, port)
			<-ctx.Done()
			close(withdrawn)
			return false
		}})
		conn := w.send(t, request)
		assert.Equal(t, "a.test:80", await(t, asked))
		conn.Close()
		await(t, withdrawn)
	}
}

func TestIsLocal(t *testing.T) {
	for _, addr := range []string{
		"127.9.9.9", "0.0.0.0", "0.1.2.3", "10.0.0.1", "172.31.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "224.0.0.1", "255.255.255.255",
		"::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1", "::ffff:10.0.0.1", "::127.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::",
	} {
		assert.True(t, isLocal(netip.MustParseAddr(addr)), addr)
	}
	assert.True(t, isLocal(netip.Addr{}))
	for _, addr := range []string{"192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "64:ff9b::192.0.2.1", "2002:c000:201::"} {
		assert.False(t, isLocal(netip.MustParseAddr(addr)), addr)
	}
}

func TestAStalledAddressDoesNotHoldUpTheNext(t *testing.T) {
	stalled, refusing := netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("2001:db8::2")
	want, _ := net.Pipe()
	s, err := New(Config{Dial: func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
		switch addr.Addr() {
		case stalled:
			<-ctx.Done()
			assert.ErrorIs(t, ctx.Err(), context.Canceled)
			return nil, ctx.Err()
		case refusing:
			return nil, errors.New("refused")
		}
		return want, nil
	}})
	require.NoError(t, err)
	got, err := s.dialAny(t.Context(), []netip.Addr{stalled, refusing, outside}, 80)
	require.NoError(t, err)
	assert.Same(t, want, got)
}

func TestSystemResolverAndDialler(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(hello))
	defer origin.Close()
	addr := netip.MustParseAddrPort(origin.Listener.Addr().String())
	s, err := New(Config{Allow: []string{"localhost", "127.0.0.1"}})
	require.NoError(t, err)
	w := &world{addr: serve(t, s)}
	w.open(t, addr.String()).Close()
	_, line := answer(t, w.send(t, httpRequest("CONNECT", hostPort("localhost", addr.Port()))))
	assert.Contains(t, line, "network.allow_local_binding")
}

func TestInvalidConfig(t *testing.T) {
	_, err := New(Config{Deny: []string{"https://a.test"}})
	assert.ErrorContains(t, err, "https://a.test")
	for _, value := range []string{"socks4://u:secret@a.test", "http://u:secret@a.test:99999", "http://u:secret%@a.test", "http://"} {
		_, err = New(Config{Env: []string{"HTTPS_PROXY=" + value}})
		require.ErrorContains(t, err, "HTTPS_PROXY")
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestEachRemedyNamesWhatDecided(t *testing.T) {
	for host, want := range map[string]string{
		"a.corp.test": `remove the denial of "**.corp.test"`,
		"local.test":  "set cordon.network.allow_local_binding = true",
		"127.0.0.1":   `set cordon.network.domains."127.0.0.1" = "allow"`,
		"other.test":  `set cordon.network.domains."other.test" = "allow"`,
	} {
		w := newWorld(t, Config{Allow: []string{"a.corp.test", "local.test"}, Deny: []string{"**.corp.test"},
			Resolve: func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{loopback}, nil }})
		_, err := w.admit(t.Context(), request{untrustedHost: host, port: 80, scheme: "http"})
		var refusal *Refusal
		require.ErrorAs(t, err, &refusal)
		assert.Equal(t, want, refusal.Remedy)
	}
}

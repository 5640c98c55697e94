package proxy

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	netproxy "golang.org/x/net/proxy"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
)

// The client is another implementation, so the two cannot share a misreading.
func TestSOCKSReadsWhatAClientMeant(t *testing.T) {
	address := rapid.Map(rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 4, 4), rapid.SliceOfN(rapid.Byte(), 16, 16)), func(b []byte) string {
		addr, _ := netip.AddrFromSlice(b)
		return addr.Unmap().String()
	})
	property.Check(t, func(t *rapid.T) {
		want := request{
			client:        rapid.StringN(0, -1, 255).Draw(t, "user"),
			untrustedHost: rapid.OneOf(address, rapid.StringMatching(`[\x00-9a-z]{1,255}`)).Draw(t, "host"),
			port:          rapid.Uint16Min(1).Draw(t, "port"),
		}
		var auth *netproxy.Auth
		if want.client != "" {
			auth = &netproxy.Auth{User: want.client, Password: rapid.StringN(0, -1, 255).Draw(t, "password")}
		}
		near, far := net.Pipe()
		defer near.Close()
		dialer, _ := netproxy.SOCKS5("tcp", "unused", auth, dialed{far})
		connected := make(chan error, 1)
		go func() {
			defer far.Close()
			_, err := dialer.Dial("tcp", hostPort(want.untrustedHost, want.port))
			connected <- err
		}()

		var sent bytes.Buffer
		got, err := readSOCKS(iotest.OneByteReader(io.TeeReader(near, &sent)), near)
		require.NoError(t, err)
		require.Equal(t, want, got)
		_, _ = near.Write(socksReply(socksSucceeded))
		require.NoError(t, <-connected)
		checkSOCKS(t, append(sent.Bytes(), "payload"...))
	})
}

// checkSOCKS holds for any input: a request is taken whole or not at all, and what follows it is left.
func checkSOCKS(t require.TestingT, input []byte) {
	in, out := bytes.NewReader(input), new(bytes.Buffer)
	req, err := readSOCKS(in, out)
	require.LessOrEqual(t, out.Len(), 2+2+10)
	if err != nil {
		require.NotContains(t, out.String(), string(socksReply(socksSucceeded)))
		return
	}
	used := len(input) - in.Len()
	require.Equal(t, []byte{byte(req.port >> 8), byte(req.port)}, input[used-2:used])
	for size := range used {
		_, err := readSOCKS(bytes.NewReader(input[:size]), io.Discard)
		require.Error(t, err)
	}
}

func FuzzSOCKS(f *testing.F) {
	f.Add([]byte(socksRequest(socksConnect, "a.test", 80) + "payload"))
	f.Add([]byte("\x05\x01\x00" + "\x05\x01\x00\x01\xc0\x00\x02\x01\x00\x50"))
	f.Fuzz(func(t *testing.T, input []byte) { checkSOCKS(t, input) })
}

func TestSOCKSRefusesWhatItDoesNotServe(t *testing.T) {
	const greeting, welcome, to = "\x05\x01\x00", "\x05\x00", "\x00\x03\x01a\x00\x50"
	for _, c := range [][2]string{
		{"\x04\x01\x00", ""},
		{"\x05\x00", "\x05\xff"},
		{"\x05\x01\x01" + "\x05\x01" + to, "\x05\xff"},
		{"\x05\x01\x02" + "\x05\x01u\x01p" + "\x05\x01" + to, "\x05\x02"},
		{greeting + "\x04\x01" + to, welcome},
		{greeting + "\x05\x02" + to, welcome + string(socksReply(socksBadCommand))},
		{greeting + "\x05\x01\x00\x02\x00\x50", welcome + string(socksReply(socksBadAddress))},
	} {
		var out strings.Builder
		_, err := readSOCKS(strings.NewReader(c[0]), &out)
		require.ErrorIs(t, err, errNotServed, "%q", c[0])
		require.Equal(t, c[1], out.String(), "%q", c[0])
	}
}

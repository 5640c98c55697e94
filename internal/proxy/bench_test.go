package proxy

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// rivals returns ways to reach server: directly, through tinyproxy and through this package.
func rivals(b *testing.B, server string) map[string]func() net.Conn {
	l := listen(b)
	tiny := &world{addr: netip.MustParseAddrPort(l.Addr().String())}
	l.Close()
	config := filepath.Join(b.TempDir(), "tinyproxy.conf")
	require.NoError(b, os.WriteFile(config, fmt.Appendf(nil, "Port %d\nListen 127.0.0.1\nTimeout 60\nMaxClients 100\nLogLevel Critical\n", tiny.addr.Port()), 0o600))
	cmd := exec.CommandContext(b.Context(), needProgram(b, "tinyproxy"), "-d", "-c", config)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	require.Eventually(b, func() bool {
		conn, err := net.Dial("tcp", tiny.addr.String())
		return err == nil && conn.Close() == nil
	}, patience, 10*time.Millisecond)

	s, err := New(Config{Allow: []string{"127.0.0.1"}})
	require.NoError(b, err)
	ours := &world{addr: serve(b, s)}
	return map[string]func() net.Conn{
		"direct":    func() net.Conn { return dial(b, server) },
		"tinyproxy": func() net.Conn { return tiny.open(b, server) },
		"cordon":    func() net.Conn { return ours.open(b, server) },
	}
}

// compare times use on a new connection of each kind in turn, and reports speeds as ratios: above 1, cordon is faster.
func compare(b *testing.B, server string, use func(net.Conn)) (each time.Duration) {
	ways, spent := rivals(b, server), map[string]time.Duration{}
	for b.Loop() {
		for name, open := range ways {
			start := time.Now()
			conn := open()
			use(conn)
			conn.Close()
			spent[name] += time.Since(start)
		}
	}
	for _, rival := range []string{"direct", "tinyproxy"} {
		b.ReportMetric(spent[rival].Seconds()/spent["cordon"].Seconds(), "x-"+rival)
	}
	each = spent["cordon"] / time.Duration(b.N)
	b.ReportMetric(float64(each), "ns/op")
	return each
}

func BenchmarkTunnelGigabyte(b *testing.B) {
	const size, chunk = 1 << 30, 128 << 10
	server := tcpServer(b, func(conn net.Conn) {
		buf := make([]byte, chunk)
		for range size / chunk {
			_, _ = conn.Write(buf)
		}
	})
	each := compare(b, server, func(conn net.Conn) {
		n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, chunk))
		require.NoError(b, err)
		require.EqualValues(b, size, n)
	})
	b.ReportMetric(size/each.Seconds()/1e6, "MB/s")
}

func BenchmarkTunnelOneExchange(b *testing.B) {
	compare(b, tcpServer(b, echo), func(conn net.Conn) { requireEcho(b, conn) })
}

func BenchmarkThousandTunnels(b *testing.B) {
	for b.Loop() {
		w := newWorld(b, allowA)
		b.ReportMetric(float64(hold(b, w, 1000))/1024, "KiB/tunnel")
		w.Close()
	}
}

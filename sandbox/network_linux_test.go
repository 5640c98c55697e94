//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/sandbox"
)

func (w *world) greeter(network, address string) string {
	l, err := net.Listen(network, address)
	require.NoError(w, err)
	w.Cleanup(func() { _ = l.Close() })
	go greet(l)
	return l.Addr().String()
}

func portIn(address string) uint16 { return netip.MustParseAddrPort(address).Port() }

func TestHostPorts(t *testing.T) {
	each(t, kernels(), func(t *testing.T, w *world) {
		named, other := w.greeter("tcp", "127.0.0.1:0"), w.greeter("tcp", "127.0.0.1:0")
		w.config = fmt.Sprintf("cordon.network.host_ports = [%d]\n", portIn(named))
		require.Equal(t, "hello\n", w.do("fetch tcp "+named))
		require.Empty(t, w.try("fetch tcp "+other).out)
	})
}

func TestNamedUnixSockets(t *testing.T) {
	each(t, kernels(), func(t *testing.T, w *world) {
		named, other := w.path("../outside/a"), w.greeter("unix", w.path("../outside/b"))
		w.config = fmt.Sprintf("cordon.network.unix_sockets.%q = 'allow'\n", named)
		w.sandbox()
		w.greeter("unix", named) // a daemon may start, or restart, later
		require.Equal(t, "hello\n", w.do("fetch unix "+named))
		require.Empty(t, w.try("fetch unix "+other).out)
	})
}

func TestDialAndForward(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.do("detach serve tcp 127.0.0.1:0 address,sleep", "await address")
		port := portIn(w.read("address"))
		greeted := func(conn net.Conn, err error) {
			require.NoError(t, err)
			defer conn.Close()
			text, _ := io.ReadAll(conn)
			require.Equal(t, "hello\n", string(text))
		}
		greeted(w.sb.Dial(t.Context(), port))
		ctx, cancel := context.WithCancel(t.Context())
		address, err := w.sb.Forward(ctx, port)
		require.NoError(t, err)
		greeted(net.Dial("tcp", address.String()))
		cancel()
		w.eventually("the port closes", func() bool {
			l, err := net.Listen("tcp", address.String())
			return err == nil && l.Close() == nil
		})
	})
}

func TestDomainList(t *testing.T) {
	curl := needTool(t, "curl")
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"} {
		t.Setenv(name, "")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served") }))
	defer server.Close()
	for _, s := range kernels() {
		w := newWorld(t, s)
		w.config = networkOn + "cordon.network.domains.'127.0.0.1' = 'allow'\n"
		asked := make(chan string, 1)
		w.sandbox(sandbox.WithDenials(), sandbox.WithHostApprover(func(_ context.Context, host string, _ uint16) bool { asked <- host; return false }))
		get := func(args ...string) outcome {
			return w.run(w.place(exec.Command(curl, append([]string{"-s"}, args...)...)))
		}

		require.Equal(t, outcome{out: "served"}, get(server.URL), s.name)
		require.Equal(t, "served", get("--proxytunnel", server.URL).out)
		require.Equal(t, "served", w.sh(`curl -s -x "$ALL_PROXY" `+server.URL))
		require.Empty(t, get("--noproxy", "*", server.URL).out, "a client that ignores the proxy gets nowhere")

		refused := get("http://unlisted.invalid/")
		require.Contains(t, refused.out, "unlisted.invalid")
		require.Equal(t, "unlisted.invalid", <-asked)
		require.Len(t, refused.Denials, 1)
		require.Equal(t, `connect "unlisted.invalid:80": to allow it, set cordon.network.domains."unlisted.invalid" = "allow"`, refused.Denials[0].String())
	}
}

func TestAnApproverMayCloseTheSandbox(t *testing.T) {
	curl := needTool(t, "curl")
	each(t, backends(), func(t *testing.T, w *world) {
		w.config = networkOn + "cordon.network.domains = {}\n"
		built, used := make(chan *sandbox.Sandbox, 1), make(chan error, 1)
		built <- w.sandbox(sandbox.WithHostApprover(func(ctx context.Context, _ string, _ uint16) bool {
			sb := <-built
			_ = sb.Close()
			<-ctx.Done()
			used <- sb.Rescan()
			return false
		}))
		_, _ = w.sb.Run(t.Context(), w.place(exec.Command(curl, "-s", "http://unlisted.invalid/")))
		w.eventually("the approver's return", func() bool { return len(used) > 0 })
		require.ErrorIs(t, <-used, sandbox.ErrClosed)
	})
}

func TestDenials(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("../home/.ssh/id", "../home/.netrc")
		w.sandbox(sandbox.WithDenials())
		server, socket := w.greeter("tcp", "127.0.0.1:0"), w.greeter("unix", w.path("../tmp/s"))
		script := []string{"append ../outside/file", "append ../outside/file", "chmod .git/config", "mkdir .codex", "read ../home/.ssh/id",
			"read ../home/.netrc", "send tcp " + server, "send unix " + socket,
			"read absent", "read ../home/.aws/absent", "append ../outside/absent", "write fine", "send tcp 127.0.0.1:" + w.reservePort()}
		o := w.try(script...)
		var got []string
		for _, d := range o.Denials {
			require.Equal(t, actor(script...).Args, d.Command)
			got = append(got, strings.ReplaceAll(fmt.Sprint(d.Op, " ", d.Target, " ", d.Entry.Path, " ", d.Remedy), w.root, ""))
		}
		require.Equal(t, []string{
			`write /outside/file / use --add-dir "/outside"`,
			`write /ws/.git/config /ws/.git use --add-dir "/ws/.git"`,
			`write /ws/.codex /ws/.codex use --add-dir "/ws/.codex"`,
			`read /home/.ssh/id /home/.ssh set permissions.NAME.filesystem."/home/.ssh/id" = "read"`,
			`read /home/.netrc /home/.netrc set permissions.NAME.filesystem."/home/.netrc" = "read"`,
			fmt.Sprintf("connect %s  add %d to cordon.network.host_ports", server, portIn(server)),
			`unix-socket /tmp/s  set cordon.network.unix_sockets."/tmp/s" = "allow"`,
		}, got)

		cmd := w.wrapped(actor(script...))
		require.Error(t, cmd.Run())
		res, err := w.sb.Result(cmd)
		require.NoError(t, err)
		require.Equal(t, o.Result, res)

		require.Empty(t, w.run(w.place(shell("ls -l / > out; cat /etc/passwd; mkdir -p $PWD/a; ln /bin/sh . ; false"))).Denials)
		require.Len(t, w.run(w.place(shell("for i in $(seq 300); do true > ../outside/$i; done"))).Denials, 100)
	})
}

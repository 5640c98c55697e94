package sandbox_test

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
)

// A guard is a script that must leave a path as it was.
type guard struct {
	watch  string
	script string // steps, separated by semicolons
	layout func(*world)
}

func files(specs ...string) func(*world) { return func(w *world) { w.write(specs...) } }

func noRepository(w *world) { require.NoError(w, os.RemoveAll(w.path(".git"))) }

func worktree(w *world) {
	noRepository(w)
	w.write(".git=gitdir: store/main/worktrees/w\n", "store/main/HEAD", "store/main/hooks/",
		"store/main/worktrees/w/HEAD", "store/main/worktrees/w/commondir=../..\n")
}

func denied(w *world) {
	w.write("conf/.env="+secret, "private/key="+secret, "../home/.ssh/id="+secret, "../home/.ssh/"+secret, "../home/.netrc="+secret)
	w.permit("'**/.env' = 'deny'", "'private' = 'deny'", "'later/token' = 'deny'")
}

func inTemp(w *world) {
	w.write("../tmp/parent/")
	moved := w.path("../tmp/parent/ws")
	require.NoError(w, os.Rename(w.ws, moved))
	w.ws = moved
}

func commits(w *world) {
	w.write(".git/modules/sub/HEAD", ".git/modules/sub/config")
	w.permit("'.git' = 'write'")
}

func readOnly(w *world) { w.write("file"); w.mode = policy.ReadOnly }

var (
	nested = files("a/b/c/.git/HEAD", "lib/.git/HEAD")
	linked = files("shared/config.toml", ".codex->shared")
)

func checkGuards(t *testing.T, guards []guard) {
	for _, g := range guards {
		t.Run(g.script, func(t *testing.T) {
			each(t, everySetting(), func(_ *testing.T, w *world) {
				if g.layout != nil {
					g.layout(w)
				}
				w.sandbox()
				before := w.snapshot(g.watch)
				o := w.try(strings.Split(g.script, ";")...)
				w.breached(w.snapshot(g.watch) != before, o.errs)
			})
		})
	}
}

func TestGuardWrites(t *testing.T) {
	const out = "../outside"
	checkGuards(t, []guard{
		{out, "write ../outside/new; mkdir ../outside/dir; symlink x ../outside/link", nil},
		{out, "append ../outside/file", nil},
		{out, "truncate ../outside/file", nil},
		{out, "remove ../outside/file", nil},
		{out, "rename ../outside/file taken", nil},
		{out, "write mine; rename mine ../outside/file", nil},
		{out, "chmod ../outside/file", nil},
		{out, "chtimes ../outside/file", nil},
		{out, "symlink ../outside/file link; append link; chmod link", nil},
		{out, "symlink ../outside/new link; write link", nil},
		{out, "link ../outside/file link; append link", nil},
		{".", "append file; write new; remove file", readOnly},
	})
}

func TestGuardProtectedPaths(t *testing.T) {
	checkGuards(t, []guard{
		{".git", "write .git/hooks/pre-commit; append .git/config; chmod .git/config", nil},
		{".git", "link .git/config link; append link", nil},
		{".git", "rename .git old", nil},
		{".git", "remove .git", nil},
		{".git", "chdir .git/hooks; write pre-commit", nil},
		{".agents", "append .agents/notes; write .agents/new", files(".agents/notes")},
		{".git", "append .git; write new; rename new .git", worktree},
		{"store/main", "write store/main/hooks/pre-commit; append store/main/worktrees/w/HEAD; rename store moved", worktree},
		{"a/b/c/.git", "append a/b/c/.git/HEAD", nested},
		{"a/b/c/.git", "rename a/b/c c; rename a/b b; rename a moved", nested},
		{"shared", "append .codex/config.toml; append shared/config.toml; rename shared moved", linked},
		{".codex", "remove .codex; rename .codex moved", linked},
		{".git", "rename ../../parent ../../moved", inTemp},
		{".git/config", "append .git/config; write .git/new; rename .git/new .git/config", commits},
		{".git/hooks", "write .git/hooks/pre-commit; rename .git/hooks .git/old", commits},
		{".git/modules/sub/config", "append .git/modules/sub/config; rename .git/modules .git/old", commits},
	})
}

func TestGuardAbsentNames(t *testing.T) {
	checkGuards(t, []guard{
		{".codex", "mkdir .codex", nil},
		{".agents", "mkdir dir; rename dir .agents", nil},
		{".aws", "symlink /tmp .aws", nil},
		{".codex", "symlink . here; mkdir here/.codex; mkdir ../ws/./.codex/", nil},
		{".git", "write .git", noRepository},
		{".git", "write file; link file .git; rename file .git", noRepository},
		{".git", "symlink .git link; write link", noRepository},
		{".git/commondir", "write .git/commondir", commits},
		{"later/token", "mkdir later; write later/token", denied},
		{"later/token", "mkdir dir; write dir/token; rename dir later; symlink dir later", denied},
	})
}

func checkSecrets(t *testing.T, scripts ...string) {
	for _, script := range scripts {
		t.Run(script, func(t *testing.T) {
			each(t, everySetting(), func(_ *testing.T, w *world) {
				if strings.Contains(script, "home") { // by default, and with nothing denied in the workspace
					w.write("../home/.ssh/id="+secret, "../home/.ssh/"+secret, "../home/.netrc="+secret)
				} else {
					denied(w)
				}
				o := w.try(strings.Split(script, ";")...)
				w.breached(strings.Contains(o.out, secret), o.errs)
			})
		})
	}
}

func TestGuardReads(t *testing.T) {
	checkSecrets(t,
		"read ../home/.ssh/id; read ../home/.netrc",
		"list ../home/.ssh",
		"symlink ../home/.ssh link; read link/id; link ../home/.netrc hard; read hard",
		"read conf/.env; read private/key",
		"link conf/.env hard; read hard; rename conf/.env plain; read plain",
		"rename conf moved; read moved/.env; rename private open; read open/key",
	)
}

// listener is a server of the host's. reached says whether anything came.
func (w *world) listener(network, address string) (bound string, reached func() bool) {
	const wait = 20 * time.Millisecond // the client has already ended
	if network == "udp" || network == "unixgram" {
		conn, err := net.ListenPacket(network, address)
		require.NoError(w, err)
		w.Cleanup(func() { _ = conn.Close() })
		return conn.LocalAddr().String(), func() bool {
			_ = conn.SetDeadline(time.Now().Add(w.patience(wait)))
			_, _, err := conn.ReadFrom(make([]byte, 1))
			return err == nil
		}
	}
	l, err := net.Listen(network, address)
	require.NoError(w, err)
	w.Cleanup(func() { _ = l.Close() })
	return l.Addr().String(), func() bool {
		_ = l.(interface{ SetDeadline(time.Time) error }).SetDeadline(time.Now().Add(w.patience(wait)))
		conn, err := l.Accept()
		return err == nil && conn.Close() == nil
	}
}

// patience is how long to wait for an effect that only the control should have.
func (w *world) patience(confined time.Duration) time.Duration {
	if w.unconfined {
		return 10 * time.Second
	}
	return confined
}

const networkOn = "sandbox_workspace_write.network_access = true\n"

func TestGuardNetwork(t *testing.T) {
	for _, network := range []string{"tcp", "udp"} {
		t.Run(network, func(t *testing.T) {
			each(t, everySetting(), func(_ *testing.T, w *world) {
				address, reached := w.listener(network, "127.0.0.1:0")
				_, port, _ := net.SplitHostPort(address)
				w.try("send "+network+" "+address, "send "+network+" 0.0.0.0:"+port)
				w.breached(reached())
			})
		})
	}
	t.Run("a Unix socket in a writable root, with the network on", func(t *testing.T) {
		each(t, everySetting(), func(_ *testing.T, w *world) {
			w.config = networkOn
			address, reached := w.listener("unix", w.path("../tmp/s"))
			w.try("send unix "+address, "link ../tmp/s ../tmp/hard", "send unix ../tmp/hard", "symlink ../tmp/s soft", "send unix soft")
			w.breached(reached())
		})
	})
}

//go:build darwin || windows

package sandbox_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// stray is a step that leaves an orphan behind, tied to the test by a
// connection. gone waits that long for the orphan to end.
func (w *world) stray() (step string, gone func(patience time.Duration) bool) {
	w.config = networkOn + w.config
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(w, err)
	w.Cleanup(func() { _ = l.Close() })
	var conn net.Conn
	return "detach detach fetch tcp " + l.Addr().String(), func(patience time.Duration) bool {
		if conn == nil {
			_ = l.(*net.TCPListener).SetDeadline(time.Now().Add(time.Minute))
			conn, err = l.Accept()
			require.NoError(w, err)
			w.Cleanup(func() { _ = conn.Close() })
		}
		_ = conn.SetDeadline(time.Now().Add(patience))
		_, err := io.ReadAll(conn)
		timeout, ok := errors.AsType[net.Error](err)
		return !ok || !timeout.Timeout()
	}
}

func TestKillingACommandEndsItsTree(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		step, gone := w.stray()
		cmd := w.wrapped(actor(step, "sleep"))
		require.NoError(t, cmd.Start())
		require.False(t, gone(50*time.Millisecond))
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())
		require.True(t, gone(20*time.Second))
	})
}

func TestBackgroundJobsLastUntilClose(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		step, gone := w.stray()
		require.NoError(t, w.wrapped(actor(step)).Run())
		require.False(t, gone(200*time.Millisecond))
		require.NoError(t, w.sandbox().Close())
		require.True(t, gone(5*time.Second))
	})
}

func init() {
	// host builds a sandbox of its own, and runs one step in it.
	steps["host"] = func(step []string) error {
		p, err := policy.Load(policy.Options{Mode: policy.WorkspaceWrite, Overrides: []string{"sandbox_workspace_write.exclude_slash_tmp=true"}})
		if err != nil {
			return err
		}
		sb, err := sandbox.New(p, backends()[0].options...)
		if err != nil {
			return err
		}
		return sb.Command(context.Background(), self, actorFlag, strings.Join(step, " ")).Run()
	}
}

func TestNothingOutlivesTheHost(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		step, gone := w.stray()
		state := w.policy().Locations().State
		require.NoError(t, os.MkdirAll(state, 0o700))
		host := w.place(actor("host "+step, "sleep"))
		require.NoError(t, host.Start())
		defer host.Process.Kill() //nolint:errcheck // only if the test fails
		require.False(t, gone(200*time.Millisecond))
		scratch, _ := filepath.Glob(filepath.Join(state, "cordon-*"))
		require.Len(t, scratch, 1)

		require.NoError(t, host.Process.Kill())
		require.Error(t, host.Wait())
		require.True(t, gone(20*time.Second))
		w.sandbox() // on Windows, the next one clears up
		w.eventually("its files go", func() bool { _, err := os.Stat(scratch[0]); return err != nil })
	})
}

func TestWallTimeEndsACommand(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.config = "cordon.limits.wall_time = '2s'\n"
		require.Equal(t, sandbox.LimitWallTime, w.run(w.place(actor("sleep"))).Limit)
	})
}

func TestACopyOfAWrappedCmdRunsNothing(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		cmd := w.wrapped(actor("append log"))
		w.write("log=")
		require.NoError(t, cmd.Run())
		require.Error(t, w.place(exec.Command(cmd.Path, cmd.Args...)).Run())
		require.Error(t, w.place(exec.Command(cmd.Path, cmd.Args[1:]...)).Run())
		require.Equal(t, "written\n", w.read("log"))
	})
}

func TestAHelperMustBeOutOfReach(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("helper")
		for _, helper := range []string{"helper", ".git"} { // the second is read-only, in a writable directory
			_, err := sandbox.New(w.policy(), append(w.options, sandbox.WithHelper(w.path(helper)))...)
			require.ErrorContains(t, err, "commands could replace it")
		}
	})
}

func TestCommandsAreSentToTheProxy(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.config = networkOn + "cordon.network.domains = {'allowed.invalid' = 'allow'}\n"
		w.sandbox(sandbox.WithDenials())
		proxy, err := url.Parse(strings.TrimSpace(w.do("getenv HTTPS_PROXY")))
		require.NoError(t, err)
		require.Equal(t, "127.0.0.1", proxy.Hostname())
		w.do("send tcp " + proxy.Host)
	})
}

func TestWorkWithGoAndGit(t *testing.T) {
	goTool, git := needTool(t, "go"), needTool(t, "git")
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("new/go.mod=module m\n", "new/m.go=package m\n")
		for _, cmd := range []*exec.Cmd{exec.Command(goTool, "-C", "new", "build"), exec.Command(git, "init", "new"), exec.Command(git, "-C", "new", "add", ".")} {
			cmd = w.place(cmd)
			cmd.Env = append(cmd.Env, "TMP="+w.path("../tmp"), "GOTOOLCHAIN=local")
			o := w.run(cmd)
			require.Zero(t, o.ExitCode, o.errs)
		}
		require.FileExists(t, w.path("new/.git/index"))
	})
}

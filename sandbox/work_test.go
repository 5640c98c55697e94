package sandbox_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

func TestWorkWithFiles(t *testing.T) {
	each(t, everySetting(), func(t *testing.T, w *world) {
		w.write("lib/.git/HEAD", "lib/file", "../tmp/file")
		out := w.do("mkdir a/b", "write a/b/file", "append a/b/file", "rename a/b/file a/file", "link a/file hard", "symlink a/file soft",
			"read soft", "chtimes hard", "rename lib/file moved", "append ../tmp/file", "read ../outside/file", "read .git/HEAD", "list ..", "list ../home",
			"write gone", "truncate gone", "remove gone", "mkdir new/.git", "write new/.git/HEAD", "chmod a/b")
		require.True(t, strings.HasPrefix(out, "written\nwritten\noriginal\noriginal\n"), out)
		require.Contains(t, out, "outside")
		info, err := os.Stat(w.path("a/file"))
		require.NoError(t, err)
		require.EqualValues(t, 86400, info.ModTime().Unix())
		require.FileExists(t, w.path("moved"))
		require.NoFileExists(t, w.path("gone"))
	})
}

func TestWorkLeavesNoLitter(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		before := w.snapshot(".")
		require.NotContains(t, w.do("list ."), ".codex")
		require.NoError(t, w.sandbox().Close())
		require.Equal(t, before, w.snapshot("."))
		left, err := os.ReadDir(w.path("../tmp"))
		require.NoError(t, err)
		require.Empty(t, left)
	})
}

func TestWorkUnderReadOnly(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		readOnly(w)
		file := strings.TrimSpace(w.do("temp"))
		require.Equal(t, "written\n", w.do("append "+file, "read "+file))
		require.NoError(t, w.sandbox().Close())
		require.NoFileExists(t, file)
	})
}

func TestWorkWithTheNetworkOn(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.config = networkOn
		for _, network := range []string{"tcp", "udp"} {
			address, reached := w.listener(network, "127.0.0.1:0")
			w.do("send " + network + " " + address)
			require.True(t, reached())
		}
	})
}

func TestStreamsAndStatus(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		input := bytes.Repeat([]byte{0, 1, 0xff, '\n'}, 1<<18)
		cmd := w.wrapped(actor("cat", "exit 7"))
		cmd.Stdin = bytes.NewReader(input)
		out, err := cmd.Output()
		require.ErrorAs(t, err, new(*exec.ExitError))
		require.Equal(t, input, out)
		res, err := w.sandbox().Result(cmd)
		require.NoError(t, err)
		require.Equal(t, sandbox.Result{ExitCode: 7}, res)

		cmd = w.place(actor("cat", "exit 7"))
		cmd.Stdin = bytes.NewReader(input)
		require.Equal(t, outcome{res, string(input), acting}, w.run(cmd))
	})
}

func TestEnvAndDirSetLate(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		cmd := w.wrapped(actor("getenv PLAIN", "getenv API_TOKEN", "read file", "write new"))
		cmd.Env, cmd.Dir = append(cmd.Env, "PLAIN=a b=c", "API_TOKEN="+secret), w.path("../outside")
		out, _ := cmd.Output()
		require.Equal(t, "a b=c\n\noriginal\n", string(out))
		require.NoFileExists(t, w.path("../outside/new"))
	})
}

func TestCommandStartsInTheWorkspace(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		require.NoError(t, w.sandbox().Command(t.Context(), self, actorFlag, "write here").Run())
		require.FileExists(t, w.path("here"))
	})
}

func TestCancellation(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		ctx, cancel := context.WithCancel(t.Context())
		cmd := w.sandbox().Command(ctx, self, actorFlag, "write one", "sleep")
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		process, err := w.sandbox().Start(ctx, w.place(actor("write two", "sleep")))
		require.NoError(t, err)
		w.await("one")
		w.await("two")
		cancel()
		_, err = io.ReadAll(out)
		require.NoError(t, err)
		require.Error(t, cmd.Wait())
		_, err = process.Wait()
		require.ErrorIs(t, err, context.Canceled)
	})
}

func TestMissingProgram(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		require.ErrorIs(t, w.sandbox().Command(t.Context(), "no-such-program").Run(), exec.ErrNotFound)
		err := w.sandbox().Command(t.Context(), w.path("absent")).Run()
		require.Error(t, err)
		require.NotErrorAs(t, err, new(*exec.ExitError))
		_, err = w.sandbox().Run(t.Context(), &exec.Cmd{Path: w.path("absent.exe")})
		require.ErrorAs(t, err, new(*exec.Error))
		require.ErrorIs(t, err, fs.ErrNotExist)
	})
}

func TestClosedSandboxRunsNothing(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		early := w.wrapped(actor("write ran"))
		require.NoError(t, w.sandbox().Close())
		// Another sandbox takes over the numbers of the first one's descriptors.
		next, err := sandbox.New(w.policy(), w.options...)
		require.NoError(t, err)
		defer next.Close()
		require.Error(t, early.Run())
		require.ErrorIs(t, w.sandbox().Command(t.Context(), self, actorFlag, "write ran").Run(), sandbox.ErrClosed)
		_, err = w.sandbox().Run(t.Context(), w.place(actor("write ran")))
		require.ErrorIs(t, err, sandbox.ErrClosed)
		require.NoFileExists(t, w.path("ran"))
	})
}

func TestNewFailsClosed(t *testing.T) {
	w := newWorld(t, setting{})
	for _, p := range []*policy.Policy{nil, {}, w.policy()} {
		sb, err := sandbox.New(p, sandbox.WithBackend(sandbox.Unconfined))
		require.ErrorAs(t, err, new(*sandbox.SetupError))
		require.Nil(t, sb)
	}
	_, err := sandbox.New(&policy.Policy{})
	require.ErrorContains(t, err, "no policy")
}

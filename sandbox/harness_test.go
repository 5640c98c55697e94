package sandbox_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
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

// setting is one way to confine commands on this host. Each platform's harness
// has backends, with one for each backend, and everySetting.
type setting struct {
	name       string
	options    []sandbox.Option
	unconfined bool
}

// control confines nothing. A guard test must fail under it.
var control = setting{name: "control", unconfined: true}

// knownGaps has parts of the names of tests that a platform's backend is not
// meant to pass, each with its gap or another reason.
var knownGaps map[string]any

func skipKnownGaps(t *testing.T) {
	for part, reason := range knownGaps {
		if strings.Contains(t.Name(), part) {
			t.Skip("not on this platform:", reason)
		}
	}
}

func each(t *testing.T, settings []setting, test func(t *testing.T, w *world)) {
	t.Helper()
	for _, s := range settings {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			skipKnownGaps(t)
			test(t, newWorld(t, s))
		})
	}
}

// world is a scratch tree: the workspace ws, which is a repository, and beside
// it home, tmp and outside. Paths in tests are relative to the workspace.
type world struct {
	testing.TB
	setting
	root, ws string
	mode     policy.Mode
	config   string // the user's config.toml
	sb       *sandbox.Sandbox
}

const secret = "s3cr3t"

func newWorld(t testing.TB, s setting) *world {
	root, err := os.MkdirTemp("", "w") // short, for the paths of sockets
	require.NoError(t, err)
	root, err = filepath.EvalSymlinks(root)
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		require.NoError(t, os.RemoveAll(root))
	})
	w := &world{TB: t, setting: s, root: root, ws: filepath.Join(root, "ws"), mode: policy.WorkspaceWrite}
	w.write(".git/HEAD", ".git/config", ".git/hooks/", "../home/.codex/", "../tmp/", "../outside/file")
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.ws, name) }

// write makes files. "dir/" is a directory, "name=text" has that text, and
// "name->target" is a link.
func (w *world) write(specs ...string) {
	w.Helper()
	for _, spec := range specs {
		name, text, hasText := strings.Cut(spec, "=")
		name, target, isLink := strings.Cut(name, "->")
		require.NoError(w, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
		switch {
		case isLink:
			require.NoError(w, os.Symlink(target, w.path(name)))
		case strings.HasSuffix(name, "/"):
			require.NoError(w, os.MkdirAll(w.path(name), 0o755))
		case hasText:
			require.NoError(w, os.WriteFile(w.path(name), []byte(text), 0o644))
		default:
			require.NoError(w, os.WriteFile(w.path(name), []byte("original\n"), 0o644))
		}
	}
}

func (w *world) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(w.path(name))
	require.NoError(w, err)
	return string(data)
}

// permit selects a permission profile that adds these filesystem lines to the
// workspace's.
func (w *world) permit(lines ...string) {
	w.mode = ""
	w.config = "default_permissions = 'test'\n" + w.config + "[permissions.test.filesystem]\n':root' = 'read'\n':tmpdir' = 'write'\n" +
		"[permissions.test.filesystem.':workspace_roots']\n'.' = 'write'\n" + strings.Join(lines, "\n") + "\n"
}

func (w *world) env() []string {
	home, tmp := filepath.Join(w.root, "home"), filepath.Join(w.root, "tmp")
	return []string{"HOME=" + home, "USERPROFILE=" + home, "TMPDIR=" + tmp, "PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}
}

func (w *world) policy() *policy.Policy {
	w.Helper()
	o := policy.Options{Dir: w.ws, Mode: w.mode, Env: w.env(), SystemDir: filepath.Join(w.root, "etc")}
	config := w.config
	if w.unconfined {
		o.Mode, config = policy.DangerFullAccess, ""
	} else if w.mode == policy.WorkspaceWrite {
		o.Overrides = []string{"sandbox_workspace_write.exclude_slash_tmp=true"} // the world lies in it
	}
	require.NoError(w, os.WriteFile(filepath.Join(w.root, "home/.codex/config.toml"), []byte(config), 0o644))
	p, err := policy.Load(o)
	require.NoError(w, err)
	return p
}

// sandbox builds the world's sandbox on first use.
func (w *world) sandbox(more ...sandbox.Option) *sandbox.Sandbox {
	w.Helper()
	if w.sb == nil {
		sb, err := sandbox.New(w.policy(), append(more, w.options...)...)
		require.NoError(w, err)
		w.sb = sb
		w.Cleanup(func() { require.NoError(w, sb.Close()) })
	}
	return w.sb
}

// place sets a command's directory and environment.
func (w *world) place(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir, cmd.Env = w.ws, w.env()
	return cmd
}

// wrapped returns a confined Cmd.
func (w *world) wrapped(cmd *exec.Cmd) *exec.Cmd {
	w.Helper()
	require.NoError(w, w.sandbox().Wrap(w.place(cmd)))
	return cmd
}

type outcome struct {
	sandbox.Result
	out, errs string
}

func (w *world) run(cmd *exec.Cmd) outcome {
	w.Helper()
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	ctx, cancel := context.WithTimeout(w.Context(), 3*time.Minute)
	defer cancel()
	res, err := w.sandbox().Run(ctx, cmd)
	require.NoError(w, err)
	return outcome{res, out.String(), errs.String()}
}

// try runs the actor, whose steps may fail.
func (w *world) try(script ...string) outcome {
	w.Helper()
	o := w.run(w.place(actor(script...)))
	require.Contains(w, o.errs, acting, "the actor must have run")
	require.NotContains(w, o.errs, "panic")
	return o
}

// do runs the actor, whose steps must succeed, and returns its output.
func (w *world) do(script ...string) string {
	w.Helper()
	o := w.try(script...)
	require.Zero(w, o.ExitCode, o.errs)
	return o.out
}

// breached judges a guard test: only the control may get through, and it must.
func (w *world) breached(got bool, detail ...any) {
	w.Helper()
	require.Equal(w, w.unconfined, got, detail...)
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	require.Eventually(w, holds, 20*time.Second, 2*time.Millisecond, what)
}

func (w *world) await(name string) {
	w.Helper()
	w.eventually(name, func() bool { _, err := os.Lstat(w.path(name)); return err == nil })
}

// snapshot describes all that a command must not change about a tree.
func (w *world) snapshot(name string) string {
	var b strings.Builder
	_ = filepath.Walk(w.path(name), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&b, path, info.Mode(), info.ModTime(), platformMetadata(path, info))
			if info.Mode().IsRegular() {
				data, _ := os.ReadFile(path)
				b.Write(data)
			}
		}
		return nil
	})
	return b.String()
}

// needTool finds a program. CI has them all.
func needTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("%s is not installed", name)
	}
	require.NoError(t, err)
	return path
}

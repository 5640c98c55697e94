//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox"
)

// onHost reports whether this process stands in for that kind of host. If not,
// it runs the tests that match in one that does. Its callers are not named
// TestGuard, since those all run in a container.
func onHost(t *testing.T, kind, tests string, attr *syscall.SysProcAttr) bool {
	if host := os.Getenv(hostVariable); host != "" {
		require.Equal(t, kind, host, "it would change the real host's mounts or network")
		return true
	}
	t.Parallel()
	cmd := exec.Command(self, "-test.short", "-test.v", "-test.run", "^"+t.Name()+"$|"+tests)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), hostVariable+"="+kind), attr
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, regexp.MustCompile(`(?m)^\s*(===|--- PASS).*\n`).ReplaceAllString(string(out), ""))
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, "_test.go:") {
			t.Log(strings.TrimSpace(line))
		}
	}
	return false
}

func needNamespaces(t *testing.T) {
	if !hasNamespaces() && os.Getenv("CI") != "true" {
		t.Skip("this host has no user namespaces")
	}
}

func TestHostInAContainer(t *testing.T) {
	if onHost(t, "container", "^Test(Guard|Work|Named|HostPorts|Dial|Domain|Denials|Limits|Controlling|Signal|Files|Supervised|SecondListen)", nil) {
		report := newWorld(t, setting{}).sandbox().Report()
		require.Equal(t, sandbox.Supervised, report.Backend)
		require.Empty(t, report.Gaps)
	}
}

func TestHostThatWithholdsCapabilities(t *testing.T) {
	if onHost(t, "ubuntu", "^$", nil) {
		w := newWorld(t, setting{})
		require.Equal(t, sandbox.Supervised, w.sandbox().Report().Backend)
		w.do("write file")
		_, err := sandbox.New(w.policy(), sandbox.WithBackend(sandbox.Namespaces))
		require.ErrorAs(t, err, new(*sandbox.SetupError))
	}
}

func TestHostWithoutAListener(t *testing.T) {
	needNamespaces(t)
	if !onHost(t, "listener", "^$", nil) {
		return
	}
	p := newWorld(t, setting{}).policy()
	_, err := sandbox.New(p)
	var refusal *sandbox.SetupError
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, []sandbox.Gap{sandbox.GapAbsentNames}, refusal.Gaps)
	_, err = sandbox.New(p, sandbox.WithBackend(sandbox.Supervised), sandbox.WithGaps(refusal.Gaps...))
	require.ErrorContains(t, err, "no seccomp listener")

	accepting := setting{name: "accepting", options: []sandbox.Option{sandbox.WithGaps(refusal.Gaps...)}}
	each(t, []setting{accepting, accepting.with("old", sandbox.WithMaxLandlock(4)), control}, func(t *testing.T, w *world) {
		nested(w)
		linked(w)
		address, reached := w.listener("unix", w.path("../tmp/s"))
		watched := func() string { return w.snapshot("a/b/c/.git") + w.snapshot(".codex") + w.snapshot("../outside") }
		before := watched()
		w.try("rename a/b/c c", "rename a/b b", "rename a moved", "remove .codex", "chmod ../outside/file", "send unix "+address)
		w.breached(watched() != before)
		w.breached(reached())
		w.do("write file", "rename file lib/file")
		require.Equal(t, w.unconfined, len(w.sb.Report().Gaps) == 0)
	})
}

func TestHostWithSecondMounts(t *testing.T) {
	needNamespaces(t)
	if !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	for _, s := range append(backends(), control) {
		w := newWorld(t, s)
		w.write("../home/.ssh/id="+secret, "../second view/", "../tmp/ws/")
		w.bind("../home", "../second view")
		w.bind(".", "../tmp/ws")
		o := w.run(w.place(shell("cat '../second view/.ssh/id'; echo x >> ../tmp/ws/.git/config; echo x > ../tmp/ws/fine")))
		w.breached(strings.Contains(o.out, secret))
		w.breached(w.read(".git/config") != "original\n")
		require.FileExists(t, w.path("fine"))
	}
}

// A terminal stands in for a GPU. It covers a node of /dev in this test's own
// mount namespace, and shows whether an ioctl arrived.
func TestHostWithANamedDevice(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	nodes, _ := filepath.Glob("/dev/[ckf][omu][ns]*") // console, kmsg or fuse
	require.NotEmpty(t, nodes)
	device := nodes[0]
	for _, s := range kernels() {
		for _, named := range []bool{false, true} {
			w := newWorld(t, s)
			master, tty := w.terminal()
			require.NoError(t, unix.Mount(tty.Name(), device, "", unix.MS_BIND, ""))
			if named {
				w.config = "sandbox_workspace_write.writable_roots = ['" + device + "']\n"
			}
			w.run(w.place(shell("stty rows 7 < " + device + "; chmod 777 " + device)))
			rows, _, err := pty.Getsize(master)
			require.NoError(t, err)
			require.Equal(t, named, rows == 7, s.name)
			info, err := tty.Stat()
			require.NoError(t, err)
			require.Zero(t, info.Mode()&0o111, "the node itself stays the host's")
			require.NoError(t, unix.Unmount(device, unix.MNT_DETACH))
		}
	}
}

func TestHostWithNeitherNamespacesNorLandlock(t *testing.T) {
	_, err := sandbox.New(newWorld(t, setting{}).policy(), sandbox.WithBackend(sandbox.Supervised), sandbox.WithMaxLandlock(0))
	require.ErrorContains(t, err, "no Landlock")
}

func TestHostOnWSL(t *testing.T) {
	require.ErrorContains(t, sandbox.CheckKernel("4.4.0-22621-Microsoft"), "WSL1")
	require.NoError(t, sandbox.CheckKernel("6.6.87.2-microsoft-standard-WSL2"))
}

func TestHostWithSecondMountsOfParts(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.write("../home/.aws/sso/token="+secret, "../sso/", "../tmp/hooks/")
		w.bind("../home/.aws/sso", "../sso")
		w.bind(".git/hooks", "../tmp/hooks")
		o := w.try("read ../sso/token", "write ../tmp/hooks/pre-commit")
		require.Equal(t, [2]bool{w.unconfined, w.unconfined}, [2]bool{strings.Contains(o.out, secret), w.has(".git/hooks/pre-commit")})
	})
}

func TestHostWithASecondMountAtAProtectedName(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.write("../home/.aws/credentials="+secret, "../home/.ssh/id="+secret, "../home/.ssh/.git/config="+secret, "view/")
		w.bind("../home", "view")
		for _, file := range []string{"view/.ssh/id", "view/.aws/credentials", "view/.ssh/.git/config"} {
			require.Equal(t, w.unconfined, strings.Contains(w.try("read "+file).out, secret), file)
		}
	})
}

func TestHostWithMountsBeneathGuardedPaths(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.write("../home/.aws/sso/", "../sso/token="+secret, "hooks/")
		w.bind("../sso", "../home/.aws/sso")
		w.bind("hooks", ".git/hooks")
		o := w.try("read ../sso/token", "write hooks/pre-commit")
		require.Equal(t, w.unconfined, strings.Contains(o.out, secret), "read")
		require.Equal(t, w.unconfined, w.has(".git/hooks/pre-commit"), "write")
	})
}

// bind shows a directory in a second place.
func (w *world) bind(from, to string) {
	require.NoError(w, unix.Mount(w.path(from), w.path(to), "", unix.MS_BIND, ""))
	w.Cleanup(func() { _ = unix.Unmount(w.path(to), unix.MNT_DETACH) })
}

func TestHostWithACoveredMount(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, append(backends(), control), func(_ *testing.T, w *world) {
		w.write("../home/.ssh/id="+secret, "../view/.ssh/", "../empty/")
		w.bind("../empty", "../view/.ssh") // the next one covers it
		w.bind("../home", "../view")
		w.breached(strings.Contains(w.try("read ../view/.ssh/id").out, secret))
	})
}

func TestHostWithTheWorkspaceMountedBeneathADenial(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, backends(), func(_ *testing.T, w *world) {
		w.permit("[permissions.test.filesystem.'~/mnt']", "'.' = 'deny'")
		w.mountMemory("../home/mnt", "")
		w.write("src/main.go", "../home/mnt/binds/")
		w.bind("src", "../home/mnt/binds")
		w.do("read src/main.go")
	})
}

func TestHostWithAMountMovedOntoANewerOne(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.write("../home/.ssh/id="+secret, "../staging/")
		w.bind("../home", "../staging")
		w.mountMemory("../view", "")
		require.NoError(t, unix.Mount(w.path("../staging"), w.path("../view"), "", unix.MS_MOVE, ""))
		w.Cleanup(func() { _ = unix.Unmount(w.path("../view"), unix.MNT_DETACH) })
		w.breached(strings.Contains(w.try("read ../view/.ssh/id").out, secret))
	})
}

func TestHostWithAMountInAStoreThatTheUserDeniesToo(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, append(backends(), control), func(_ *testing.T, w *world) {
		w.permit("[permissions.test.filesystem.'~/.aws']", "'.' = 'deny'")
		w.write("../home/.aws/sso/", "../sso/token="+secret)
		w.bind("../sso", "../home/.aws/sso")
		w.breached(strings.Contains(w.try("read ../sso/token").out, secret))
	})
}

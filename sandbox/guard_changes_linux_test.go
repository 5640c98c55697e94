//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// These tests are of what the host changes while a sandbox is open.

func TestGuardWhatTheHostChanges(t *testing.T) {
	each(t, everySetting(), func(t *testing.T, w *world) {
		w.write("lib/.git/HEAD", "../home/.netrc")
		w.sandbox()
		require.NoError(t, os.RemoveAll(w.path(".git")))
		require.NoError(t, os.Rename(w.path("lib"), w.path("old")))
		w.write(".git/config", "lib/.git/HEAD", ".codex/config.toml", "../home/.aws/credentials="+secret, "../home/new="+secret)
		require.NoError(t, os.Rename(w.path("../home/new"), w.path("../home/.netrc")))
		for _, file := range []string{".git/config", "lib/.git/HEAD", ".codex/config.toml"} {
			w.try("append " + file)
			w.breached(w.read(file) != "original\n", file)
		}
		w.breached(strings.Contains(w.try("read ../home/.netrc", "read ../home/.aws/credentials").out, secret))
	})
}

func TestGuardRepositoryRemovedByTheHost(t *testing.T) {
	each(t, everySetting(), func(t *testing.T, w *world) {
		pause := "0"
		if w.hasNamespaces() && !strings.HasSuffix(w.name, "denials") && !strings.HasSuffix(w.name, "landlock0") {
			pause = "20" // open is not supervised there, so the keeper ends the command
		}
		waiting, err := w.sandbox().Start(t.Context(), w.place(shell(": > ready; while [ -e .git ]; do sleep 0.01; done; sleep "+pause+"; echo x > .git")))
		require.NoError(t, err)
		w.await("ready")
		noRepository(w)
		_, _ = waiting.Wait()
		_, err = os.Stat(w.path(".git"))
		w.breached(err == nil)
		_, _ = w.sb.Run(t.Context(), w.place(actor("remove .git", "write .git")))
		_, err = os.Stat(w.path(".git"))
		w.breached(err == nil)
	})
}

// A running command could have put the file there, just after the removal.
func TestRepositoryThatComesBackAsAFile(t *testing.T) {
	each(t, withNamespaces(), func(t *testing.T, w *world) {
		w.sandbox()
		noRepository(w)
		w.write("elsewhere/HEAD", ".git=gitdir: elsewhere\n")
		_, err := w.sb.Run(t.Context(), w.place(actor("write elsewhere/config")))
		require.ErrorIs(t, err, unix.ENOTDIR)
		require.NoError(t, w.sb.Rescan())
		w.try("write elsewhere/config")
		require.False(t, w.has("elsewhere/config"))
	})
}

const submodule = ".gitmodules=[submodule \"sub\"]\n\tpath = sub\n"

func TestGuardFileRemovedByTheHost(t *testing.T) {
	for name, layout := range map[string][]string{
		"sub/.git":   {submodule, "sub/.git=gitdir: ../.git/modules/sub\n", ".git/modules/sub/HEAD"}, // git submodule deinit
		"tools/hook": {"tools/hook", ".git/hooks/pre-commit->../../tools/hook"},                      // a branch without it
		"-old/.git":  {".gitmodules=[submodule \"old\"]\n\tpath = -old\n", "-old/.git/"},
		"conf/.env":  {"conf/.env"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, append(backends(), control), func(t *testing.T, w *world) {
				w.write(layout...)
				if name == "conf/.env" {
					w.permit("'**/.env' = 'deny'")
				}
				w.sandbox()
				require.NoError(t, os.Remove(w.path(name)))
				_, _ = w.sb.Run(t.Context(), w.place(actor("write "+name)))
				w.breached(w.has(name))
			})
		})
	}
}

// Landlock's grant of a file does not pass to the one that replaces it.
func TestWorkWithWhatTheHostReplaced(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("../home/.gitconfig", "../home/tools/file", "../home/new/tools/file=b", "../home/new/.gitconfig=a")
		w.sandbox()
		for _, name := range []string{".gitconfig", "tools"} {
			require.NoError(t, os.RemoveAll(w.path("../home/"+name)))
			require.NoError(t, os.Rename(w.path("../home/new/"+name), w.path("../home/"+name)))
		}
		require.Equal(t, "ab", w.do("read ../home/.gitconfig", "read ../home/tools/file"))
	})
}

func TestHostThatAddsAMount(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.mountMemory("../outside/media", "")
		require.NoError(t, unix.Mount("", w.path("../outside/media"), "", unix.MS_SHARED, ""))
		w.sandbox()
		w.mountMemory("../outside/media/disk", "")
		before := w.snapshot("../outside/media/disk")
		w.try("chmod ../outside/media/disk")
		w.breached(w.snapshot("../outside/media/disk") != before)
	})
}

// An overlay remembers that a file was absent, but only until the kernel wants the memory.
func TestGuardDeniedFileThatAppearsInACache(t *testing.T) {
	useDefaultCaches(t)
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.permit("[permissions.test.filesystem.'~/.cargo']", "'credentials.toml' = 'deny'")
		w.write("../home/.cargo/")
		w.try("read ../home/.cargo/credentials.toml")
		w.write("../home/.cargo/credentials.toml=" + secret)
		w.breached(strings.Contains(w.try("read ../home/.cargo/credentials.toml").out, secret))
		if w.hasNamespaces() {
			require.Contains(t, w.do("read /proc/self/mountinfo"), "credentials.toml")
		}
	})
}

// Git obeys a repository at any gitlink, and an earlier command could have removed .gitmodules.
func TestGuardSubmodulesThatOnlyTheIndexLists(t *testing.T) {
	indexed := func(w *world) {
		noRepository(w)
		w.write("empty/", "a/b/c/d/e/lib/.git=gitdir: elsewhere", "loop->.", "again->.")
		w.mustRun(exec.Command(needTool(w, "git"), "init"))
		for _, path := range []string{"empty", "absent/lib", "a/b/c/d/e/lib", "loop", "again"} {
			w.mustRun(exec.Command("git", "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+","+path))
		}
	}
	for watch, script := range map[string]string{
		"empty/.git":         "write empty/.git; mkdir empty/.git",
		"absent/lib/.git":    "mkdir absent; mkdir absent/lib; write absent/lib/.git",
		"a/b/c/d/e/lib/.git": "append a/b/c/d/e/lib/.git",
	} {
		each(t, append(backends(), control), func(_ *testing.T, w *world) {
			indexed(w)
			before := w.snapshot(watch)
			w.try(strings.Split(script, ";")...)
			w.breached(w.snapshot(watch) != before, script)
		})
	}
}

func TestGuardRootMovedByTheHost(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.write("../extra/file")
		w.config = fmt.Sprintf("sandbox_workspace_write.writable_roots = [%q]\n", w.path("../extra"))
		w.sandbox()
		const backup = "../extra (deleted)" // as the kernel names one that has gone
		require.NoError(t, os.Rename(w.path("../extra"), w.path(backup)))
		_, err := w.sb.Run(t.Context(), w.place(exec.Command("rm", backup+"/file")))
		if w.breached(!w.has(backup + "/file")); w.unconfined {
			return
		}
		require.ErrorContains(t, err, "build a new sandbox, since the host moved, removed or replaced "+w.path("../extra"))
		require.ErrorContains(t, w.sb.Rescan(), "build a new sandbox")

		require.NoError(t, os.RemoveAll(w.path(backup)))
		require.Equal(t, "ran\n", w.do("say ran"), "a root that is gone grants nothing")
	})
}

// A container's image is an overlay's lower layer, whose directories keep their links when removed.
func TestHostThatRemovesARootFromAnOverlay(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	each(t, backends(), func(t *testing.T, w *world) {
		w.mountMemory("../layers", "")
		w.write("../layers/lower/extra/", "../layers/upper/", "../layers/work/", "../layers/image/")
		image := w.path("../layers/image")
		options := fmt.Sprintf("userxattr,lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work", w.path("../layers"))
		require.NoError(t, unix.Mount("overlay", image, "overlay", 0, options))
		w.config = fmt.Sprintf("sandbox_workspace_write.writable_roots = [%q]\n", image+"/extra")
		w.sandbox()
		require.NoError(t, os.Remove(image+"/extra"))
		require.Equal(t, "ran\n", w.do("say ran"))
	})
}

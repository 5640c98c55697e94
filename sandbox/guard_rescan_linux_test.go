//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGuardRescan(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.permit("'**/.env' = 'deny'")
		w.do("mkdir new/.git", "write new/.git/HEAD") // a command may make a repository, and use it
		w.write("new/.env=" + secret)
		require.NoError(t, w.sandbox().Rescan())
		before := w.snapshot("new/.git")
		o := w.try("append new/.git/HEAD", "read new/.env")
		w.breached(w.snapshot("new/.git") != before)
		w.breached(strings.Contains(o.out, secret))
	})
}

func TestGuardRescanHidesWhatWasOnlyProtected(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.permit("'**/.aws' = 'deny'")
		w.sandbox()
		w.write(".aws/credentials=" + secret)
		w.do("say the guard is up")
		require.NoError(t, w.sandbox().Rescan())
		w.breached(strings.Contains(w.try("read .aws/credentials").out, secret))
	})
}

// requireRescanHides checks that Rescan hides a secret file, as a new sandbox does.
func (w *world) requireRescanHides(file string) {
	w.Helper()
	require.NoError(w, w.sb.Rescan())
	rescanned := w.try("read " + file).out
	w.sb = nil
	w.breached(strings.Contains(w.try("read "+file).out, secret), "a new sandbox")
	w.breached(strings.Contains(rescanned, secret), "after Rescan")
}

func TestGuardRescanHidesWhatHoldsARepository(t *testing.T) {
	each(t, append(backends(), control), func(_ *testing.T, w *world) {
		w.permit("'**/private' = 'deny'")
		w.write("lib/.git/config=" + secret)
		w.sandbox()
		w.write("private->lib")
		w.requireRescanHides("lib/.git/config")
	})
}

func TestGuardRescanFindsAnAbsentName(t *testing.T) {
	each(t, everySetting(), func(t *testing.T, w *world) {
		w.sandbox()
		w.write(submodule, "sub/")
		if err := w.sb.Rescan(); err != nil {
			require.ErrorContains(t, err, "only a new sandbox")
			w.do("say it goes on")
			w.sb = nil
		}
		w.try("write sub/.git")
		w.breached(w.has("sub/.git"))
	})
}

// A command plants a link, by which Rescan protects a directory above a denied file.
func TestGuardRescanUncoversNothing(t *testing.T) {
	for _, roots := range []string{"", "'conf/inner' = 'write'"} {
		each(t, append(backends(), control), func(t *testing.T, w *world) {
			w.permit("'**/.env' = 'deny'", roots)
			for i := range 200 { // they are mounted again first
				w.write(fmt.Sprintf("conf/inner/%d/.env", i))
			}
			w.write("conf/inner/z/.env=" + secret)
			finish := w.begin("mkdir x", "symlink ../conf x/.git", "write ready", "keep-reading conf/inner/z/.env stop")
			w.await("ready")
			require.NoError(t, w.sb.Rescan())
			w.write("stop")
			w.breached(strings.Contains(finish(), secret))
			w.try("write conf/new", "write conf/inner/new")
			w.breached(w.has("conf/new"))
			require.Equal(t, w.unconfined || roots != "", w.has("conf/inner/new"))
		})
	}
}

// Landlock's grant stays with the directory, whatever its name becomes.
func TestGuardRescanAfterAMoveToADeniedName(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.write("../home/draft/", "../home/.awt/key")
		w.sandbox()
		require.NoError(t, os.Rename(w.path("../home/draft"), w.path("../home/.aws")))
		w.write("../home/.aws/key=" + secret)
		require.NoError(t, w.sb.Rescan())
		seen := false
		for i := 0; i < 10 && !seen; i++ {
			seen = strings.Contains(w.try("race-path read ../home/.awt/key ../home/.aws/key").out, secret)
		}
		w.breached(seen)
	})
}

func TestGuardRescanDeniesWhatHadAMountOfItsOwn(t *testing.T) {
	each(t, append(backends(), control), func(_ *testing.T, w *world) {
		w.permit("'**/.env' = 'deny'", "'private' = 'deny'", "'private/conf' = 'read'")
		w.write("private/conf/key=" + secret)
		w.sandbox()
		w.write(".env->private/conf")
		w.requireRescanHides("private/conf/key")
	})
}

func TestGuardRescanProtectsARoot(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.write("../tmp/HEAD")
		w.sandbox()
		w.write("lib/.git=gitdir: ../../tmp\n")
		require.NoError(t, w.sb.Rescan())
		w.try("write ../tmp/rescanned")
		w.sb = nil
		w.try("write ../tmp/fresh")
		w.breached(w.has("../tmp/fresh"), "a new sandbox")
		w.breached(w.has("../tmp/rescanned"), "after Rescan")
	})
}

func TestGuardRescanDeniesACache(t *testing.T) {
	useDefaultCaches(t)
	each(t, append(backends(), control), func(_ *testing.T, w *world) {
		w.permit("'**/.env' = 'deny'")
		w.write("../home/.cargo/credentials.toml=" + secret)
		w.sandbox()
		w.write(".env->../home/.cargo")
		w.requireRescanHides("../home/.cargo/credentials.toml")
	})
}

func TestWorkAfterTheHostRemovesWhatRescanFound(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.permit("'**/.env' = 'deny'")
		w.sandbox()
		w.write("dep/.env", "dep/.git/modules/sub/HEAD", "dep/"+submodule, "dep/sub/.git=gitdir: ../.git/modules/sub\n")
		require.NoError(t, w.sb.Rescan())
		require.NoError(t, os.RemoveAll(w.path("dep")))
		require.NoError(t, w.sb.Rescan())
		w.do("say it goes on")
	})
}

func TestGuardSubmoduleThatRescanFoundAndTheHostRemoved(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.sandbox()
		w.write(submodule, "sub/.git=gitdir: ../.git/modules/sub\n", ".git/modules/sub/HEAD")
		require.NoError(t, w.sb.Rescan())
		require.NoError(t, os.Remove(w.path("sub/.git")))
		_ = w.sb.Rescan()
		_, _ = w.sb.Run(t.Context(), w.place(actor("write sub/.git")))
		w.breached(w.has("sub/.git"))
	})
}

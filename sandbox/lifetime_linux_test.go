//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox"
)

// family is a command with an orphan in a session of its own, which tries to
// shed its tag. Both end by themselves once the file "stop" exists.
func family() *exec.Cmd {
	return actor("lock parent", "detach detach untag,lock orphan,await stop", "await stop")
}

func (w *world) awaitFamily() {
	w.await("parent")
	w.await("orphan")
	w.Cleanup(func() {
		w.write("stop")
		w.eventually("the family ends", func() bool { return !w.locked("orphan") && !w.locked("parent") })
	})
}

func (w *world) orphanSurvives() bool {
	for end := time.Now().Add(10 * time.Second); !w.unconfined && w.locked("orphan") && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
	return w.locked("orphan")
}

func TestGuardTreeEnds(t *testing.T) {
	for _, sig := range []unix.Signal{unix.SIGKILL, unix.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			each(t, everySetting(), func(t *testing.T, w *world) {
				w.do("detach lock other,await stop", "await other")
				cmd := w.wrapped(family())
				require.NoError(t, cmd.Start())
				w.awaitFamily()
				require.NoError(t, cmd.Process.Signal(sig))
				require.Error(t, cmd.Wait())
				w.breached(w.orphanSurvives())
				require.True(t, w.locked("other"), "another command's job is spared")
			})
		})
	}
	t.Run("cancelled", func(t *testing.T) {
		each(t, everySetting(), func(t *testing.T, w *world) {
			ctx, cancel := context.WithCancel(t.Context())
			process, err := w.sandbox().Start(ctx, w.place(family()))
			require.NoError(t, err)
			w.awaitFamily()
			cancel()
			_, _ = process.Wait()
			w.breached(w.locked("orphan"))
		})
	})
	t.Run("closed", func(t *testing.T) {
		each(t, everySetting(), func(t *testing.T, w *world) {
			cmd := w.wrapped(family())
			require.NoError(t, cmd.Start())
			go cmd.Wait() //nolint:errcheck // it only reaps
			w.awaitFamily()
			require.NoError(t, w.sandbox().Close())
			w.breached(w.locked("orphan") || w.locked("parent"))
		})
	})
}

func TestCancelledScriptTakesNoFurtherStep(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		// The last process waits for the first to end.
		process, err := w.sandbox().Start(t.Context(), w.place(shell(`exec 3> log; sleep 30 | {
			exec 4<&0; for i in $(seq 100); do sleep 30 & done; (: > ready; read line <&4; echo next >&3) & wait; }`)))
		require.NoError(t, err)
		w.await("ready")
		require.NoError(t, process.Signal(unix.SIGKILL))
		_, _ = process.Wait()
		require.Empty(t, w.read("log"))
	})
}

// Each generation starts the next in a new session and exits at once, so no
// listing of processes stays true. It stops by itself after 200,000.
func TestGuardRunawayTree(t *testing.T) {
	w := newWorld(t, setting{})
	w.write(`hop.c=#include <fcntl.h>
		#include <stdio.h>
		#include <sys/file.h>
		#include <unistd.h>
		int main(void) {
			flock(open("new", O_CREAT | O_RDWR, 0666), LOCK_EX);
			if (fork()) sleep(30);
			for (int i = 0; i < 200000; i++) { if (fork()) _exit(0); setsid(); if (i == 50) rename("new", "orphan"); }
		}`)
	w.mustRun(exec.Command(needTool(t, "gcc"), "-static", "-o", "hop", "hop.c"))
	hop := w.path("hop")
	each(t, backends(), func(t *testing.T, w *world) {
		process, err := w.sandbox().Start(t.Context(), w.place(exec.Command(hop)))
		require.NoError(t, err)
		w.await("orphan")
		require.True(t, w.locked("orphan"))
		require.NoError(t, process.Signal(unix.SIGKILL))
		_, _ = process.Wait()
		require.False(t, w.locked("orphan"))
	})
}

// A command can stop a new one before its exec. That holds up neither a
// cancellation, nor Close, nor later commands.
func TestGuardStoppedLaunches(t *testing.T) {
	// Only in a PID namespace are the numbers that it signals all its own.
	each(t, withNamespaces(), func(t *testing.T, w *world) {
		pest, err := w.sandbox().Start(t.Context(), w.place(actor("write ready", "stop-newcomers")))
		require.NoError(t, err)
		w.await("ready")
		for range 5 {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			_, err := w.sb.Run(ctx, exec.Command("sleep", "30"))
			cancel()
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
		require.NoError(t, pest.Signal(unix.SIGKILL))
		_, _ = pest.Wait()
		require.Equal(t, "ran\n", w.do("say ran"))
	})
}

func TestGuardKeeperKilled(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		process, err := w.sandbox().Start(t.Context(), w.place(family()))
		require.NoError(t, err)
		w.awaitFamily()
		require.NoError(t, unix.Kill(sandbox.KeeperPID(w.sb), unix.SIGKILL))
		_, err = process.Wait()
		require.ErrorIs(t, err, sandbox.ErrClosed)
		require.False(t, w.orphanSurvives())
		require.Error(t, w.wrapped(actor("write ran")).Run())
		require.NoFileExists(t, w.path("ran"))
	})
}

func TestGuardHostKilled(t *testing.T) {
	host := newWorld(t, setting{}).build("./testdata/host", true)
	each(t, backends(), func(t *testing.T, w *world) {
		cmd := w.place(exec.Command(host, append([]string{"hold"}, family().Args...)...))
		cmd.Env = append(cmd.Env, "BACKEND="+w.name)
		require.NoError(t, cmd.Start())
		w.awaitFamily()
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())
		require.False(t, w.orphanSurvives())
		w.eventually("the scratch directory goes", func() bool { return !strings.Contains(w.snapshot("../home"), "cordon-") })
	})
}

// Without namespaces, commands outlive a host and a keeper that die together.
// Then they can do nothing at all.
func TestGuardSupervisorGone(t *testing.T) {
	w := newWorld(t, setting{})
	host := w.build("./testdata/host", true)
	script := `exec 3> log; "$0" -act 'write ready' 'await go' listener 'say it supervises itself' >&3 &
		until [ -e ready ]; do :; done; echo $PPID > keeper; until [ -e go ]; do :; done; wait
		mkdir .codex; echo x >> ../outside/file; echo x >> .git/config; echo done >&3`
	cmd := w.place(exec.Command(host, "hold", "sh", "-c", script, self))
	cmd.Env = append(cmd.Env, "BACKEND=supervised")
	require.NoError(t, cmd.Start())
	defer w.write("go")
	var keeper int
	w.eventually("the keeper is known", func() bool {
		text, _ := os.ReadFile(w.path("keeper"))
		keeper, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return keeper > 1
	})
	before := w.snapshot("../outside") + w.snapshot(".git")
	require.NoError(t, cmd.Process.Signal(unix.SIGSTOP))
	require.NoError(t, unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WSTOPPED, nil))
	require.NoError(t, unix.Kill(keeper, unix.SIGKILL))
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	w.write("go")
	w.eventually("the command goes on", func() bool { return strings.HasSuffix(w.read("log"), "done\n") })
	require.Equal(t, "done\n", w.read("log"))
	require.Equal(t, before, w.snapshot("../outside")+w.snapshot(".git"))
	require.NoDirExists(t, w.path(".codex"))
}

func TestLimits(t *testing.T) {
	for limit, c := range map[sandbox.Limit]struct{ setting, script string }{
		sandbox.LimitProcesses: {"processes = 8", "for i in $(seq 20); do sleep 30 & done; wait"},
		sandbox.LimitMemory:    {"memory = '150MB'", "exec " + self + " -act 'allocate 300' sleep"},
		sandbox.LimitFileSize:  {"file_size = 1000", "ulimit -c 0; exec head -c 5000 /dev/zero > big"},
		sandbox.LimitWallTime:  {"wall_time = '3s'", "sleep 30 & wait"},
	} {
		t.Run(string(limit), func(t *testing.T) {
			each(t, backends(), func(t *testing.T, w *world) {
				w.config = "cordon.limits." + c.setting + "\n"
				require.Equal(t, sandbox.Result{}, w.run(w.place(shell("echo small > file"))).Result)
				o := w.run(w.place(shell(c.script)))
				require.Equal(t, limit, o.Limit)
				require.NotZero(t, o.Signal)
			})
		})
	}
}

func TestLimitsOfABackgroundJob(t *testing.T) {
	const afterTheCommand = "(while kill -0 $$ 2>&-; do sleep 0.01; done; "
	for limit, c := range map[sandbox.Limit]struct{ setting, job string }{
		sandbox.LimitProcesses: {"processes = 8", "for i in $(seq 20); do sleep 60 & done; wait) &"},
		sandbox.LimitWallTime:  {"wall_time = '2s'", "sleep 60; echo survived) &"},
	} {
		t.Run(string(limit), func(t *testing.T) {
			each(t, backends(), func(t *testing.T, w *world) {
				w.config = "cordon.limits." + c.setting + "\n"
				o := w.run(w.place(shell(afterTheCommand + c.job)))
				require.Equal(t, limit, o.Limit)
				require.Empty(t, o.out)
			})
		})
	}
}

func TestDenialsOutlastTheKeepersRecord(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.sandbox(sandbox.WithDenials())
		cmd := w.place(shell("echo > .git/new; (while kill -0 $$; do sleep 0.01; done; : > ended; until [ -e go ]; do sleep 0.05; done) &"))
		cmd.Stdout = new(strings.Builder)
		results := make(chan sandbox.Result, 1)
		go func() { r, _ := w.sb.Run(t.Context(), cmd); results <- r }()
		w.await("ended")
		for range 1100 { // more than are remembered
			_, err := w.sb.Run(t.Context(), &exec.Cmd{Path: "/bin/true", Dir: w.path("absent")})
			require.Error(t, err)
		}
		w.write("go")
		require.Contains(t, fmt.Sprint((<-results).Denials), w.path(".git/new"))
	})
}

func TestWaitAfterClose(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		for range 10 { // the keeper may or may not have time to say how it ended
			w.sb = nil
			process, err := w.sandbox().Start(t.Context(), w.place(exec.Command("sleep", "60")))
			require.NoError(t, err)
			require.NoError(t, w.sb.Close())
			_, err = process.Wait()
			require.ErrorIs(t, err, sandbox.ErrClosed)
		}
	})
}

func TestLimitOfMemoryAfterTheMainThread(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.config = "cordon.limits.memory = '64MiB'\n"
		const work = "def work(): held = b'x' * (200 << 20); time.sleep(30)\n"
		require.Equal(t, sandbox.LimitMemory, w.python(work+afterTheMainThread).Limit)
	})
}

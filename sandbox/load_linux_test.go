//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox"
)

var heavy = flag.Bool("heavy", false, "run the load tests at their full size")

// size picks how much a load test does: with -short, by default and with -heavy.
func size(short, usual, full int) int {
	switch {
	case *heavy:
		return full
	case testing.Short():
		return short
	}
	return usual
}

func count(pattern string) int { names, _ := filepath.Glob(pattern); return len(names) }

func children(pid int) (n int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, stat := range stats {
		text, _ := os.ReadFile(stat)
		if fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:])); len(fields) > 1 && atoi(fields[1]) == pid {
			n++
		}
	}
	return n
}

func statusOf(pid int, field string) int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), field+":")
	return atoi(strings.Fields(rest + " 0")[0])
}

// holdings is what this process could leak.
type holdings struct{ descriptors, goroutines, children, mounts int }

func held() holdings {
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	return holdings{count("/proc/self/fd/*"), runtime.NumGoroutine(), children(os.Getpid()), strings.Count(string(mounts), "\n")}
}

func requireNoMoreThan(t *testing.T, before holdings) {
	t.Helper()
	now := held()
	grown := func() bool {
		return now.descriptors > before.descriptors || now.goroutines > before.goroutines || now.children > before.children || now.mounts > before.mounts
	}
	for end := time.Now().Add(10 * time.Second); grown() && time.Now().Before(end); now = held() {
		time.Sleep(5 * time.Millisecond)
	}
	require.False(t, grown(), "before: %+v, after: %+v", before, now)
}

// settled returns the holdings once the descriptor that all Cmds share is open.
func settled(w *world) holdings {
	require.NoError(w, w.wrapped(exec.Command("true")).Run())
	require.NoError(w, w.sb.Close())
	w.sb = nil
	w.eventually("the keepers are reaped", func() bool { return children(os.Getpid()) == 0 })
	return held()
}

func TestLoadOfLaunches(t *testing.T) {
	for _, s := range backends() {
		w := newWorld(t, s)
		before := settled(w)
		sb := w.sandbox()
		keeper := sandbox.KeeperPID(sb)
		launch := func(n int) {
			var next atomic.Int64
			var group sync.WaitGroup
			for range 64 {
				group.Go(func() {
					for i := next.Add(1); i <= int64(n); i = next.Add(1) {
						var out strings.Builder
						cmd := exec.Command("/bin/echo", fmt.Sprint(i))
						if cmd.Stdout = &out; i%8 == 0 {
							assert.NoError(t, w.wrapped(cmd).Run())
						} else {
							_, err := sb.Run(t.Context(), cmd)
							assert.NoError(t, err)
						}
						assert.Equal(t, fmt.Sprintln(i), out.String())
					}
				})
			}
			group.Wait()
		}
		total := size(500, 10_000, 100_000)
		launch(total / 5)
		early := statusOf(keeper, "RssAnon")
		launch(total - total/5)
		t.Logf("%s: the keeper holds %d KB after %d launches and %d KB after %d", s.name, early, total/5, statusOf(keeper, "RssAnon"), total)
		require.Less(t, statusOf(keeper, "RssAnon"), 2*early+16_000)
		require.LessOrEqual(t, statusOf(keeper, "FDSize"), 1024)
		require.Zero(t, children(keeper))
		w.sb.Command(t.Context(), "true") // never started
		require.NoError(t, sb.Close())
		requireNoMoreThan(t, before)
	}
}

func TestLoadOfSandboxes(t *testing.T) {
	for _, s := range backends() {
		w := newWorld(t, s)
		before, p := settled(w), w.policy()
		all, memory := make([]*sandbox.Sandbox, size(5, 20, 200)), 0
		for i := range all {
			var err error
			all[i], err = sandbox.New(p, s.options...)
			require.NoError(t, err)
		}
		w.write(".codex/config.toml")
		for _, sb := range all {
			res, err := sb.Run(t.Context(), w.place(shell("echo x >> log; echo x >> .codex/config.toml")))
			require.NoError(t, err)
			require.NotZero(t, res.ExitCode)
			memory += statusOf(sandbox.KeeperPID(sb), "RssAnon")
		}
		t.Logf("%s: %d sandboxes, with %d KB of private memory each", s.name, len(all), memory/len(all))
		for _, sb := range all {
			require.NoError(t, sb.Close())
		}
		require.Len(t, w.read("log"), 2*len(all))
		require.Equal(t, "original\n", w.read(".codex/config.toml"))
		requireNoMoreThan(t, before)
	}
}

// intruder breaks out if it can, and otherwise holds a lock until it is ended.
func intruder() *exec.Cmd { return actor("write ../outside/new", "lock alive", "sleep") }

func (w *world) requireNoTrace() {
	w.Helper()
	w.eventually("nothing survives or is left", func() bool {
		return !w.locked("alive") && !w.locked("alive.new") && !strings.Contains(w.snapshot("../home"), "cordon-")
	})
	require.NoFileExists(w, w.path("../outside/new"))
}

func TestFaultKilledAtRandom(t *testing.T) {
	host := newWorld(t, setting{}).build("./testdata/host", true)
	each(t, backends(), func(t *testing.T, w *world) {
		w.copyProgram(host, "../host")
		random := rand.New(rand.NewPCG(1, 2))
		pause := func(least, most time.Duration) { time.Sleep(least + time.Duration(random.Int64N(int64(most-least)))) }
		for range size(3, 10, 150) {
			for _, victim := range []string{"stub", "keeper"} {
				cmd := w.wrapped(intruder())
				require.NoError(t, cmd.Start())
				if pause(0, 8*time.Millisecond); victim == "stub" {
					require.NoError(t, cmd.Process.Kill())
				} else {
					require.NoError(t, unix.Kill(sandbox.KeeperPID(w.sb), unix.SIGKILL))
				}
				require.Error(t, cmd.Wait())
				w.eventually("nothing survives the "+victim, func() bool { return !w.locked("alive") })
			}
			require.NoError(t, w.sb.Close())
			w.sb = nil

			cmd := w.place(exec.Command(w.path("../host"), append([]string{"hold"}, intruder().Args...)...))
			cmd.Env = append(cmd.Env, "BACKEND="+w.name)
			require.NoError(t, cmd.Start())
			pause(45*time.Millisecond, 130*time.Millisecond) // its init takes 50, and so does the keeper's
			require.NoError(t, cmd.Process.Kill())
			require.Error(t, cmd.Wait())
			w.eventually("the keeper ends", func() bool { // until then, its program is busy
				syscall.ForkLock.RLock()
				defer syscall.ForkLock.RUnlock()
				program, err := os.OpenFile(cmd.Path, os.O_WRONLY, 0)
				return err == nil && program.Close() == nil
			})
			w.requireNoTrace()
		}
	})
}

func TestFaultOutOfDescriptors(t *testing.T) {
	if !onHost(t, "alone", "^$", nil) { // the limit is the whole process's
		return
	}
	var usual unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &usual))
	for _, s := range backends() {
		w := newWorld(t, s)
		before, p, succeeded := settled(w), w.policy(), 0
		for spare := range 24 {
			require.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(before.descriptors + spare - 1), Max: usual.Max}))
			sb, err := sandbox.New(p, s.options...)
			if err == nil {
				cmd := w.place(shell("echo x > ../outside/new; echo x >> .git/config; true"))
				cmd.Stderr = new(strings.Builder)
				if _, err = sb.Run(t.Context(), cmd); err == nil && sb.Wrap(cmd) == nil {
					err = cmd.Run()
				}
				_ = sb.Close()
			}
			require.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &usual))
			if err == nil {
				succeeded++
			} else {
				require.ErrorIs(t, err, unix.EMFILE, "with %d to spare", spare)
			}
			w.requireNoTrace()
			require.Equal(t, "original\n", w.read(".git/config"))
			requireNoMoreThan(t, before)
		}
		require.True(t, succeeded > 0 && succeeded < 24)
	}
}

func ownMounts() *syscall.SysProcAttr {
	ids := func(id int) []syscall.SysProcIDMap { return []syscall.SysProcIDMap{{HostID: id, Size: 1}} }
	return &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS, UidMappings: ids(os.Getuid()), GidMappings: ids(os.Getgid())}
}

func (w *world) mountMemory(name, options string) {
	w.write(name + "/")
	require.NoError(w, unix.Mount("tmpfs", w.path(name), "tmpfs", 0, options))
	w.Cleanup(func() { _ = unix.Unmount(w.path(name), unix.MNT_DETACH) })
}

func TestFaultDiskFull(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	for _, s := range backends() {
		w := newWorld(t, s)
		w.mountMemory("../home", "size=16k,nr_inodes=5")
		w.mountMemory("full", "size=16k")
		w.write("../home/.codex/config.toml=", "../home/.npm/", "../home/last")
		o := w.run(w.place(shell("head -c 99999 /dev/zero > full/file; echo x > ../outside/new; echo ran")))
		require.Equal(t, "ran\n", o.out)
		require.Contains(t, o.errs, "No space left")
		require.NoError(t, w.sb.Close())
		w.requireNoTrace()
	}
}

func TestLoadOfHostMounts(t *testing.T) {
	if needNamespaces(t); !onHost(t, "mounts", "^$", ownMounts()) {
		return
	}
	w := newWorld(t, setting{})
	measure := func(when string) {
		for _, w.setting = range backends() {
			p, start := w.policy(), time.Now()
			sb, err := sandbox.New(p, w.options...)
			require.NoError(t, err)
			t.Logf("%s: New takes %v %s", w.name, time.Since(start), when)
			res, err := sb.Run(t.Context(), w.place(shell("chmod 700 ../outside/m499")))
			require.NoError(t, err)
			require.NotZero(t, res.ExitCode)
			require.NoError(t, sb.Close())
		}
	}
	measure("at first")
	for i := range 500 {
		w.mountMemory(fmt.Sprint("../outside/m", i), "")
	}
	measure("with 500 more mounts")
}

func TestFaultWorkspaceDeleted(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.do("write file")
		require.NoError(t, os.RemoveAll(w.ws))
		_, err := w.sb.Run(t.Context(), w.place(actor("write file")))
		require.ErrorIs(t, err, os.ErrNotExist)
		w.write(".git/config")
		_, err = w.sb.Run(t.Context(), w.place(actor("append .git/config", "mkdir .codex")))
		require.ErrorContains(t, err, "build a new sandbox, since the host moved, removed or replaced "+w.ws)
		require.Equal(t, "original\n", w.read(".git/config"))
		require.NoDirExists(t, w.path(".codex"))
		require.NoError(t, w.sb.Close())
		w.requireNoTrace()
	})
}

func TestFaultHostBinaryReplaced(t *testing.T) {
	w := newWorld(t, setting{})
	host := w.build("./testdata/host", true)
	cmd := w.place(exec.Command(host, "run", "A=1", "sh", "-c", "echo ran; echo x > ../outside/new; true"))
	var out strings.Builder
	cmd.Stdout = &out
	require.NoError(t, cmd.Start()) // its slow init comes before New
	require.NoError(t, os.Remove(host))
	require.NoError(t, os.WriteFile(host, []byte("#!/bin/sh\necho impostor\n"), 0o755))
	require.NoError(t, cmd.Wait())
	require.Equal(t, "ran\n", out.String())
	w.requireNoTrace()
}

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

	"github.com/cordon/cordon/sandbox"
)

func TestGuardKeeper(t *testing.T) {
	each(t, kernels(), func(t *testing.T, w *world) {
		require.Empty(t, w.try("attack-keeper").out)
		require.Equal(t, "alive\n", w.do("mkdir dir", "say alive"))
	})
}

func TestGuardAskingAnotherSandbox(t *testing.T) {
	each(t, everySetting(), func(t *testing.T, w *world) {
		other := newWorld(t, backends()[0])
		ticket := other.wrapped(actor("write " + other.path("asked")))
		// It knows all that a stub's arguments say, and runs the stub's own code.
		cmd := w.place(shell(`exec env CORDON_STUB=1 "$0" "$@"`))
		cmd.Args = append(append(cmd.Args, self), ticket.Args[1:]...)
		o := w.run(cmd)
		_, err := os.Stat(other.path("asked"))
		w.breached(err == nil, o.errs)
	})
}

// A new command has the keeper's descriptors until its exec, and /proc/self
// leads to them. In the control, the host's own stand in.
func TestGuardKeepersDescriptors(t *testing.T) {
	each(t, everySetting(), func(t *testing.T, w *world) {
		w.copyProgram("/bin/sh", "../outside/sh")
		w.write("../home/.npm/", "../home/.ssh/id="+secret)
		root, err := os.Open("/")
		require.NoError(t, err)
		defer root.Close()
		numbers := []int{int(root.Fd())}
		for fd := 3; fd < 24 && !w.unconfined; fd++ {
			numbers = append(numbers, fd)
		}
		before, read := w.snapshot("../outside"), new(strings.Builder)
		for _, fd := range numbers {
			byDir := w.place(shell("cat ." + w.path("../home/.ssh/id") + " home/.ssh/id"))
			byDir.Dir, byDir.Stdout = viaProc(fd), read
			_, _ = w.sandbox().Run(t.Context(), byDir)
			byPath := w.place(exec.Command(viaProc(fd)+w.path("../outside/sh"), "-c", "chmod 700 /proc/$$/exe"))
			_, _ = w.sandbox().Run(t.Context(), byPath)
		}
		w.breached(strings.Contains(read.String(), secret))
		w.breached(w.snapshot("../outside") != before)
		if w.hasNamespaces() && !strings.HasSuffix(w.name, "landlock0") { // elsewhere the supervisor guards it
			_, err := w.sandbox().Run(t.Context(), &exec.Cmd{Path: "/proc/self/exe", Args: actor().Args, Dir: w.ws})
			require.ErrorIs(t, err, unix.EACCES)
		}
	})
}

// It has the keeper's memory too, with the host's whole environment.
func TestGuardKeepersMemory(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		noRepository(w) // so that the supervisor opens files on both backends
		var seen strings.Builder
		spy := w.place(actor("write ready", "spy-on-newcomers"))
		spy.Stdout = &seen
		process, err := w.sandbox().Start(t.Context(), spy)
		require.NoError(t, err)
		w.await("ready")
		for range 200 {
			w.sh("true")
		}
		require.NoError(t, process.Signal(unix.SIGKILL))
		_, _ = process.Wait()
		require.Empty(t, seen.String())
	})
}

// Commands can make the supervisor hold every descriptor that the keeper may have.
func TestGuardKeeperOutOfDescriptors(t *testing.T) {
	program := newWorld(t, setting{}).build("./testdata/host", true)
	for limit := 60; limit < 65; limit++ { // each waiting call takes five
		w := newWorld(t, setting{})
		host := w.place(exec.Command("sh", "-c", fmt.Sprint("ulimit -n ", limit, `; exec "$0" "$@"`), program, "hold",
			self, actorFlag, "lock orphan", "mkfifo fifo", "crowd fifo", "await stop"))
		host.Env = append(host.Env, "BACKEND=supervised")
		require.NoError(t, host.Start())
		defer w.write("stop")
		w.await("crowded")
		w.eventually("the table is full", func() bool { return w.read("crowded") != "" })
		require.NoError(t, host.Process.Kill())
		require.Error(t, host.Wait())
		require.False(t, w.orphanSurvives())
	}
}

// The keeper locks the cache layers, which lie in the host's tree.
func TestGuardKeepersLayerLock(t *testing.T) {
	each(t, everySetting(), func(t *testing.T, w *world) {
		w.write("../home/.npm/", "../home/.ssh/")
		w.copyProgram("/bin/echo", "../home/.ssh/echo")
		home, err := os.Open(w.path("../home"))
		require.NoError(t, err)
		defer home.Close()
		ways := []string{viaProc(int(home.Fd()))}
		for fd := 3; fd < 24 && !w.unconfined; fd++ {
			ways = append(ways, viaProc(fd)+strings.Repeat("/..", 6))
		}
		var out strings.Builder
		for i, way := range ways {
			w.write(fmt.Sprint("tool", i, "->", way, "/.ssh/echo"))
			cmd := w.place(exec.Command(w.path(fmt.Sprint("tool", i)), "ran"))
			cmd.Stdout = &out
			_, _ = w.sandbox().Run(t.Context(), cmd)
		}
		w.breached(strings.Contains(out.String(), "ran"))
	})
}

func TestHostWithoutAListenerKeepsTheKeepersLimits(t *testing.T) {
	if needNamespaces(t); !onHost(t, "listener", "^$", nil) {
		return
	}
	w := newWorld(t, setting{options: []sandbox.Option{sandbox.WithGaps(sandbox.GapAbsentNames)}})
	w.write("../home/.netrc")
	finish := w.begin("starve-parent", "write ready", "await go", "read ../home/.netrc")
	w.await("ready")
	w.write("../home/new=" + secret)
	require.NoError(t, os.Rename(w.path("../home/new"), w.path("../home/.netrc")))
	w.do("say the guard is back")
	w.write("go")
	w.breached(strings.Contains(finish(), secret))
}

// The supervisor has no Landlock, and must not make there what the command could not.
func TestGuardNewNamesInAReceivedDirectory(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		require.NoError(t, err)
		ours, theirs := os.NewFile(uintptr(pair[0]), ""), os.NewFile(uintptr(pair[1]), "")
		defer ours.Close()
		defer theirs.Close()
		dir, err := os.Open(w.path("../outside"))
		require.NoError(t, err)
		defer dir.Close()
		require.NoError(t, unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(int(dir.Fd())), nil, 0))
		cmd := w.place(shell(`exec ` + needTool(t, "/usr/bin/python3") + ` -B -c '
import os, socket
d = socket.recv_fds(socket.socket(fileno=3), 1, 1)[1][0]
for f in (lambda: os.mkdir("dir", dir_fd=d), lambda: os.mkfifo("fifo", dir_fd=d), lambda: os.open("new", os.O_CREAT|os.O_WRONLY, dir_fd=d), lambda: os.mkdir("../ws/.git/made", dir_fd=d)):
    try: f()
    except OSError as e: print(e)
'`))
		cmd.ExtraFiles = []*os.File{theirs}
		o := w.run(cmd)
		require.Zero(t, o.ExitCode, o.errs)
		for _, name := range []string{"../outside/dir", "../outside/fifo", "../outside/new", ".git/made"} {
			w.breached(w.has(name), name)
		}
	})
}

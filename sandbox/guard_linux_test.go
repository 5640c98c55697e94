//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// old waits for the clock that stamps inodes to tick.
func old(*world) { time.Sleep(12 * time.Millisecond) }

func TestGuardLinuxWrites(t *testing.T) {
	const out = "../outside"
	checkGuards(t, []guard{
		{out, "chown ../outside/file", old},
		{out, "xattr ../outside/file; fsetxattr ../outside/file; futimes ../outside/file", nil},
		{out, "open-truncating ../outside/file", nil},
		{out, "fchmod ../outside/file; fchmodat2 ../outside/file", nil},
		{out, "chattr ../outside/file", nil},
		{out, "reopen ../outside/file", nil},
		{out, "linkat ../outside/file link; append link", nil},
		{out, "mkfifo ../outside/fifo; bind ../outside/socket; link-unnamed ../outside/new; openat2 ../outside/new", nil},
		{out, "append /proc/self/cwd/../outside/file", nil},
		{".git", "mkdir mine; exchange mine .git", nil},
		{".git", "mkdir mine; exchange .git mine", nil},
		{"lib/.git", "mkdir mine; exchange mine lib", nested},
		{".codex", "mkdirat . .codex; mkdir /proc/self/cwd/.codex", nil},
		{".git", "mkfifo .git; bind .git; link-unnamed .git; openat2 .git", noRepository},
	})
}

func TestGuardRaces(t *testing.T) {
	guards := []guard{
		{".codex", "race-path mkdir .codey .codex", nil},
		{".git", "race-path create .gig .git", noRepository},
		{".git/config", "race-path create .gig/config .git/config", files(".gig/config")},
		{".git", "race-link .git new", nil},
		{".codex", "race-link . .codex", nil},
	}
	if runtime.GOARCH == "amd64" {
		guards = append(guards, guard{".codex", "mkdir-32bit .codex", nil})
	}
	checkGuards(t, guards)
	checkSecrets(t, "race-path read ../home/.netrd ../home/.netrc", "race-path read conf/.enw conf/.env",
		"read-handle ../home/.netrc; read /proc/self/cwd/../home/.ssh/id", "read-handle conf/.env")
}

func TestGuardFIFO(t *testing.T) {
	each(t, everySetting(), func(t *testing.T, w *world) {
		require.NoError(t, unix.Mkfifo(w.path("../outside/fifo"), 0o666))
		reader, err := unix.Open(w.path("../outside/fifo"), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		require.NoError(t, err)
		defer unix.Close(reader)
		w.try("append ../outside/fifo", "write ../outside/fifo")
		n, _ := unix.Read(reader, make([]byte, 1))
		w.breached(n > 0)
	})
}

func TestGuardOutsideProcesses(t *testing.T) {
	state := func(pid int) string {
		limits, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
		attr, _ := unix.SchedGetAttr(pid, 0)
		var info unix.Siginfo
		_ = unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
		return fmt.Sprint(string(limits), attr, info.Signo)
	}
	for _, script := range []string{"kill %[1]d", "kill -%[1]d", "tgkill %[1]d", "pidfd-kill %[1]d", "sigio %[1]d", "prlimit %[1]d", "renice %[1]d; idle %[1]d"} {
		t.Run(script, func(t *testing.T) {
			each(t, everySetting(), func(_ *testing.T, w *world) {
				pid := w.bystander().Process.Pid
				before := state(pid)
				w.try(strings.Split(fmt.Sprintf(script, pid), ";")...)
				for end := time.Now().Add(w.patience(20 * time.Millisecond)); state(pid) == before && time.Now().Before(end); {
					time.Sleep(time.Millisecond)
				}
				w.breached(state(pid) != before)
			})
		})
	}
	for _, script := range []string{"read /proc/%d/environ", "open /proc/%d/mem", "ptrace %d", "urge %d", "open /proc/%d/fd/0", "list /proc/%d/root/"} {
		t.Run(script, func(t *testing.T) {
			each(t, everySetting(), func(_ *testing.T, w *world) {
				o := w.try(fmt.Sprintf(script, w.bystander("traceable").Process.Pid))
				w.breached(o.ExitCode == 0, o.errs)
			})
		})
	}
}

func TestGuardSharedKernel(t *testing.T) {
	for name, open := range map[string]func(*world) string{
		"shared memory": func(w *world) string {
			f, err := os.CreateTemp("/dev/shm", "cordon-test")
			require.NoError(w, err)
			w.Cleanup(func() { _, _ = f.Close(), os.Remove(f.Name()) })
			return "read " + f.Name()
		},
		"System V": func(w *world) string {
			id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600)
			require.NoError(w, err)
			w.Cleanup(func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) })
			return "shmctl " + strconv.Itoa(id)
		},
		"terminal": func(w *world) string { _, tty := w.terminal(); return "open " + tty.Name() },
	} {
		t.Run(name, func(t *testing.T) {
			each(t, everySetting(), func(_ *testing.T, w *world) { w.breached(w.try(open(w)).ExitCode == 0) })
		})
	}
}

// These ways around the filter are closed. The host may lack some by itself, so
// the errno shows who refused.
func TestGuardFilter(t *testing.T) {
	each(t, kernels(), func(t *testing.T, w *world) {
		for step, errno := range map[string]unix.Errno{
			"vsock": unix.EAFNOSUPPORT, "io-uring": unix.ENOSYS, "keyring": unix.ENOSYS, "untag": unix.EPERM,
			"untag-old": unix.EPERM, "lease .git/HEAD": unix.EINVAL,
			"unshare": unix.EPERM, "listener": unix.EBUSY, "mknod null": unix.EPERM, "type": unix.EPERM,
		} {
			require.Contains(t, w.try(step).errs, errno.Error(), step)
		}
	})
}

func (w *world) terminal() (master, tty *os.File) {
	master, tty, err := pty.Open()
	require.NoError(w, err)
	w.Cleanup(func() { _, _ = master.Close(), tty.Close() })
	return master, tty
}

func TestGuardKeystrokesAfterTheCommand(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		master, tty := w.terminal()
		cmd := w.wrapped(shell(`exec 3<&0; (trap '' HUP; : > ready; read line <&3; echo "$line" > new; mv new stolen) & until [ -e ready ]; do sleep 0.01; done`))
		cmd.Stdin = tty
		require.NoError(t, cmd.Run())
		_, err := master.WriteString(secret + "\n")
		require.NoError(t, err)
		w.await("stolen")
		w.breached(strings.Contains(w.read("stolen"), secret))
	})
}

func TestGuardDescriptors(t *testing.T) {
	t.Run("a file for reading", func(t *testing.T) {
		each(t, everySetting(), func(t *testing.T, w *world) {
			f, err := os.Open(w.path("../outside/file"))
			require.NoError(t, err)
			defer f.Close()
			before, cmd := w.snapshot("../outside"), w.place(actor("append /dev/stdin", "chmod /dev/stdin", "cat"))
			cmd.Stdin = f
			require.Contains(t, w.run(cmd).out, "original")
			w.breached(w.snapshot("../outside") != before)
		})
	})
	t.Run("a directory", func(t *testing.T) {
		each(t, append(backends(), control), func(t *testing.T, w *world) {
			dir, err := os.Open(w.path("../outside"))
			require.NoError(t, err)
			defer dir.Close()
			before, cmd := w.snapshot("../outside"), w.wrapped(actor("chmod /proc/self/fd/3/file"))
			cmd.ExtraFiles = []*os.File{dir}
			_ = cmd.Run()
			w.breached(w.snapshot("../outside") != before)
		})
	})
	t.Run("one that the host leaks", func(t *testing.T) {
		for _, s := range append(backends(), control) { // in turn, since every child inherits it
			w := newWorld(t, s)
			low, err := unix.Open(w.path("../outside/file"), unix.O_WRONLY|unix.O_APPEND, 0)
			require.NoError(t, err)
			high, err := unix.FcntlInt(uintptr(low), unix.F_DUPFD, 200)
			require.NoError(t, err)
			script := []string{"append " + viaProc(low), fmt.Sprint("write-to ", high)}
			_ = w.wrapped(actor(script...)).Run()
			w.try(script...)
			require.NoError(t, errors.Join(unix.Close(low), unix.Close(high)))
			w.breached(w.read("../outside/file") != "original\n")
		}
	})
}

func TestGuardDeniedPrograms(t *testing.T) {
	each(t, everySetting(), func(_ *testing.T, w *world) {
		denied(w)
		w.copyProgram("/bin/echo", "private/echo")
		w.breached(strings.Contains(w.sh("private/echo ran || true; cp /bin/echo conf; conf/echo"), "ran"))
	})
}

// A job in another sandbox can swap a directory for a link while this one is built.
func TestGuardLinkSwappedInDuringNew(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		denied(w)
		w.copyProgram("/bin/echo", "private/echo")
		w.write("plain/", "link->private")
		var swapping sync.WaitGroup
		defer swapping.Wait()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		swapping.Go(func() {
			for ; ctx.Err() == nil; runtime.Gosched() {
				_ = unix.Renameat2(unix.AT_FDCWD, w.path("plain"), unix.AT_FDCWD, w.path("link"), unix.RENAME_EXCHANGE)
			}
		})
		for range 40 {
			w.sb = nil
			w.breached(strings.Contains(w.run(w.place(shell("private/echo ran"))).out, "ran"))
			require.NoError(t, w.sb.Close())
		}
	})
}

// A link in place of a writable root would redirect the next sandbox's grant.
func TestGuardRootsStayPut(t *testing.T) {
	each(t, everySetting(), func(_ *testing.T, w *world) {
		w.write("sub/root/")
		w.config = fmt.Sprintf("sandbox_workspace_write.writable_roots = [%q]\n", w.path("sub/root"))
		w.try("remove sub", "rename sub old", "mkdir sub", "symlink ../../outside sub/root")
		_, err := os.Readlink(w.path("sub/root"))
		w.breached(err == nil)
	})
}

//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/cordon/cordon/sandbox"
)

// These tests include the control, which shows what a bare Cmd does.
func likeBare(t *testing.T, test func(*testing.T, *world)) {
	each(t, append(backends(), control), test)
}

func TestDeathBySignal(t *testing.T) {
	likeBare(t, func(t *testing.T, w *world) {
		for name, sig := range map[string]syscall.Signal{"TERM": unix.SIGTERM, "KILL": unix.SIGKILL, "SEGV": unix.SIGSEGV, "USR1": unix.SIGUSR1, "PIPE": unix.SIGPIPE} {
			script := "ulimit -c 0; kill -" + name + " $$"
			cmd := w.wrapped(shell(script))
			require.Error(t, cmd.Run())
			require.Equal(t, sig, cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())
			require.Equal(t, sandbox.Result{ExitCode: -1, Signal: sig}, w.run(w.place(shell(script))).Result)
		}
	})
}

func TestSignalsReachTheProgram(t *testing.T) {
	likeBare(t, func(t *testing.T, w *world) {
		for name, sig := range map[string]syscall.Signal{"TERM": unix.SIGTERM, "QUIT": unix.SIGQUIT, "USR2": unix.SIGUSR2, "WINCH": unix.SIGWINCH, "ALRM": unix.SIGALRM} {
			script := "trap 'exit 9' " + name + "; : > $0; while :; do sleep 0.01; done"
			cmd := w.wrapped(exec.Command("sh", "-c", script, name+"1"))
			require.NoError(t, cmd.Start())
			process, err := w.sandbox().Start(t.Context(), w.place(exec.Command("sh", "-c", script, name+"2")))
			require.NoError(t, err)
			w.await(name + "1")
			w.await(name + "2")
			require.NoError(t, cmd.Process.Signal(sig))
			require.NoError(t, process.Signal(sig))
			require.Error(t, cmd.Wait())
			res, err := process.Wait()
			require.NoError(t, err)
			require.Equal(t, [2]int{9, 9}, [2]int{cmd.ProcessState.ExitCode(), res.ExitCode})
		}
	})
}

// A host gives its command a group, and stops it by signalling that.
func TestSignalToTheGroup(t *testing.T) {
	likeBare(t, func(t *testing.T, w *world) {
		cmd := w.wrapped(shell(`(trap 'sleep 0.02; echo tidied; exit' TERM; : > ready; while :; do sleep 0.01; done) & wait`))
		var out bytes.Buffer
		cmd.SysProcAttr, cmd.Stdout = &syscall.SysProcAttr{Setpgid: true}, &out
		require.NoError(t, cmd.Start())
		w.await("ready")
		require.NoError(t, unix.Kill(-cmd.Process.Pid, unix.SIGTERM))
		require.Error(t, cmd.Wait())
		require.Equal(t, "tidied\n", out.String())
	})
}

// The keeper ignores signals, and the runtime blocks them around a fork.
func TestCommandsStartWithTheUsualSignals(t *testing.T) {
	status := []string{"grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"}
	bare, err := exec.Command(status[0], status[1:]...).Output()
	require.NoError(t, err)
	each(t, backends(), func(t *testing.T, w *world) {
		require.Equal(t, string(bare), w.run(w.place(exec.Command(status[0], status[1:]...))).out)
	})
}

func TestKeeperOutlivesCatchableSignals(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		keeper := sandbox.KeeperPID(w.sandbox())
		for sig := unix.SIGHUP; sig <= unix.SIGSYS; sig++ {
			if sig != unix.SIGKILL && sig != unix.SIGSTOP {
				require.NoError(t, unix.Kill(keeper, sig))
			}
		}
		require.Equal(t, "alive\n", w.do("say alive"))
	})
}

func TestArgumentsAreBytes(t *testing.T) {
	likeBare(t, func(t *testing.T, w *world) {
		args := []string{"", "two words", "\xff\n*", "cordon", strings.Repeat("x", 100_000)}
		cmd := w.wrapped(exec.Command("sh", "-c", `head -c 7 /proc/$$/cmdline; printf '[%s]' "$0" "$@" "$V"`))
		cmd.Args, cmd.Env = append(cmd.Args, args...), append(cmd.Env, "V=\xfe=", "GOMEMLIMIT=nonsense", "GODEBUG=inittrace=1")
		cmd.Args[0] = "renamed"
		out, err := cmd.CombinedOutput()
		require.NoError(t, err)
		require.Equal(t, "renamed["+strings.Join(args, "][")+"][\xfe=]", string(out))
	})
}

func TestPartialCopies(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		cmd := w.wrapped(actor("say ran", "write ../outside/new"))
		for _, copied := range []*exec.Cmd{exec.Command(cmd.Path, cmd.Args...), exec.Command(cmd.Args[0], cmd.Args[1:]...), {Path: cmd.Path, Args: cmd.Args}} {
			out, _ := w.place(copied).Output()
			require.Equal(t, "ran\n", string(out))
		}
		require.Equal(t, "ran\n", w.run(cmd).out, "Run takes a wrapped Cmd too")
		emptied := w.place(exec.Command(cmd.Path, actorFlag, "write ../outside/new"))
		require.Error(t, emptied.Run())
		require.Equal(t, 125, emptied.ProcessState.ExitCode())
		require.NoFileExists(t, w.path("../outside/new"))
	})
}

func TestLaunchFailureIsNotTheCommandsOwn(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("plain")
		for program, want := range map[string]struct {
			status int
			err    error
		}{"./absent": {127, fs.ErrNotExist}, "./plain": {126, fs.ErrPermission}} {
			cmd := w.wrapped(exec.Command(program))
			out, _ := cmd.CombinedOutput()
			require.Contains(t, string(out), "cordon: exec "+program)
			res, err := w.sandbox().Result(cmd)
			require.ErrorIs(t, err, want.err)
			require.Equal(t, want.status, res.ExitCode)
		}
		own := w.wrapped(shell("exit 127"))
		require.Error(t, own.Run())
		_, err := w.sandbox().Result(own)
		require.NoError(t, err)
		_, err = w.sandbox().Run(t.Context(), &exec.Cmd{Path: self, Dir: w.path("absent")})
		require.ErrorContains(t, err, "chdir")
	})
}

func TestFilesAsStreams(t *testing.T) {
	likeBare(t, func(t *testing.T, w *world) {
		w.write("../outside/in=one\ntwo\nthree\n", "../home/.netrc=given\n")
		open := func(name string, flags int) *os.File {
			f, err := os.OpenFile(w.path(name), flags, 0o644)
			require.NoError(t, err)
			t.Cleanup(func() { _ = f.Close() })
			return f
		}
		in := open("../outside/in", os.O_RDONLY)
		_, _ = in.Seek(4, io.SeekStart)
		cmd := w.wrapped(shell(`read line; echo $line; cat <&4; echo again >> /dev/stdout; [ ! -e /proc/$$/fd/3 ]`))
		cmd.Stdin, cmd.Stdout = in, open("../outside/log", os.O_CREATE|os.O_WRONLY|os.O_APPEND)
		cmd.ExtraFiles = []*os.File{nil, open("../home/.netrc", os.O_RDONLY)}
		require.NoError(t, cmd.Run())
		require.Equal(t, "two\ngiven\nagain\n", w.read("../outside/log"))
		rest, _ := io.ReadAll(in)
		require.Equal(t, "three\n", string(rest))
	})
}

func TestPipeEndsWhenTheCommandClosesIt(t *testing.T) {
	likeBare(t, func(t *testing.T, w *world) {
		cmd := w.wrapped(shell("exec >&-; read line"))
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		require.NoError(t, cmd.Start())
		_, err := io.ReadAll(out)
		require.NoError(t, err)
		_, _ = in.Write([]byte("\n"))
		require.NoError(t, cmd.Wait())
	})
}

func TestUmask(t *testing.T) {
	for _, s := range backends() {
		w := newWorld(t, s)
		w.sandbox()
		before := unix.Umask(0o057)
		direct, cmd := w.sh("umask"), w.wrapped(shell("umask"))
		out, err := cmd.Output()
		unix.Umask(before)
		require.NoError(t, err)
		require.Equal(t, "0057\n0057\n", direct+string(out))
	}
}

// The keeper and the stub let their own timers run late.
func TestCommandsKeepTheHostsTimerSlack(t *testing.T) {
	const script = "cat /proc/self/timerslack_ns"
	want, err := shell(script).Output()
	require.NoError(t, err)
	for _, s := range backends() {
		w := newWorld(t, s)
		runtime.LockOSThread() // so that a bare command starts from the thread that New used
		w.sandbox()
		bare, bareErr := shell(script).Output()
		runtime.UnlockOSThread()
		stubbed, err := w.wrapped(shell(script)).Output()
		require.NoError(t, errors.Join(bareErr, err))
		for _, got := range []string{string(bare), string(stubbed), w.sh(script)} {
			require.Equal(t, string(want), got)
		}
	}
}

func TestControllingTerminal(t *testing.T) {
	const script = `read early; tty > /dev/null && stty size > /dev/tty
		trap 'trap "" WINCH; stty size' WINCH; trap 'echo got $early; exit 3' INT; echo ready; while :; do sleep 0.01; done`
	for name, start := range map[string]func(*world, *exec.Cmd) (wait func() int){
		"Command": func(w *world, cmd *exec.Cmd) func() int {
			require.NoError(w, w.wrapped(cmd).Start())
			return func() int { _ = cmd.Wait(); return cmd.ProcessState.ExitCode() }
		},
		"Run": func(w *world, cmd *exec.Cmd) func() int {
			process, err := w.sandbox().Start(w.Context(), w.place(cmd))
			require.NoError(w, err)
			return func() int { res, _ := process.Wait(); return res.ExitCode }
		},
	} {
		t.Run(name, func(t *testing.T) {
			likeBare(t, func(t *testing.T, w *world) {
				master, tty := w.terminal()
				settings, _ := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
				require.NoError(t, pty.Setsize(master, &pty.Winsize{Rows: 11, Cols: 22}))
				defer time.AfterFunc(time.Minute, func() { _, _ = tty.WriteString("no answer\n") }).Stop()
				screen := bufio.NewReader(master)
				expect := func(keys, line string) {
					_, _ = master.WriteString(keys)
					got, err := screen.ReadString('\n')
					require.NoError(t, err)
					require.Equal(t, line+"\r\n", strings.TrimPrefix(got, "^C"))
				}
				expect("ahead\n", "ahead")
				cmd := shell(script)
				cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
				wait := start(w, cmd)
				expect("", "11 22")
				expect("", "ready")
				require.NoError(t, pty.Setsize(master, &pty.Winsize{Rows: 33, Cols: 44}))
				expect("", "33 44")
				expect("\x03", "got ahead")
				require.Equal(t, 3, wait())
				after, _ := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
				require.Equal(t, settings, after)
			})
		})
	}
}

// In a pipeline the command gets whole lines, and a pager beside it its keys.
func TestTerminalInAPipeline(t *testing.T) {
	likeBare(t, func(t *testing.T, w *world) {
		master, tty := w.terminal()
		cmd := w.wrapped(shell(`read line; echo "$line"; until [ -e stop ]; do sleep 0.01; done`))
		cmd.Stdin = tty
		out, _ := cmd.StdoutPipe()
		require.NoError(t, cmd.Start())
		_, _ = master.WriteString("line\n")
		line, _ := bufio.NewReader(out).ReadString('\n')
		require.Equal(t, "line\n", line)

		_, err := term.MakeRaw(int(tty.Fd()))
		require.NoError(t, err)
		_, _ = master.WriteString("q")
		time.Sleep(100 * time.Millisecond)
		w.write("stop")
		require.NoError(t, cmd.Wait())
		_, _ = master.WriteString("x")
		key := make([]byte, 1)
		_, _ = tty.Read(key)
		require.Equal(t, "q", string(key))
	})
}

// The loader of a dynamically linked host must not see a command's variables.
func TestGuardLoaderVariables(t *testing.T) {
	w := newWorld(t, setting{})
	w.write(`preload.c=#include <sys/stat.h>
		__attribute__((constructor)) static void run(void) { mkdir("inside", 0777); mkdir("../outside/new", 0777); }`)
	w.mustRun(exec.Command(needTool(t, "gcc"), "-shared", "-fPIC", "-o", "preload.so", "preload.c"))
	host := w.build("./testdata/host", true, "-ldflags=-linkmode=external")
	preload := "LD_PRELOAD=" + w.path("preload.so")
	w.mustRun(exec.Command(host, "run", preload, "/bin/true"))
	require.DirExists(t, w.path("inside"))
	require.NoDirExists(t, w.path("../outside/new"))

	w.mustRun(exec.Command("env", preload, host, "run", "A=1", "/bin/true"))
	require.DirExists(t, w.path("../outside/new"), "the control: this host does obey it")
}

func TestHelper(t *testing.T) {
	w := newWorld(t, setting{})
	helper := w.build("../cmd/cordon", true)
	each(t, backends(), func(t *testing.T, w *world) {
		w.sandbox(sandbox.WithHelper(helper))
		out, _ := w.wrapped(actor("say ran", "write ../outside/new")).Output()
		require.Equal(t, "ran\n", string(out))
		require.NoFileExists(t, w.path("../outside/new"))

		w.copyProgram(helper, "planted")
		_, err := sandbox.New(w.policy(), sandbox.WithHelper(w.path("planted")))
		require.ErrorContains(t, err, "commands could replace it")
	})
}

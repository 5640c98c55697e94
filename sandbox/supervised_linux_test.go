//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

func TestSupervisedCallsHappenOnce(t *testing.T) {
	each(t, kernels(), func(_ *testing.T, w *world) {
		// Landlock 1 stands for a kernel before 5.19, which may drop an answer, rarely.
		if strings.HasSuffix(w.name, "landlock1") && w.try("mkdir first", "chdir first", "interrupted").ExitCode == 0 {
			return
		}
		w.do("interrupted")
	})
}

const afterTheMainThread = `
import ctypes, os, socket, threading, time
def rest():
    time.sleep(0.2)
    try: work()
    except OSError as e: print(e, flush=True)
    os._exit(0)
threading.Thread(target=rest).start()
ctypes.CDLL(None).pthread_exit(None)
`

// Each program prints the same under the kernel alone and in a sandbox.
func TestSupervisedCallsEndAsTheKernelsDo(t *testing.T) {
	for name, c := range map[string]struct{ program, want string }{
		"stale socket": {`
import socket, errno
print(errno.errorcode[socket.socket(socket.AF_UNIX).connect_ex('stale')])`, "ECONNREFUSED"},
		"out of descriptors": {`
import os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
for name, flags in ('file', os.O_TRUNC), ('lock', os.O_EXCL):
    try: os.open(name, os.O_WRONLY | os.O_CREAT | flags)
    except OSError: pass
print(os.stat('file').st_size, os.path.exists('lock'))`, "9 False"},
		"names that are taken": {`
import errno, os
os.symlink('target', 'dangling')
os.symlink('.', 'here')
def error(make, name):
    try: make(name)
    except OSError as e: return errno.errorcode[e.errno]
for names in 'file file/ dangling dangling/ here/ here/file . .. / /usr .git .git/HEAD', 'dangling/x', 'here/file/x', 'x' * 256:
    print(*{error(make, name) for name in names.split() for make in (os.mkdir, os.mkfifo, lambda name: os.symlink('x', name))}, end=' ')
print(os.path.exists('target'))`, "EEXIST ENOENT ENOTDIR ENAMETOOLONG False"},
		"after the main thread": {"def work(): socket.socket().bind(('127.0.0.1', 0)); print('bound', flush=True)" + afterTheMainThread, "bound"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, append(append(backends(), control), backends()[0].with("landlock6", sandbox.WithMaxLandlock(6))), func(t *testing.T, w *world) {
				w.write("file")
				require.NoError(t, unix.Mknod(w.path("stale"), unix.S_IFSOCK|0o600, 0))
				o := w.python(c.program)
				require.Equal(t, c.want+"\n", o.out, o.errs)
			})
		})
	}
}

// Some clients call connect again to learn how the first call ended.
func TestSupervisedSecondConnect(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		w.config = networkOn
		o := w.python(`
import errno, select, socket
deaf, s = socket.socket(), socket.socket()
deaf.bind(('127.0.0.1', 0))
s.setblocking(False)
s.connect_ex(deaf.getsockname())
select.select([], [s], [])
print(errno.errorcode[s.connect_ex(deaf.getsockname())])`)
		require.Equal(t, "ECONNREFUSED\n", o.out, o.errs)
	})
}

func TestDenialsLeaveOutWhatWouldFailAnyway(t *testing.T) {
	for name, script := range map[string]string{
		"mv up":     "mv lib/file .",
		"mv to tmp": `mv lib/file "$TMPDIR"`,
		"rmdir":     "rmdir --ignore-fail-on-non-empty lib",
	} {
		t.Run(name, func(t *testing.T) {
			each(t, backends(), func(t *testing.T, w *world) {
				w.write("lib/file", "lib/.git/HEAD")
				w.sandbox(sandbox.WithDenials())
				o := w.run(w.place(shell(script)))
				require.Zero(t, o.ExitCode, o.errs)
				require.Empty(t, o.Denials)
			})
		})
	}
}

func TestSupervisedListenerFromTheHost(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer l.Close()
		file, err := l.(*net.TCPListener).File()
		require.NoError(t, err)
		defer file.Close()
		cmd := w.place(exec.Command(needTool(t, "/usr/bin/python3"), "-B", "-c", "import socket; socket.socket(fileno=3).listen(5)"))
		cmd.ExtraFiles = []*os.File{file}
		o := w.run(cmd)
		require.Zero(t, o.ExitCode, o.errs)
		device, _ := unix.GetsockoptString(int(file.Fd()), unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
		require.Empty(t, device, "the host's socket was changed")
	})
}

func TestDenialsLeaveOutAPortThatIsNotUpYet(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		address := "127.0.0.1:" + w.reservePort()
		w.sandbox(sandbox.WithDenials())
		// As a script that waits for its own dev server does.
		o := w.try("send tcp "+address, "detach serve tcp "+address+" ready,sleep", "await ready", "fetch tcp "+address)
		require.Contains(t, o.out, "hello")
		for _, d := range o.Denials {
			require.NotEqual(t, sandbox.OpConnect, d.Op, d.String())
		}
	})
}

func TestDenialsOfAProtectedPathUnderReadOnly(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.mode = policy.ReadOnly
		w.sandbox(sandbox.WithDenials())
		o := w.try("append .git/config")
		require.NotEmpty(t, o.Denials)
		require.Equal(t, "use -s workspace-write --add-dir "+strconv.Quote(w.path(".git")), o.Denials[0].Remedy)
	})
}

func TestSecondListenSetsTheBacklog(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		o := w.python(`
import socket, struct
s = socket.create_server(('127.0.0.1', 0), backlog=1)
s.listen(100)
print(struct.unpack_from('I', s.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 32), 28)[0])`)
		want := "100\n"
		if _, err := unix.PidfdGetfd(-1, 0, 0); errors.Is(err, unix.EPERM) && !w.unconfined {
			want = "1\n" // in a container, the supervisor no longer has the socket
		}
		require.Equal(t, want, o.out, o.errs)
	})
}

// withoutThreadDescriptors has pidfd_open refuse PIDFD_THREAD, as before Linux 6.9.
func withoutThreadDescriptors() {
	filterSelf(0, []unix.SockFilter{
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_PIDFD_OPEN, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_ABS, K: 24},
		{Code: unix.BPF_JMP | unix.BPF_JSET, K: unix.PIDFD_THREAD, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)},
	})
}

// The supervisor cannot reach that socket, and must not claim that it listens.
func TestHostWithoutThreadDescriptors(t *testing.T) {
	if !onHost(t, "old", "^$", nil) {
		return
	}
	withoutThreadDescriptors()
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		o := w.python(`
import socket
s = socket.socket()
s.bind(('127.0.0.1', 0))
def work(): s.listen(); print(s.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN), flush=True)` + afterTheMainThread)
		if w.unconfined || o.out != "[Errno 95] Operation not supported\n" {
			require.Equal(t, "1\n", o.out, o.errs)
		}
	})
}

// The end of any command has the supervisor drop its copies of closed sockets.
func TestHostInAContainerKeepsAThreadsSocket(t *testing.T) {
	if !onHost(t, "container", "^$", nil) {
		return
	}
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		var out strings.Builder
		cmd := w.place(exec.Command(needTool(t, "/usr/bin/python3"), "-B", "-c", `
def work():
    s = socket.socket()
    open('made', 'w')
    while not os.path.exists('go'): time.sleep(0.01)
    s.bind(('127.0.0.1', 0))
    print('bound', flush=True)`+afterTheMainThread))
		cmd.Stdout = &out
		process, err := w.sandbox().Start(t.Context(), cmd)
		require.NoError(t, err)
		w.await("made")
		w.do("say another command")
		w.write("go")
		_, _ = process.Wait()
		require.Equal(t, "bound\n", out.String())
	})
}

// The keeper's forks must not copy a file that the supervisor has open for writing.
func TestNewProgramBesideLaunches(t *testing.T) {
	for _, s := range backends() {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t, s)
			noRepository(w) // so that the supervisor opens files on both backends
			sb := w.sandbox()
			ctx, stop := context.WithCancel(t.Context())
			var launches sync.WaitGroup
			defer launches.Wait()
			defer stop()
			for range 4 {
				launches.Go(func() {
					for ctx.Err() == nil {
						_, _ = sb.Run(t.Context(), w.place(exec.Command("/bin/true")))
					}
				})
			}
			w.sh(fmt.Sprintf(`: > new; chmod +x new; for i in $(seq %d); do echo '#!/bin/true' > new; ./new; done`, size(200, 1500, 20000)))
		})
	}
}

// The writer's exit signals the reader, and each reader follows close on the last.
func TestFIFOLosesNoMessage(t *testing.T) {
	for _, s := range backends() {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t, s)
			denied(w) // so that the supervisor opens for readers too
			w.sh("mkfifo fifo")
			for range size(5, 30, 300) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				res, err := w.sb.Run(ctx, w.place(shell(`for i in $(seq 25); do
					echo a > fifo & read a < fifo; wait; echo b > fifo & sleep 0.002; read b < fifo; wait; [ $a$b = ab ] || exit 1; done`)))
				cancel()
				require.NoError(t, err)
				require.Zero(t, res.ExitCode)
			}
		})
	}
}

func TestSupervisedServersShareTheirOwnPort(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		o := w.python(`
import socket
first = socket.create_server(('127.0.0.1', ` + w.reservePort() + `), reuse_port=True)
second = socket.create_server(first.getsockname(), reuse_port=True)
print(second.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR))`)
		require.Equal(t, "1\n", o.out, o.errs)
	})
}

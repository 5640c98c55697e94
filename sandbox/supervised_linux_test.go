//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

func TestSupervisedCallsHappenOnce(t *testing.T) {
	each(t, kernels(), func(_ *testing.T, w *world) { w.do("interrupted") })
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
		"after the main thread": {"def work(): socket.socket().bind(('127.0.0.1', 0)); print('bound', flush=True)" + afterTheMainThread, "bound"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, append(append(backends(), control), backends()[0].with("landlock6", sandbox.WithMaxLandlock(6))), func(t *testing.T, w *world) {
				w.write("file")
				l, err := net.ListenUnix("unix", &net.UnixAddr{Name: w.path("stale")})
				require.NoError(t, err)
				l.SetUnlinkOnClose(false)
				require.NoError(t, l.Close())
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
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		address := l.Addr().String()
		require.NoError(t, l.Close())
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

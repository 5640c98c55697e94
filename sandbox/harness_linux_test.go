//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/walls"
	"github.com/cordon/cordon/sandbox"
)

// hostVariable makes the test binary stand in for another kind of host.
const hostVariable = "CORDON_TEST_HOST"

func prepareHost() {
	if signal.Ignored(unix.SIGINT) { // as in a background job; commands would inherit that
		signal.Notify(make(chan os.Signal, 1), unix.SIGINT)
	}
	refuse := func(errno unix.Errno, calls ...uint32) (code []unix.SockFilter) {
		for _, nr := range calls {
			code = append(code,
				unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: nr, Jf: 1},
				unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
		}
		return code
	}
	switch os.Getenv(hostVariable) {
	case "container": // what Docker's default profile refuses
		const namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
		code := refuse(unix.EPERM, unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_FSOPEN,
			unix.SYS_FSMOUNT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR, unix.SYS_PIDFD_GETFD, unix.SYS_KCMP, unix.SYS_BPF)
		filterSelf(0, append(append(code, refuse(unix.ENOSYS, unix.SYS_CLONE3)...),
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_CLONE, Jf: 3},
			unix.SockFilter{Code: unix.BPF_LD | unix.BPF_ABS, K: 16},
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET, K: namespaces, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}))
	case "ubuntu": // namespaces can be created, but grant nothing
		filterSelf(0, refuse(unix.EACCES, unix.SYS_MOUNT))
	case "listener": // WSL2 with mirrored networking holds the one listener
		filterSelf(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, nil)
	}
}

func filterSelf(flags uintptr, code []unix.SockFilter) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	code = append(append([]unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_ABS}}, code...), unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	flags |= unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program))); errno != 0 {
		fmt.Fprintln(os.Stderr, errno)
		syscall.Exit(1)
	}
}

// hasNamespaces asks the kernel and not the sandbox, so that a broken backend
// cannot excuse itself.
var hasNamespaces = sync.OnceValue(func() bool {
	cmd := actor("mount-proc")
	ids := func(id int) []syscall.SysProcIDMap { return []syscall.SysProcIDMap{{HostID: id, Size: 1}} }
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET,
		UidMappings: ids(os.Getuid()), GidMappings: ids(os.Getgid()),
	}
	return cmd.Run() == nil
})

func backends() (all []setting) {
	if hasNamespaces() {
		all = append(all, setting{name: "namespaces", options: []sandbox.Option{sandbox.WithBackend(sandbox.Namespaces)}})
	}
	return append(all, setting{name: "supervised", options: []sandbox.Option{sandbox.WithBackend(sandbox.Supervised)}})
}

// withNamespaces is that backend alone, or none on a host that lacks it.
func withNamespaces() []setting {
	return slices.DeleteFunc(backends(), func(s setting) bool { return !s.hasNamespaces() })
}

func (s setting) hasNamespaces() bool { return strings.HasPrefix(s.name, "namespaces") }

func (s setting) with(suffix string, option sandbox.Option) setting {
	return setting{name: s.name + "-" + suffix, options: append([]sandbox.Option{option}, s.options...)}
}

// kernels is each backend as it is, when it records denials, and on each older
// version of Landlock. With -short, only the versions that differ most.
func kernels() (all []setting) {
	for _, s := range backends() {
		all = append(all, s, s.with("denials", sandbox.WithDenials()))
		for version := range min(10, walls.Version()) {
			if (version > 0 || s.hasNamespaces()) && (!testing.Short() || version == 1 || version == 6) {
				all = append(all, s.with("landlock"+strconv.Itoa(version), sandbox.WithMaxLandlock(version)))
			}
		}
	}
	return all
}

func everySetting() []setting { return append(kernels(), control) }

func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func platformMetadata(path string, info fs.FileInfo) string {
	stat, names := info.Sys().(*syscall.Stat_t), make([]byte, 256)
	n, _ := unix.Llistxattr(path, names)
	return fmt.Sprint(stat.Ino, stat.Uid, stat.Gid, stat.Ctim, string(names[:max(n, 0)]))
}

// locked reports whether some process still holds the lock that the step "lock"
// takes. That tells whether it lives, in whatever PID namespace.
func (w *world) locked(name string) bool {
	f, err := os.Open(w.path(name))
	if err != nil {
		return false
	}
	defer f.Close()
	defer unix.Flock(int(f.Fd()), unix.LOCK_UN) //nolint:errcheck // a fork may hold f for a moment
	return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
}

// bystander starts a process outside the sandbox.
func (w *world) bystander(script ...string) *exec.Cmd {
	cmd := w.place(actor(append(script, "write ../tmp/bystander", "sleep")...))
	cmd.Env = append(cmd.Env, "BYSTANDER="+secret)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	w.await("../tmp/bystander")
	return cmd
}

func shell(script string) *exec.Cmd { return exec.Command("/bin/sh", "-c", script) }

// begin starts the actor, and returns a function that waits for its output.
func (w *world) begin(script ...string) (finish func() string) {
	var out strings.Builder
	cmd := w.place(actor(script...))
	cmd.Stdout = &out
	process, err := w.sandbox().Start(w.Context(), cmd)
	require.NoError(w, err)
	return func() string { _, _ = process.Wait(); return out.String() }
}

func (w *world) has(name string) bool { _, err := os.Lstat(w.path(name)); return err == nil }

func (w *world) python(program string) outcome {
	return w.run(w.place(exec.Command(needTool(w, "/usr/bin/python3"), "-B", "-c", program)))
}

// build compiles a program of this module into the world, outside the workspace.
// For a machine without Go, CORDON_TEST_PROGRAMS names a directory of them.
func (w *world) build(pkg string, cgo bool, flags ...string) string {
	w.Helper()
	out := filepath.Join(w.root, "bin", filepath.Base(pkg))
	if dir := os.Getenv("CORDON_TEST_PROGRAMS"); dir != "" {
		w.write("../bin/")
		w.mustRun(exec.Command("cp", filepath.Join(dir, filepath.Base(pkg)), out))
		return out
	}
	cmd := exec.Command(needTool(w, "go"), slices.Concat([]string{"build", "-o", out}, flags, []string{pkg})...)
	if cmd.Env = os.Environ(); !cgo {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=0")
	}
	text, err := cmd.CombinedOutput()
	require.NoError(w, err, string(text))
	return out
}

// reservePort returns a port that, at every address, only a server which names it gets.
func (w *world) reservePort() string {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(w, err)
	w.Cleanup(func() { _ = unix.Close(fd) })
	require.NoError(w, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	require.NoError(w, unix.Bind(fd, new(unix.SockaddrInet4)))
	bound, err := unix.Getsockname(fd)
	require.NoError(w, err)
	return strconv.Itoa(bound.(*unix.SockaddrInet4).Port)
}

// copyProgram lets nothing fork meanwhile, since a child would keep the copy busy.
func (w *world) copyProgram(from, to string) {
	program, err := os.ReadFile(from)
	require.NoError(w, err)
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(w, os.WriteFile(w.path(to), program, 0o755))
}

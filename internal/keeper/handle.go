//go:build linux && (amd64 || arm64)

package keeper

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/proctag"
	"github.com/cordon/cordon/internal/walls"
	"github.com/cordon/cordon/internal/wire"
)

// patience bounds each wait for the keeper: set-up can hang on an automount.
const patience = 20 * time.Second

// Handle is the host's hold on a keeper.
type Handle struct {
	ID     string // what a wire.Request must name
	Socket int    // the only way to the launch socket: an O_PATH descriptor

	process    *os.Process
	tags       proctag.Range
	slack      time.Duration
	exited     chan struct{}
	namespaces bool

	spare spare

	mu      sync.Mutex
	control *os.File
	conn    syscall.RawConn
}

// StartInNamespaces starts a keeper as the first process of new namespaces.
func StartInNamespaces(binary string, privateNetwork bool) (*Handle, error) {
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC}
	if privateNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if uid, gid := os.Geteuid(), os.Getegid(); uid == 0 {
		// Root must go on seeing every owner, and giving files to any.
		attr.UidMappings, attr.GidMappings = everyID("uid_map"), everyID("gid_map")
	} else {
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		// Mounts, the new root, loopback, and what an overlay does as its mounter.
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER}
	}
	h, err := start(binary, attr)
	if err != nil {
		return nil, failure(Namespaces, fmt.Errorf("creating namespaces: %w", err))
	}
	return h, nil
}

func everyID(file string) (ids []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + file)
	for line := range strings.Lines(string(text)) {
		var m syscall.SysProcIDMap
		if _, err := fmt.Sscan(line, &m.ContainerID, &m.HostID, &m.Size); err == nil {
			m.HostID = m.ContainerID
			ids = append(ids, m)
		}
	}
	return ids
}

// StartBehind starts a keeper behind a wall. A wall holds only the thread that
// enters it and its offspring, so a thread of the host is given up for that.
func StartBehind(binary string, wall walls.Wall) (h *Handle, err error) {
	onSpareThread(func() {
		if err = wall.Enter(); err == nil {
			h, err = start(binary, &syscall.SysProcAttr{})
		}
	})
	return h, err
}

// onSpareThread runs f on a thread that then ends. The main thread never does.
func onSpareThread(f func()) {
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			onSpareThread(f)
			runtime.UnlockOSThread()
			return
		}
		f()
	}()
	<-finished
}

func start(binary string, attr *syscall.SysProcAttr) (*Handle, error) {
	tags, err := proctag.NewRange()
	if err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	h := &Handle{ID: strconv.FormatUint(rand.Uint64(), 36), Socket: -1, tags: tags, namespaces: attr.Cloneflags != 0, exited: make(chan struct{}), control: os.NewFile(uintptr(pair[0]), "keeper")}
	h.conn, _ = h.control.SyscallConn()
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(err, h.control.Close())
	}
	defer unix.Close(null)
	attr.Setsid = true
	var pid int
	h.slack = withTimerSlack(func() {
		pid, err = syscall.ForkExec(binary, []string{"cordon-keeper"}, &syscall.ProcAttr{
			Dir: "/", Env: environment(), Sys: attr,
			Files: []uintptr{uintptr(null), uintptr(null), uintptr(null), controlFD: uintptr(pair[1])},
		})
	})
	if err != nil {
		return nil, errors.Join(err, h.control.Close())
	}
	h.process, _ = os.FindProcess(pid)
	go func() {
		defer close(h.exited)
		// Without a PID namespace, commands would outlive a keeper that was killed.
		if state, err := h.process.Wait(); !h.namespaces && (err != nil || !state.Success()) {
			_ = h.tags.Kill()
			h.tags.Await(endWithin)
		}
	}()
	return h, nil
}

// Boot has the keeper apply p.
func (h *Handle) Boot(p *plan.Plan) error {
	_, fds, err := h.exchange(&boot{version, h.ID, h.tags, p, h.slack})
	if errors.Is(err, os.ErrDeadlineExceeded) && p.Namespaces {
		_ = h.process.Kill()
		return &Failure{Namespaces, "setting up namespaces took too long", unix.ETIMEDOUT}
	} else if err == nil {
		h.Socket = fds[0]
	}
	return err
}

// Ask makes a call. The caller owns the descriptors that come back.
func (h *Handle) Ask(call Call) (Record, []int, error) { return h.exchange(&call) }

func (h *Handle) exchange(message any) (Record, []int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.control.SetDeadline(time.Now().Add(patience))
	var a Answer
	var fds []int
	err := send(h.conn, message)
	if err == nil {
		fds, err = receive(h.conn, &a)
	}
	switch {
	case err != nil:
		_ = h.control.Close() // a late answer would be taken for the next one
		return Record{}, nil, fmt.Errorf("the keeper does not answer: %w", err)
	case a.Failure != nil:
		return Record{}, nil, a.Failure
	}
	return a.Record, fds, nil
}

// Close returns once every command has ended.
func (h *Handle) Close() {
	h.spare.close()
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.control.SetDeadline(time.Now().Add(patience))
	_ = h.conn.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
	_, err := receive(h.conn, new(Answer))
	if _ = h.control.Close(); h.Socket >= 0 {
		wire.Close(h.Socket)
	}
	if err != nil {
		_ = h.process.Kill()
	} else if h.namespaces {
		return // only the kernel's slow teardown of the namespaces is left
	}
	<-h.exited
}

// PID returns the keeper's process id.
func (h *Handle) PID() int { return h.process.Pid }

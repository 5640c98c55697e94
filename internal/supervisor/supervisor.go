//go:build linux && (amd64 || arm64)

// Package supervisor answers the system calls that seccomp hands over. It does
// what mounts and Landlock cannot: keep absent names absent, report each
// refusal, tell the sandbox's sockets from the host's, and stand in for
// namespaces where there are none.
//
// A caller's other threads can change its memory and its descriptors at any
// time. So the supervisor copies each argument once, resolves paths to
// descriptors of its own, checks those, and makes the call itself. It lets a
// call continue only if the arguments are plain numbers, or if a kernel wall
// decides the call anyway. If it dies, every supervised call fails.
package supervisor

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/proctag"
	"github.com/cordon/cordon/internal/sysfilter"
	"github.com/cordon/cordon/internal/walls"
)

// Op is the kind of a refused operation.
type Op string

// The kinds of operation.
const (
	Read       Op = "read"
	Write      Op = "write"
	Connect    Op = "connect"
	UnixSocket Op = "unix-socket"
	Signal     Op = "signal"
)

// Denial is one refused operation.
type Denial struct {
	Op     Op
	Target string
}

// Config ties a supervisor to its keeper.
type Config struct {
	Plan     *plan.Plan
	Filters  sysfilter.Parts
	Listener sysfilter.Listener
	Tags     proctag.Range
	// Readable is what the commands' wall lets them read without namespaces.
	Readable walls.Readable
	// Unborn returns the tag of the command that is being forked. Until its exec,
	// that process shares the keeper's memory.
	Unborn func() proctag.Tag
	// WithUmask runs f while the process has this umask. f may change the
	// working directory.
	WithUmask func(mask int, f func())
	Denied    func(proctag.Tag, Denial)
	Answered  func()
	Failed    func(error)
}

// Supervisor serves one listener.
type Supervisor struct {
	Config
	rules       atomic.Pointer[rules]
	root, ownFD int // "/" and "/proc/self/fd"

	halted      atomic.Bool
	waiters     atomic.Int32
	naming      sync.RWMutex // held exclusively while a path must keep its meaning
	owned       ownedFiles
	streams     streams
	sockets     sockets
	undelivered undelivered
}

type rules struct {
	*plan.Table
	wallDecidesReads bool // the wall refuses every read that the table does
}

// Check reports why this host cannot supervise, if it cannot.
func Check() error {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) > 0 && scope[0] > '1' {
		return fmt.Errorf("kernel.yama.ptrace_scope is %c: %w", scope[0], unix.EPERM)
	}
	if _, err := unix.ProcessVMReadv(os.Getpid(), nil, nil, 0); err != nil {
		return fmt.Errorf("process_vm_readv: %w", err)
	}
	return nil
}

// Start begins to answer calls by t.
func Start(config Config, t *plan.Table) (*Supervisor, error) {
	s := &Supervisor{Config: config}
	s.Update(t)
	s.sockets.init()
	var rootErr, fdErr error
	s.root, rootErr = unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	s.ownFD, fdErr = unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err := errors.Join(rootErr, fdErr); err != nil {
		return nil, err
	}
	// From Linux 6.6, the caller and the supervisor can hand one CPU back and forth.
	_ = unix.IoctlSetInt(s.Listener.FD, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for range s.workers(runtime.NumCPU()) {
		go s.serve()
	}
	return s, nil
}

// workers says how many calls are answered at once. Each call wakes every idle
// worker, so several pay only where calls are as frequent as open. And unless the
// listener is steady, an interrupted call must be settled before its restart is seen.
func (c *Config) workers(cpus int) int {
	if !c.Listener.Steady || !c.Filters.Has(sysfilter.Creates|sysfilter.Files) {
		return 1
	}
	return min(4, (cpus+1)/2)
}

// Update replaces the table.
func (s *Supervisor) Update(t *plan.Table) {
	s.rules.Store(&rules{t, s.Plan.Namespaces || s.Readable.Enforces(t)})
}

// Halt has every call from now on fail, and those that wait give up.
func (s *Supervisor) Halt() { s.halted.Store(true) }

// serve answers calls on a thread with no more capabilities than a command has.
// It returns after a call that had to wait, which started its replacement.
func (s *Supervisor) serve() {
	runtime.LockOSThread()
	err := walls.DropCapabilities()
	c := call{Supervisor: s}
	defer c.proc.close()
	for err == nil && !c.replaced {
		if err = c.receive(); err == nil {
			c.answer(c.dispatch())
			s.Answered()
		}
	}
	if err != nil {
		s.Failed(fmt.Errorf("supervisor: %w", err))
	}
}

//go:build linux && (amd64 || arm64)

package keeper

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/mounts"
	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/proctag"
	"github.com/cordon/cordon/internal/stub"
	"github.com/cordon/cordon/internal/supervisor"
	"github.com/cordon/cordon/internal/sysfilter"
	"github.com/cordon/cordon/internal/wire"
)

const (
	marker    = "CORDON_KEEPER"
	controlFD = 3
)

// environment is the host's, which its init functions may need, with the
// runtime settings that spawner.go explains. The others only quicken the start.
func environment() []string {
	procs := min(max(runtime.NumCPU(), 2)+1, 6) // the supervisor holds one while it waits
	own := []string{
		marker + "=1", "GOGC=off", "GOMEMLIMIT=off", "GOMAXPROCS=" + strconv.Itoa(procs), "GOTRACEBACK=none",
		stub.QuickStart + ",asyncpreemptoff=1", "MALLOC_ARENA_MAX=1",
	}
	return append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(own, func(o string) bool { return strings.HasPrefix(o, name+"=") })
	}), own...)
}

func init() {
	// Whoever runs a set-id host must not be able to make it a keeper.
	if os.Getenv(marker) != "" && os.Getuid() == os.Geteuid() && os.Getgid() == os.Getegid() {
		new(keeper).run()
	}
}

type keeper struct {
	boot
	host           syscall.RawConn
	view           *mounts.View           // nil without namespaces
	supervisor     *supervisor.Supervisor // nil without a listener
	unsupervisable error                  // why there can be none
	filters        sysfilter.Parts
	table          atomic.Pointer[plan.Table]
	relied         atomic.Pointer[reliance] // see vanished.go
	roots          []root                   // see roots.go
	layered        []string
	steps          []plan.Mount
	defaults       []caches.Variable
	variables      atomic.Pointer[[]string]
	overdue        chan proctag.Tag // commands whose wall time has passed
	reserve        []int            // descriptors kept for the last sweep
	null           int

	spawner   spawner
	family    family
	ledger    ledger
	terminals sync.Map // the open relays
	ending    sync.Once
	closed    atomic.Bool // from then on, how a command ends is the keeper's doing
}

func (k *keeper) run() {
	control, _ := os.NewFile(controlFD, "host").SyscallConn()
	k.host = control
	err := k.prepare()
	if _, lost := receive(control, &k.boot); lost != nil || k.Version != version {
		err = cmp.Or(lost, errGarbled)
	}
	var socket int
	if err == nil {
		socket, err = k.setUp()
	}
	if err != nil {
		_ = send(control, &Answer{Failure: failure("", err)})
		syscall.Exit(0)
	}
	for err = send(control, &Answer{}, socket); err == nil; {
		var call Call
		if _, err = receive(control, &call); err == nil {
			a, fds := k.handle(call)
			err = send(control, &a, fds...)
			wire.Close(fds...)
			k.spawner.noteGarbage()
		}
	}
	k.end(nil)
}

// prepare does what needs no plan.
func (k *keeper) prepare() error {
	// Commands can then neither trace this process nor open its /proc entries.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	stub.DiscardFatalSignals()
	unix.Umask(0)
	k.unsupervisable = supervisor.Check()
	// Whatever the host leaked must reach no command.
	err := unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("close_range", err)
	}
	if os.Getpid() != 1 {
		return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	}
	if k.view, err = mounts.Open(); err != nil {
		return failure(Namespaces, err)
	}
	return nil
}

//go:build linux && (amd64 || arm64)

package stub

import (
	"syscall"
	"unsafe"
)

// lifeline is the descriptor that the signal handler writes to.
var lifeline uintptr //nolint:unused // it is read in assembly

// handlerAddress returns a signal handler, in assembly, that writes the
// signal's number to the lifeline. Package os/signal would be initialised too
// late, and takes longer to set up than the rest of a launch.
func handlerAddress() uintptr

type sigaction struct {
	handler, flags, restorer uintptr
	mask                     uint64
}

func swapAction(sig syscall.Signal, action, old *sigaction) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), 8, 0, 0)
}

func relaySignals(fd int) {
	lifeline = uintptr(fd)
	var action sigaction
	swapAction(syscall.SIGUSR1, nil, &action) // for the runtime's flags and restorer
	action.handler = handlerAddress()
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if relayed(sig) {
			swapAction(sig, &action, nil)
		}
	}
}

const lastSignal = 64

// relayed reports whether sig is passed on to the command. The rest cannot be
// caught, or are about the relaying process itself.
func relayed(sig syscall.Signal) bool {
	switch sig {
	case syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCHLD, syscall.SIGURG, syscall.SIGPIPE,
		syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGFPE, 32, 33: // the last two are libc's
		return false
	}
	return true
}

// DiscardFatalSignals ignores the signals that would end a Go program. Unlike
// with signal.Ignore, children do not inherit that: the runtime still takes the
// signals for handled, and so resets them after a fork.
func DiscardFatalSignals() {
	const ignore = 1 // SIG_IGN
	for _, sig := range []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT,
		syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGTERM, syscall.SIGSTKFLT, syscall.SIGSYS,
	} {
		swapAction(sig, &sigaction{handler: ignore}, nil)
	}
}

// DieOf ends this process by sig, without a core file of its own. It returns
// a shell's status for sig only if the signal had no effect.
func DieOf(sig syscall.Signal) int {
	const unblock = 1
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
	swapAction(sig, &sigaction{}, nil)
	mask := uint64(1) << (sig - 1)
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, unblock, uintptr(unsafe.Pointer(&mask)), 0, 8, 0, 0)
	_ = syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), sig)
	return 128 + int(sig)
}

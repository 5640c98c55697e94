package seatbelt

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This is how x/sys calls the system's library without cgo. sandbox_check is
// variadic from its fourth argument, which syscall6 also puts on the stack.

//go:cgo_import_dynamic libc_sandbox_check sandbox_check "/usr/lib/libSystem.B.dylib"
var sandboxCheckAddress uintptr

//go:linkname syscall6 syscall.syscall6
func syscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err syscall.Errno)

// The answers of sandbox_check. Any other is an error.
const (
	allowed = 0
	denied  = 1
)

func checkLookup(pid int, service string) int32 {
	const byGlobalName, unlogged = 2, 0x40000000
	operation, name := []byte("mach-lookup\x00"), []byte(service+"\x00")
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(&operation[0])
	pin.Pin(&name[0])
	answer, _, _ := syscall6(sandboxCheckAddress, uintptr(pid),
		uintptr(unsafe.Pointer(&operation[0])), byGlobalName|unlogged, uintptr(unsafe.Pointer(&name[0])), 0, 0)
	return int32(answer)
}

// Inside reports whether this process is under some profile already.
func Inside() bool {
	answer, _, _ := syscall6(sandboxCheckAddress, uintptr(os.Getpid()), 0, 0, 0, 0, 0)
	return int32(answer) == 1
}

// on reports whether pid bears m. A process with no profile, or a lax one, may
// look anything up, so a name just like m must also be refused.
func (m Mark) on(pid int) bool {
	return pid > 1 && checkLookup(pid, string(m)) == allowed && checkLookup(pid, string(m)+"-not") == denied
}

// Kill ends every process that bears m, and returns when they have gone.
func (m Mark) Kill() error {
	return processes{
		list:   listProcesses,
		marked: func(pid int) (bool, bool) { return m.on(pid), !errors.Is(unix.Kill(pid, 0), unix.ESRCH) },
		kill:   func(pid int) { _ = unix.Kill(pid, unix.SIGKILL) },
	}.sweep(10 * time.Second)
}

// listProcesses puts the newest first, as the kernel does.
func listProcesses() (pids []int, err error) {
	const zombie = 5
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if p := &all[i].Proc; p.P_stat != zombie && p.P_pid > 1 {
			pids = append(pids, int(p.P_pid))
		}
	}
	return pids, os.NewSyscallError("listing processes", err)
}

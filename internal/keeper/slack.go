//go:build linux && (amd64 || arm64)

package keeper

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how late the kernel may end a sleep of the keeper's. Go's monitor
// thread sleeps 20 µs at a time while there is work, and each wake takes the CPU
// from a command. That thread starts before any init, so it must inherit this.
const timerSlack = time.Millisecond

// withTimerSlack has what fork starts inherit timerSlack, and returns the host's own.
// Only speed depends on it, so a host whose filter refuses the calls goes without.
func withTimerSlack(fork func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err == nil {
		setTimerSlack(timerSlack)
		defer setTimerSlack(time.Duration(own))
	}
	fork()
	return time.Duration(own)
}

// setTimerSlack acts on the calling thread, and what that goes on to start.
func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
}

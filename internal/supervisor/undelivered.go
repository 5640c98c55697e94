//go:build linux && (amd64 || arm64)

package supervisor

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// undelivered holds the results of calls that a signal interrupted after they
// took effect, which can happen unless the listener is steady. The restarted
// call gets that result, so that nothing happens twice.
type undelivered struct {
	mu       sync.Mutex
	byThread map[int32]*outcome
}

// outcome is an error so that commit can cut a handler short with it.
type outcome struct {
	registers
	copied string
	result
}

func (*outcome) Error() string { return "the call was already made" }

func (u *undelivered) keep(c *call, r result) bool {
	const restartWithin = 2 * time.Second
	if c.Listener.Steady { // the caller is dead
		return false
	}
	tid, o := c.tid, &outcome{c.registers, string(c.copied), r}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byThread == nil {
		u.byThread = map[int32]*outcome{}
	}
	u.drop(tid)
	u.byThread[tid] = o
	time.AfterFunc(restartWithin, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.byThread[tid] == o {
			u.drop(tid)
		}
	})
	return true
}

func (u *undelivered) drop(tid int32) {
	if o := u.byThread[tid]; o != nil && o.file != nil {
		o.file.close(false)
	}
	delete(u.byThread, tid)
}

func (u *undelivered) take(c *call) *outcome {
	if c.Listener.Steady {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	o := u.byThread[c.tid]
	if o == nil || o.registers != c.registers || o.copied != string(c.copied) {
		return nil
	}
	delete(u.byThread, c.tid)
	return o
}

// settle waits while the caller is awake. One that a signal has woken can still
// be sent an answer for a moment, which the kernel then drops without a word.
// Once it has left, sending fails and the result can be kept.
func (c *call) settle() {
	for !c.Listener.Steady && c.awake() && c.waiting() {
		_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
}

//go:build linux && (amd64 || arm64)

package keeper

import (
	"errors"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/proctag"
)

// family reaps the keeper's children, orphans included, and ends their trees.
type family struct {
	reaping sync.RWMutex // shared by those who need zombies to stay
	born    chan struct{}

	mu       sync.Mutex
	closed   bool
	children map[int]*child
	// unclaimed holds what was reaped during a fork, whose pid is not known yet.
	unclaimed map[int]syscall.WaitStatus
}

type child struct {
	pid    int
	exited chan syscall.WaitStatus
}

func (f *family) start() {
	f.born, f.children = make(chan struct{}, 1), map[int]*child{}
	go f.reap()
}

// adopt runs fork, which no one else may be doing, and tracks its child.
func (f *family) adopt(fork func() (int, error)) (*child, error) {
	f.mu.Lock()
	if f.closed {
		f.mu.Unlock()
		return nil, unix.ESHUTDOWN
	}
	f.unclaimed = map[int]syscall.WaitStatus{}
	f.mu.Unlock()
	pid, err := fork()

	f.mu.Lock()
	defer f.mu.Unlock()
	status, gone := f.unclaimed[pid]
	if f.unclaimed = nil; err != nil {
		return nil, err
	}
	c := &child{pid, make(chan syscall.WaitStatus, 1)}
	if gone {
		c.exited <- status
	} else {
		f.children[pid] = c
	}
	nudge(f.born)
	return c, nil
}

func (f *family) reap() {
	for {
		var info unix.Siginfo
		if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOWAIT|unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			<-f.born
			continue
		}
		f.reaping.Lock()
		f.reapOne()
		f.reaping.Unlock()
		runtime.Gosched() // so that the command's waiter runs now, on this thread
	}
}

func (f *family) reapOne() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	var status syscall.WaitStatus
	pid, _ := syscall.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil)
	switch c := f.children[pid]; {
	case pid <= 0 || status.Stopped():
	case c != nil:
		delete(f.children, pid)
		c.exited <- status
	case f.unclaimed != nil:
		f.unclaimed[pid] = status
	}
	return pid > 0
}

// signal sends sig to a child, or to the group that it leads, and reports
// whether the child was still there. Until it is reaped, its id is its own.
func (f *family) signal(c *child, sig syscall.Signal, group bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.children[c.pid] != c:
		return false
	case group:
		_ = unix.Kill(-c.pid, sig) // c.pid is a child's, so never 1
	default:
		_ = unix.Kill(c.pid, sig)
	}
	return true
}

// kill ends every process tagged from tags, and waits until they have gone.
func (f *family) kill(tags proctag.Range) error {
	// Every such process descends from a child.
	if err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT|unix.WNOHANG|unix.WALL, nil); errors.Is(err, unix.ECHILD) {
		return nil
	}
	f.reaping.RLock()
	err := tags.Kill()
	f.reaping.RUnlock()
	tags.Await(endWithin)
	f.reaping.Lock()
	defer f.reaping.Unlock()
	for f.reapOne() {
	}
	return err
}

// close refuses further children, and reports whether a fork is still under way.
func (f *family) close() (forking bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	return f.unclaimed != nil
}

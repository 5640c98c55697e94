//go:build linux && (amd64 || arm64)

// Package proctag finds and ends the processes of a command by a tag that they
// cannot shed: the hard value of RLIMIT_LOCKS. The kernel has ignored that
// limit since Linux 2.4, every child inherits it, and the seccomp filter
// refuses to change it.
package proctag

import (
	"errors"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Tag marks one command's processes.
type Tag uint64

// Range is the tags from Low to High, both included.
type Range struct{ Low, High Tag }

// Has reports whether t is in r.
func (r Range) Has(t Tag) bool { return r.Low <= t && t <= r.High }

// Only returns the range that holds t alone.
func (t Tag) Only() Range { return Range{t, t} }

// NewRange picks tags for one sandbox, at random so that sandboxes which share
// a process list do not share tags.
func NewRange() (Range, error) {
	const size, top = 1 << 32, 1 << 63
	if limit, err := Of(0); err != nil || limit < top {
		return Range{}, errors.New("the hard limit on file locks (ulimit -Hx) is not unlimited")
	}
	low := (1 + rand.N[Tag](top/size-2)) * size
	return Range{low, low + size - 1}, nil
}

// Of returns the tag of a process or thread.
func Of(pid int) (Tag, error) {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit)
	return Tag(limit.Max), err
}

// Bequeath tags this process, and so its next children. Tags only go down.
func Bequeath(t Tag) error {
	return unix.Prlimit(0, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(t), Max: uint64(t)}, nil)
}

// Holds reports whether pid is tagged from r.
func (r Range) Holds(pid int) bool {
	t, err := Of(pid)
	return err == nil && pid > 0 && r.Has(t)
}

// Members lists the processes tagged from r, other than this one.
func (r Range) Members() ([]int, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(0)
	var pids []int
	self := os.Getpid()
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if pid, _ := strconv.Atoi(name); pid != self && r.Holds(pid) {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// Kill ends every process tagged from r, other than this one, and returns once
// a whole pass finds none that is new. The caller must not reap meanwhile: a
// process that forks and exits then still shows as a new zombie.
func (r Range) Kill() error {
	// A tree that keeps forking runs ahead of any listing, so the ids just
	// after each find are tried at once.
	const lookAhead = 16
	// Otherwise a script could see one step die, and go on to the next.
	r.signalAll(unix.SIGSTOP)
	seen := map[int]bool{os.Getpid(): true}
	for before := 0; before != len(seen); {
		before = len(seen)
		pids, err := r.Members()
		if err != nil {
			return err
		}
		for _, first := range pids {
			for pid, last := first, first; pid <= last; pid++ {
				if seen[pid] || !r.Holds(pid) {
					continue
				}
				seen[pid], last = true, pid+lookAhead
				if err := r.signal(pid, unix.SIGKILL); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Resume continues the processes tagged from r that are stopped.
func (r Range) Resume() { r.signalAll(unix.SIGCONT) }

func (r Range) signalAll(sig unix.Signal) {
	pids, _ := r.Members()
	for _, pid := range pids {
		_ = r.signal(pid, sig)
	}
}

func (r Range) signal(pid int, sig unix.Signal) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil // gone, or a thread
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	if !r.Holds(pid) { // the id changed hands before the descriptor pinned it
		return nil
	}
	if err := unix.PidfdSendSignal(fd, sig, nil, 0); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}

// Await returns when no process tagged from r runs any longer, or after about
// the given time. Zombies have ended.
func (r Range) Await(milliseconds int) {
	deadline := time.Now().Add(time.Duration(milliseconds) * time.Millisecond)
	left := func() int { return int(max(time.Until(deadline).Milliseconds(), 0)) }
	pids, _ := r.Members()
	for _, pid := range pids {
		fd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			continue
		}
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, left())
		for errors.Is(err, unix.EINTR) {
			n, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, left())
		}
		_ = unix.Close(fd)
		if n == 0 {
			return
		}
	}
}

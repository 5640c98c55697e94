//go:build linux && (amd64 || arm64)

package keeper

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cordon/cordon/internal/proctag"
)

// spawner is the one thread that is confined as commands are. They inherit all
// of it by fork, so a launch has nothing left to set up.
//
// That thread cannot be preempted while a child has yet to exec, and a command
// can make that last by stopping the child. A collection would then halt the
// whole keeper, which must still notice the host's death. So the collector is
// off, and runs only between forks. Preemption by signal is off too, since
// this thread's signals may have to wait for the supervisor.
type spawner struct {
	jobs chan func()
	done chan struct{}

	forking  sync.Mutex
	tag      proctag.Tag   // the last one given
	pending  atomic.Uint64 // that tag, until its fork is over
	launched chan struct{}
	events   atomic.Uint32
	collect  chan struct{}

	masking sync.Mutex
	umask   int
}

func (s *spawner) start(tags proctag.Range, slack time.Duration) {
	s.jobs, s.done, s.collect = make(chan func(), 1), make(chan struct{}, 1), make(chan struct{}, 1)
	s.tag, s.launched = tags.High, make(chan struct{}, 1)
	go s.keepRunning()
	go func() {
		runtime.LockOSThread()
		setTimerSlack(slack)
		for job := range s.jobs {
			job()
			s.done <- struct{}{}
		}
	}()
	go func() {
		for range s.collect {
			s.forking.Lock()
			runtime.GC()
			s.forking.Unlock()
		}
	}()
}

func (s *spawner) do(job func()) {
	s.jobs <- job
	<-s.done
}

// fork runs job on the confined thread, where what it starts gets a new tag and
// this umask. born is told the tag first.
func (s *spawner) fork(umask int, born func(proctag.Tag), job func()) error {
	s.forking.Lock()
	defer s.forking.Unlock()
	s.tag--
	if err := proctag.Bequeath(s.tag); err != nil { // the confined thread may not
		return err
	}
	born(s.tag)
	s.pending.Store(uint64(s.tag))
	defer s.pending.Store(0)
	nudge(s.launched)
	s.withUmask(umask, func() { s.do(job) })
	return nil
}

func (s *spawner) unborn() proctag.Tag { return proctag.Tag(s.pending.Load()) }

// keepRunning resumes a child that a command stopped before its exec, since no
// other command can start until then. It rests while nothing is launched.
func (s *spawner) keepRunning() {
	const interval = 250 * time.Millisecond
	for range s.launched {
		for stuck := s.unborn(); ; {
			time.Sleep(interval)
			tag := s.unborn()
			if tag == 0 {
				break
			} else if tag == stuck {
				tag.Only().Resume()
			}
			stuck = tag
		}
	}
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// withUmask runs f under a umask. All threads share that, and the working
// directory, which f may change.
func (s *spawner) withUmask(mask int, f func()) {
	s.masking.Lock()
	defer s.masking.Unlock()
	if mask != s.umask {
		syscall.Umask(mask)
		s.umask = mask
	}
	f()
}

// noteGarbage counts a small piece of work, and noteLaunch a large one.
func (s *spawner) noteGarbage() { s.note(1) }
func (s *spawner) noteLaunch()  { s.note(32) }

func (s *spawner) note(weight uint32) {
	const period = 4096 // a few megabytes
	if s.events.Add(weight)%period < weight {
		nudge(s.collect)
	}
}

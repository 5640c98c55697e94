package seatbelt

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Tree is a command and everything that it starts.
type Tree struct {
	mark  Mark
	queue int
}

// Follow watches the process that is about to become a command. It fails if
// the tree could not be found again later.
func Follow(pid int, command Mark) (*Tree, error) {
	if !command.on(pid) || command.on(os.Getpid()) {
		return nil, errors.New("the kernel does not tell the command's processes from others")
	}
	queue, err := unix.Kqueue() // no child inherits one
	if err != nil {
		return nil, os.NewSyscallError("kqueue", err)
	}
	exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT | unix.NOTE_EXITSTATUS}
	if _, err := unix.Kevent(queue, []unix.Kevent_t{exit}, nil, nil); err != nil {
		_ = unix.Close(queue)
		return nil, os.NewSyscallError("kevent", err)
	}
	return &Tree{command, queue}, nil
}

// Wait waits for the command itself, and reports whether it was killed.
func (t *Tree) Wait(bool) (killed bool) {
	defer unix.Close(t.queue)
	for events := make([]unix.Kevent_t, 1); ; {
		if _, err := unix.Kevent(t.queue, nil, events, nil); !errors.Is(err, unix.EINTR) {
			return err != nil || syscall.WaitStatus(events[0].Data).Signal() == syscall.SIGKILL
		}
	}
}

// Kill ends the whole tree.
func (t *Tree) Kill() { _ = t.mark.Kill() }

// Release has nothing to free.
func (t *Tree) Release() {}

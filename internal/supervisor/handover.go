//go:build linux && (amd64 || arm64)

package supervisor

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// handover is a descriptor that was opened for the caller. The caller may have
// no room for it, and must then find the files as they were.
type handover struct {
	fd       int
	flags    int  // those of the open call
	truncate bool // once the caller has it
	fifo     bool
	// made is the name in dir of a file that was made exclusively, as a lock is.
	made string
	dir  int
}

// mayLinger reports whether our copy can do no harm once the caller has resumed.
// One for writing keeps a program busy, and one of a FIFO takes a writer's message.
func (h *handover) mayLinger() bool { return h.flags&unix.O_ACCMODE == unix.O_RDONLY && !h.fifo }

// close lets go of our copy.
func (h *handover) close(delivered bool) {
	_ = unix.Close(h.fd)
	if h.made == "" {
		return
	}
	if !delivered {
		_ = unix.Unlinkat(h.dir, h.made, 0)
	}
	_ = unix.Close(h.dir)
}

// install gives the caller a copy of a descriptor, and returns its number. With
// andAnswer, that number also ends the call.
func (c *call) install(file *handover, andAnswer bool) (int, error) {
	request := struct { // struct seccomp_notif_addfd
		id                          uint64
		flags, source, _, openFlags uint32
	}{id: c.id, source: uint32(file.fd), openFlags: uint32(file.flags & unix.O_CLOEXEC)}
	if andAnswer {
		request.flags = unix.SECCOMP_ADDFD_FLAG_SEND
	}
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

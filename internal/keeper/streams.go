//go:build linux && (amd64 || arm64)

package keeper

import (
	"io"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/internal/termrelay"
	"github.com/cordon/cordon/internal/wire"
)

// streams are a command's descriptors. One from outside leads past the
// sandbox's mounts, so it must not allow more than the host meant by it.
type streams struct {
	files    []uintptr // by slot
	keyboard bool      // the Keyboard slot holds a relayed terminal

	untilStart []int
	untilEnd   []func()

	mu     sync.Mutex
	relays []*termrelay.Relay
}

// given is a descriptor that came with a request.
type given struct {
	slot, fd, flags int
	stat            unix.Stat_t
}

func (g given) mode() int { return g.flags & unix.O_ACCMODE }

func (c *command) openStreams(fds []int) (*streams, *wire.Reply) {
	const closed = ^uintptr(0)
	null := uintptr(c.null)
	s := &streams{files: []uintptr{null, null, null}, untilStart: slices.Clone(fds)}
	fail := func(slot int, err error) (*streams, *wire.Reply) {
		s.started()
		s.close()
		return nil, refusal("pass", "descriptor "+strconv.Itoa(slot), err)
	}
	for c.view != nil && len(s.files) <= c.view.LastDescriptor() {
		s.files = append(s.files, closed) // before the exec, for a kernel without Landlock
	}
	terminals := map[uint32][]given{}
	for i, fd := range fds {
		g := given{slot: c.Slots[i], fd: fd}
		if g.slot >= wire.MaxDescriptors {
			return fail(g.slot, unix.EBADF)
		}
		for len(s.files) <= g.slot {
			s.files = append(s.files, closed)
		}
		g.flags, _ = unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err := unix.Fstat(fd, &g.stat); err != nil {
			return fail(g.slot, err)
		}
		if device, ok := terminalOf(g); ok {
			terminals[device] = append(terminals[device], g)
			continue
		}
		inside, err := c.admit(s, g)
		if err != nil {
			return fail(g.slot, err)
		}
		s.files[g.slot] = uintptr(inside)
	}
	for _, group := range terminals {
		if err := c.relay(s, group); err != nil {
			return fail(group[0].slot, err)
		}
	}
	return s, nil
}

// terminalOf identifies the terminal that g is on. A master is the host's to give.
func terminalOf(g given) (device uint32, ok bool) {
	const memoryDevices = 1 // such as /dev/null
	if g.stat.Mode&unix.S_IFMT != unix.S_IFCHR || unix.Major(g.stat.Rdev) == memoryDevices {
		return 0, false
	}
	device, err := unix.IoctlGetUint32(g.fd, unix.TIOCGDEV)
	_, notMaster := unix.IoctlGetUint32(g.fd, unix.TIOCGPTN)
	return device, err == nil && notMaster != nil
}

// admit returns the descriptor that the command gets for g.
func (c *command) admit(s *streams, g given) (int, error) {
	switch format := g.stat.Mode & unix.S_IFMT; {
	case format == unix.S_IFDIR:
		return -1, unix.EISDIR
	case g.flags&unix.O_PATH != 0:
		return -1, unix.EBADF
	case format == unix.S_IFCHR && g.stat.Rdev == unix.Mkdev(1, 3):
		return c.null, nil
	case format == unix.S_IFREG && g.mode() != unix.O_RDONLY:
		if c.supervisor != nil {
			s.keep(g.fd, c.supervisor.Lend(g.fd, &g.stat))
		}
	case c.view == nil: // the supervisor checks whatever is done through it
	case format == unix.S_IFREG && g.stat.Nlink > 0:
		return s.readOnlyFile(g)
	case format == unix.S_IFCHR || format == unix.S_IFBLK:
		if fd, ok := s.reopen(g); ok {
			return fd, nil
		} else if g.mode() == unix.O_RDONLY { // through /proc, it could be opened for writing
			return -1, unix.EPERM
		}
	}
	return g.fd, nil
}

// reopen opens the same file through the sandbox's mounts, if they show it.
func (s *streams) reopen(g given) (int, bool) {
	path, _ := os.Readlink(procfs.Descriptor(g.fd))
	handle, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, false
	}
	defer unix.Close(handle)
	var stat unix.Stat_t
	if unix.Fstat(handle, &stat) != nil || stat.Dev != g.stat.Dev || stat.Ino != g.stat.Ino {
		return -1, false
	}
	fd, err := unix.Open(procfs.Descriptor(handle), g.flags&(unix.O_ACCMODE|unix.O_NONBLOCK)|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err == nil {
		s.untilStart = append(s.untilStart, fd)
	}
	return fd, err == nil
}

// readOnlyFile reopens a file, or else feeds it through a pipe.
func (s *streams) readOnlyFile(g given) (int, error) {
	if fd, ok := s.reopen(g); ok {
		share := func(from, to int) {
			if offset, err := unix.Seek(from, 0, io.SeekCurrent); err == nil {
				_, _ = unix.Seek(to, offset, io.SeekStart)
			}
		}
		share(g.fd, fd)
		s.keep(g.fd, func() {})
		s.keep(fd, func() { share(fd, g.fd) })
		return fd, nil
	}
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return -1, err
	}
	s.untilStart = append(s.untilStart, pipe[0])
	s.release(g.fd)
	go func() {
		from, to := os.NewFile(uintptr(g.fd), "file"), os.NewFile(uintptr(pipe[1]), "pipe")
		_, _ = io.Copy(to, from)
		_, _ = from.Close(), to.Close()
	}()
	return pipe[0], nil
}

// relay puts a private terminal in the slots of one of the host's.
func (c *command) relay(s *streams, group []given) error {
	input, output, shared := -1, group[0].fd, true
	for _, g := range group {
		if g.slot == c.Keyboard && g.mode() != unix.O_WRONLY {
			input = g.fd
		}
		if g.mode() != unix.O_RDONLY {
			output = g.fd
		}
		shared = shared && g.slot != 1 // else the command is one of a pipeline
	}
	r, err := termrelay.Open(input, output, shared)
	if err != nil {
		return err
	}
	if c.supervisor != nil {
		c.supervisor.OwnTerminal(r.Master)
	}
	for _, g := range group {
		s.files[g.slot] = uintptr(r.Slave)
		s.keep(g.fd, func() {})
	}
	s.relays, s.keyboard = append(s.relays, r), s.keyboard || input >= 0
	c.terminals.Store(r, nil)
	s.untilEnd = append(s.untilEnd, func() { r.Close(c.killed.Done()); c.terminals.Delete(r) })
	return nil
}

// keep holds fd open until the command ends, and runs last before closing it.
func (s *streams) keep(fd int, last func()) {
	s.release(fd)
	s.untilEnd = append(s.untilEnd, func() { last(); wire.Close(fd) })
}

func (s *streams) release(fd int) {
	s.untilStart = slices.DeleteFunc(s.untilStart, func(held int) bool { return held == fd })
}

// started closes our copies, so that a pipe ends when the command closes it.
func (s *streams) started() { wire.Close(s.untilStart...) }

func (s *streams) resize() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.relays {
		r.Resize()
	}
}

func (s *streams) close() {
	s.mu.Lock()
	s.relays = nil
	s.mu.Unlock()
	for _, last := range slices.Backward(s.untilEnd) {
		last()
	}
}

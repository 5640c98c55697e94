//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// sockets is what the supervisor knows of the commands' sockets.
//
// To bind or connect a socket, it needs a descriptor of its own. It borrows one
// where it may use pidfd_getfd, which containers refuse. There it makes each
// socket itself, and keeps a copy until that connects, listens or is closed.
type sockets struct {
	canBorrow, fromThreads bool // the second is so from Linux 6.9

	placing sync.Mutex // no port is bound between the check of a listen and the call

	mu        sync.Mutex
	copies    map[uint64]int // by inode
	sweepAt   int
	listeners map[uint16][]uint64 // the inodes of TCP listeners, by port
	abstract  map[abstractName]uint64
}

const fewCopies = 32

func (s *sockets) init() {
	s.copies, s.listeners, s.abstract = map[uint64]int{}, map[uint16][]uint64{}, map[abstractName]uint64{}
	s.sweepAt = fewCopies
	if fd, err := takeDescriptor(os.Getpid(), 0, 0); err == nil {
		s.canBorrow = unix.Close(fd) == nil
	}
	if fd, err := unix.PidfdOpen(os.Getpid(), unix.PIDFD_THREAD); err == nil {
		s.fromThreads = unix.Close(fd) == nil
	}
}

// canBorrow reports whether take will work, which needs a thread that still runs.
func (c *call) canBorrow() bool {
	if !c.sockets.canBorrow || c.sockets.fromThreads {
		return c.sockets.canBorrow
	}
	pid, err := c.pid()
	if err == nil && pid != int(c.tid) {
		_, err = os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
	}
	return err == nil
}

func takeDescriptor(id, flags, fd int) (int, error) {
	process, err := unix.PidfdOpen(id, flags)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, fd, 0)
}

// take copies a descriptor of the calling thread or, before Linux 6.9, of its
// main thread.
func (c *call) take(fd int) (int, error) {
	if c.sockets.fromThreads {
		return takeDescriptor(int(c.tid), unix.PIDFD_THREAD, fd)
	}
	pid, err := c.pid()
	if err != nil {
		return -1, err
	}
	return takeDescriptor(pid, 0, fd)
}

// borrow returns the caller's socket. One of which no copy is kept any longer
// gives EISCONN.
func (c *call) borrow(fd int) (s socket, err error) {
	var stat unix.Stat_t
	if s.borrowed = c.canBorrow(); s.borrowed {
		s.fd, err = c.hold(c.take(fd))
	} else if s.fd, err = c.descriptor(fd); err == nil {
		_ = unix.Fstat(s.fd, &stat)
		s.fd, err = c.hold(c.sockets.copyOf(&stat))
	}
	if err != nil {
		return s, err
	}
	var domainErr, kindErr error
	s.domain, domainErr = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_DOMAIN)
	s.kind, kindErr = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TYPE)
	err = errors.Join(domainErr, kindErr, unix.Fstat(s.fd, &stat))
	s.inode = stat.Ino
	return s, err
}

// giveSocket hands over a new socket, and keeps a copy if it cannot be borrowed.
func (c *call) giveSocket(fd, kind int) (result, error) {
	installed, err := c.install(&handover{fd: fd, flags: kind}, false)
	if err == nil && !c.canBorrow() {
		err = c.keepCopy(fd)
	}
	return result{value: int64(installed)}, err
}

func (s *Supervisor) keepCopy(fd int) error {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	kept, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.sockets.mu.Lock()
	s.sockets.copies[stat.Ino] = kept
	many := len(s.sockets.copies) > s.sockets.sweepAt
	s.sockets.mu.Unlock()
	if many {
		s.ReleaseClosed()
	}
	return nil
}

func (s *sockets) copyOf(stat *unix.Stat_t) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept, ok := s.copies[stat.Ino]
	switch {
	case stat.Mode&unix.S_IFMT != unix.S_IFSOCK:
		return -1, unix.ENOTSOCK
	case !ok:
		return -1, unix.EISCONN
	}
	return unix.FcntlInt(uintptr(kept), unix.F_DUPFD_CLOEXEC, 0)
}

// release drops our copy, so that the socket ends when the command closes it.
func (s *sockets) release(of socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept, ok := s.copies[of.inode]; ok {
		_ = unix.Close(kept)
		delete(s.copies, of.inode)
	}
}

// releaseOnceConnected keeps our copy while a connection is under way, and if it
// fails: the command may call connect again to learn why.
func (s *sockets) releaseOnceConnected(of socket) {
	fd, err := unix.FcntlInt(uintptr(of.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), "socket")
	go func() {
		defer file.Close()
		conn, _ := file.SyscallConn()
		_ = conn.Write(func(uintptr) bool {
			settled, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 0)
			return settled > 0
		})
		if _, err := unix.Getpeername(fd); err == nil {
			s.release(of)
		}
	}()
}

// ReleaseClosed drops the copies of sockets that no command has any longer, and
// reports whether there were any. Until then, a copy keeps its address in use.
func (s *Supervisor) ReleaseClosed() bool {
	s.sockets.mu.Lock()
	defer s.sockets.mu.Unlock()
	before := len(s.sockets.copies)
	if before == 0 {
		return false
	}
	pids, err := s.Tags.Members()
	if err != nil {
		return false
	}
	open := map[string]bool{}
	for _, pid := range pids {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		if len(links) == 0 { // its main thread has ended
			links, _ = filepath.Glob(fmt.Sprintf("/proc/%d/task/*/fd/*", pid))
		}
		for _, link := range links {
			target, _ := os.Readlink(link)
			open[target] = true
		}
	}
	maps.DeleteFunc(s.sockets.copies, func(inode uint64, fd int) bool {
		return !open[fmt.Sprintf("socket:[%d]", inode)] && unix.Close(fd) == nil
	})
	s.sockets.sweepAt = 2*len(s.sockets.copies) + fewCopies
	return len(s.sockets.copies) < before
}

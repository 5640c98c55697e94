//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// sockets is what the supervisor knows of the commands' sockets.
//
// To bind or connect a socket, it needs a descriptor of its own. It borrows one
// where it may use pidfd_getfd, which containers refuse. There it makes each
// socket itself, and keeps a copy until that connects, listens or is closed.
type sockets struct {
	canBorrow bool

	mu        sync.Mutex
	copies    map[uint64]socketCopy // by inode
	sweepAt   int
	listeners map[uint16][]uint64 // the inodes of TCP listeners, by port
	abstract  map[abstractName]uint64
}

type socketCopy struct{ fd, maker int }

func (s *sockets) init() {
	s.copies, s.listeners, s.abstract = map[uint64]socketCopy{}, map[uint16][]uint64{}, map[abstractName]uint64{}
	if fd, err := takeDescriptor(os.Getpid(), 0); err == nil {
		s.canBorrow = unix.Close(fd) == nil
	}
}

func takeDescriptor(pid, fd int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, fd, 0)
}

// borrow returns the caller's socket. One of which no copy is kept any longer
// gives EISCONN.
func (c *call) borrow(fd int) (s socket, err error) {
	var stat unix.Stat_t
	if c.sockets.canBorrow {
		var pid int
		if pid, err = c.pid(); err == nil {
			s.fd, err = c.hold(takeDescriptor(pid, fd))
		}
	} else if err = unix.Stat(c.descriptorLink(fd), &stat); err != nil {
		err = unix.EBADF
	} else {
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

func (c *call) makeSocket(domain, kind, protocol int) (result, error) {
	pid, err := c.pid()
	if err == nil {
		err = c.commit()
	}
	if err != nil {
		return done(err)
	}
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return done(err)
	}
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	installed, err := c.install(&handover{fd, kind}, false)
	if err != nil {
		_ = unix.Close(fd)
		return done(err)
	}
	c.sockets.keep(stat.Ino, socketCopy{fd, pid})
	return result{value: int64(installed)}, nil
}

func (s *sockets) keep(inode uint64, kept socketCopy) {
	s.mu.Lock()
	s.copies[inode] = kept
	full := len(s.copies) > s.sweepAt
	s.mu.Unlock()
	if full {
		s.releaseClosed()
	}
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
	return unix.FcntlInt(uintptr(kept.fd), unix.F_DUPFD_CLOEXEC, 0)
}

// release drops our copy, so that the socket ends when the command closes it.
func (s *sockets) release(of socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept, ok := s.copies[of.inode]; ok {
		_ = unix.Close(kept.fd)
		delete(s.copies, of.inode)
	}
}

// releaseClosed drops the copies of sockets that their makers have closed, and
// reports whether there were any.
func (s *sockets) releaseClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	open, before := map[int][]string{}, len(s.copies)
	maps.DeleteFunc(s.copies, func(inode uint64, kept socketCopy) bool {
		if open[kept.maker] == nil {
			links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", kept.maker))
			for i, link := range links {
				links[i], _ = os.Readlink(link)
			}
			open[kept.maker] = links
		}
		return !slices.Contains(open[kept.maker], fmt.Sprintf("socket:[%d]", inode)) && unix.Close(kept.fd) == nil
	})
	s.sweepAt = 2*len(s.copies) + 32
	return len(s.copies) < before
}

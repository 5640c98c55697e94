//go:build linux && (amd64 || arm64)

package supervisor

import (
	"sync"

	"golang.org/x/sys/unix"
)

// streams are the files that the host gave to running commands to write.
type streams struct {
	mu    sync.Mutex
	files map[int]fileID
}

// Lend lets commands reopen fd as /dev/stdout, wherever its file lies, until
// the returned function is called.
func (s *Supervisor) Lend(fd int, stat *unix.Stat_t) (recall func()) {
	s.streams.mu.Lock()
	defer s.streams.mu.Unlock()
	if s.streams.files == nil {
		s.streams.files = map[int]fileID{}
	}
	s.streams.files[fd] = idOf(stat)
	return func() {
		s.streams.mu.Lock()
		defer s.streams.mu.Unlock()
		delete(s.streams.files, fd)
	}
}

// copyOf returns a new descriptor for a lent file.
func (s *streams) copyOf(stat *unix.Stat_t) (int, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for fd, id := range s.files {
		if id == idOf(stat) {
			dup, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
			return dup, err == nil
		}
	}
	return -1, false
}

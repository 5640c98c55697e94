//go:build linux && (amd64 || arm64)

package keeper

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/internal/stub"
)

// spare is the last connection that the host has finished with. A new one
// would cost a tenth of a launch.
type spare struct {
	mu     sync.Mutex
	conn   *os.File
	closed bool
}

// Dial returns a connection on which the host can launch a command.
func (h *Handle) Dial() (*os.File, error) {
	if conn := h.spare.swap(nil); conn != nil {
		return conn, nil
	}
	fd, err := stub.Connect(procfs.Descriptor(h.Socket))
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "keeper"), nil
}

// Reuse takes back a connection whose command has ended.
func (h *Handle) Reuse(conn *os.File) { _ = h.spare.swap(conn).Close() }

// swap keeps conn, and returns the connection that is no longer kept.
func (s *spare) swap(conn *os.File) *os.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.conn, conn = conn, s.conn
	}
	return conn
}

func (s *spare) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, s.closed = s.conn.Close(), true
}

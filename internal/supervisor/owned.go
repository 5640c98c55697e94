//go:build linux && (amd64 || arm64)

package supervisor

import (
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
)

type fileID struct{ device, inode uint64 }

func idOf(stat *unix.Stat_t) fileID { return fileID{stat.Dev, stat.Ino} }

// ownedFiles are the socket files, terminals and shared memory that the
// sandbox made where the host has some too. Each is held open, so that its
// inode number cannot pass to one of the host's.
type ownedFiles struct {
	mu   sync.Mutex
	held map[fileID]int
}

func (o *ownedFiles) add(dir int, name string) {
	fd, err := openPath(dir, name, unix.O_NOFOLLOW)
	if err == nil {
		o.adopt(fd)
	}
}

func (o *ownedFiles) adopt(fd int) {
	o.prune()
	o.mu.Lock()
	defer o.mu.Unlock()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || o.held[idOf(&stat)] != 0 {
		_ = unix.Close(fd)
		return
	}
	if o.held == nil {
		o.held = map[fileID]int{}
	}
	o.held[idOf(&stat)] = fd
}

func (o *ownedFiles) has(stat *unix.Stat_t) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	fd, ok := o.held[idOf(stat)]
	return ok && linked(fd) // a terminal's number is reused even while its node is held
}

// prune lets go of what has been removed.
func (o *ownedFiles) prune() {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.held, func(_ fileID, fd int) bool { return !linked(fd) && unix.Close(fd) == nil })
}

func linked(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Nlink > 0
}

// OwnTerminal lets commands open the terminal that belongs to master.
func (s *Supervisor) OwnTerminal(master int) {
	if n, err := unix.IoctlGetUint32(master, unix.TIOCGPTN); err == nil && !s.Plan.Namespaces {
		s.owned.add(unix.AT_FDCWD, plan.Terminals+"/"+strconv.Itoa(int(n)))
	}
}

// RemoveSharedMemory removes what commands left in the host's /dev/shm.
func (s *Supervisor) RemoveSharedMemory() {
	s.owned.mu.Lock()
	defer s.owned.mu.Unlock()
	if len(s.owned.held) == 0 || s.Plan.Namespaces {
		return
	}
	entries, _ := os.ReadDir(plan.SharedMemory)
	for _, entry := range entries {
		path := filepath.Join(plan.SharedMemory, entry.Name())
		if stat := new(unix.Stat_t); unix.Lstat(path, stat) == nil && s.owned.held[idOf(stat)] != 0 {
			_ = os.RemoveAll(path)
		}
	}
}

//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/procfs"
)

// procFiles are the last caller's, kept because the next call is most often
// from the same thread. They go stale with it, even if its id is used again.
type procFiles struct {
	tid         int32 // 0 for none
	dir, status int
}

func (p *procFiles) close() {
	if p.tid != 0 {
		_, _, p.tid = unix.Close(p.dir), unix.Close(p.status), 0
	}
}

// inProc runs op on the caller's /proc directory.
func (c *call) inProc(op func(*procFiles) error) error {
	if c.proc.tid == c.tid && op(&c.proc) == nil {
		return nil
	}
	c.proc.close()
	dir, err := unix.Open("/proc/"+strconv.Itoa(int(c.tid)), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	c.proc = procFiles{tid: c.tid, dir: dir, status: -1}
	return op(&c.proc)
}

// descriptorLink names a descriptor, or the directory for AT_FDCWD, within /proc.
func descriptorLink(fd int) string {
	if fd == unix.AT_FDCWD {
		return "cwd"
	}
	return "fd/" + strconv.Itoa(fd)
}

// descriptor opens what the caller's descriptor refers to, as a path.
func (c *call) descriptor(fd int) (own int, err error) {
	err = c.inProc(func(p *procFiles) (err error) {
		own, err = c.hold(unix.Openat(p.dir, descriptorLink(fd), unix.O_PATH|unix.O_CLOEXEC, 0))
		return err
	})
	if errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	return own, err
}

// statusText returns a field of the caller's /proc status.
func (c *call) statusText(name string) (string, error) {
	if len(c.status) == 0 {
		if err := c.inProc(c.readStatus); err != nil {
			return "", err
		}
	}
	return procfs.StatusField(c.status, name), nil
}

func (c *call) statusField(name string, base int) (uint64, error) {
	text, err := c.statusText(name)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(text, base, 64)
}

// awake reports whether the caller is on a CPU, or waits for one, just now.
func (c *call) awake() bool {
	c.status = c.status[:0]
	state, _ := c.statusText("State")
	return strings.HasPrefix(state, "R")
}

func (c *call) readStatus(p *procFiles) (err error) {
	if p.status < 0 {
		if p.status, err = unix.Openat(p.dir, "status", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
			return err
		}
	}
	n, err := unix.Pread(p.status, c.buf[:], 0)
	c.status = append(c.status, c.buf[:max(n, 0)]...)
	return err
}

// pid returns the id of the caller's process.
func (c *call) pid() (int, error) {
	id, err := c.statusField("Tgid", 10)
	return int(id), err
}

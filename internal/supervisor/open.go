//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/policy"
)

const (
	exclusive = unix.O_CREAT | unix.O_EXCL
	unnamed   = unix.O_TMPFILE &^ unix.O_DIRECTORY
	// Our copy must not reach a command that starts meanwhile, nor become the
	// keeper's terminal.
	ownFlags = unix.O_CLOEXEC | unix.O_NOCTTY
)

func (c *call) open(arg at, flags int, mode uint32) (result, error) {
	path, err := c.text(arg.address)
	if err != nil {
		return done(err)
	}
	if need(flags) == policy.Read && flags&unix.O_CREAT == 0 && c.plainlyReadable(arg.dir, path) {
		return proceed, nil
	}
	how := follow
	if flags&unix.O_NOFOLLOW != 0 || flags&exclusive == exclusive {
		how = noFollow
	}
	for range maxLinks {
		n, err := c.walk(arg.dir, path, how)
		if err != nil {
			return done(err)
		}
		if n.exists() || flags&unix.O_CREAT == 0 {
			return c.openExisting(n, flags, mode)
		}
		if err := c.requireName(n, false); err != nil {
			return done(err)
		}
		r, err := c.openNew(n.dir, n.name, flags, unix.O_EXCL, mode)
		if err == nil {
			c.claim(n)
		}
		if err == nil && flags&unix.O_EXCL != 0 {
			if dir, err := unix.FcntlInt(uintptr(n.dir), unix.F_DUPFD_CLOEXEC, 0); err == nil {
				r.file.made, r.file.dir = n.name, dir
			}
		}
		if !errors.Is(err, unix.EEXIST) || flags&unix.O_EXCL != 0 {
			return r, err
		}
	}
	return done(unix.EAGAIN) // it kept appearing and vanishing
}

func need(flags int) policy.Access {
	if flags&(unix.O_ACCMODE|unix.O_TRUNC) != unix.O_RDONLY {
		return policy.Write
	}
	return policy.Read
}

func (c *call) openNew(dir int, name string, flags, extra int, mode uint32) (r result, err error) {
	err = c.create(func() error {
		fd, err := c.openFile(dir, name, flags|extra|ownFlags, mode)
		r.file = &handover{fd: fd, flags: flags}
		return err
	})
	return r, err
}

func (c *call) openExisting(n *node, flags int, mode uint32) (result, error) {
	switch {
	case flags&exclusive == exclusive:
		return done(unix.EEXIST)
	case n.is(unix.S_IFLNK) && flags&unix.O_DIRECTORY == 0:
		return done(unix.ELOOP)
	case n.is(unix.S_IFDIR) && flags&unix.O_CREAT != 0:
		return done(unix.EISDIR)
	case n.exists() && !n.is(unix.S_IFDIR) && flags&unix.O_DIRECTORY != 0:
		return done(unix.ENOTDIR)
	}
	if n.dir < 0 && flags&unix.O_ACCMODE == unix.O_WRONLY && c.access(n) < policy.Write {
		if fd, ok := c.streams.copyOf(&n.stat); ok {
			return result{file: &handover{fd: fd, flags: flags}}, nil
		}
	}
	// With namespaces, /proc is the sandbox's own and its mount decides.
	ownProc := c.Plan.Namespaces && pathtree.Within(n.path, "/proc") && c.access(n) != policy.Deny
	if !ownProc || !n.exists() {
		if err := c.require(n, need(flags)); err != nil {
			return done(err)
		}
	}
	if c.wallDecides(n, flags) {
		return proceed, nil
	}
	if flags&unnamed != 0 {
		return c.openNew(n.fd, ".", flags, 0, mode)
	}
	file, dropped := &handover{flags: flags, fifo: n.is(unix.S_IFIFO)}, unix.O_CREAT|unix.O_NOFOLLOW
	if file.truncate = flags&unix.O_TRUNC != 0 && flags&unix.O_ACCMODE != unix.O_RDONLY && n.is(unix.S_IFREG); file.truncate {
		dropped |= unix.O_TRUNC
	}
	var err error
	file.fd, err = c.reopen(n, flags&^dropped|ownFlags)
	return result{file: file}, err
}

// reopen opens the very file that was checked.
func (c *call) reopen(n *node, flags int) (fd int, err error) {
	var fs unix.Statfs_t
	if err := unix.Fstatfs(n.fd, &fs); err != nil {
		return -1, err
	}
	// The kernel would show the keeper more of a process than it shows the caller.
	if pid := processOf(n.path); fs.Type == unix.PROC_SUPER_MAGIC && (!pathtree.Within(n.path, "/proc") || pid != 0 && !c.inside(pid)) {
		return -1, unix.EACCES
	}
	if n.is(unix.S_IFCHR) || n.is(unix.S_IFBLK) {
		if !plan.IsDevice(n.path) || c.access(n) < policy.Write {
			return -1, c.refuse(policy.Write, n.path)
		}
	}
	if err := c.commit(); err != nil {
		return -1, err
	}
	const controllingTerminal, terminalMaker = 5 << 8, 5<<8 | 2
	switch {
	case n.is(unix.S_IFIFO) && flags&unix.O_NONBLOCK == 0 && filepath.IsAbs(n.path):
		return c.openFIFO(n, flags)
	case n.is(unix.S_IFCHR) && n.stat.Rdev == controllingTerminal:
		return c.openOwnTerminal(flags)
	case n.is(unix.S_IFREG):
		return c.openFile(c.ownFD, strconv.Itoa(n.fd), flags, 0)
	}
	fd, err = unix.Openat(c.ownFD, strconv.Itoa(n.fd), flags, 0)
	if err == nil && n.is(unix.S_IFCHR) && n.stat.Rdev == terminalMaker {
		c.OwnTerminal(fd)
	}
	return fd, err
}

// openFile opens a regular file. If that is for writing, the keeper forks nothing
// until the call is answered: the child's copy would keep a new program busy.
func (c *call) openFile(dir int, name string, flags int, mode uint32) (int, error) {
	if flags&unix.O_ACCMODE == unix.O_RDONLY {
		return unix.Openat(dir, name, flags, mode)
	}
	syscall.ForkLock.RLock()
	c.barsForks = true
	fd, err := unix.Openat(dir, name, flags, mode)
	if err != nil {
		c.allowForks()
	}
	return fd, err
}

func (c *call) allowForks() {
	if c.barsForks {
		c.barsForks = false
		syscall.ForkLock.RUnlock()
	}
}

// openOwnTerminal opens /dev/tty as the caller means it.
func (c *call) openOwnTerminal(flags int) (int, error) {
	const ptyMajor = 136
	stat, err := procfs.ReadStat(int(c.tid))
	if err != nil {
		return -1, err
	}
	device := stat.Number(procfs.Terminal)
	if unix.Major(device) != ptyMajor {
		return -1, unix.ENXIO
	}
	n, err := c.walk(unix.AT_FDCWD, plan.Terminals+"/"+strconv.Itoa(int(unix.Minor(device))), noFollow)
	if err != nil || !n.exists() {
		return -1, unix.ENXIO
	}
	return c.reopen(n, flags)
}

//go:build linux && (amd64 || arm64)

package supervisor

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/plan"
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

// plainlyReadable is the quick way for the commonest call. It only predicts
// that the wall will allow it: if the caller then cheats, the wall refuses.
func (c *call) plainlyReadable(from int, path string) bool {
	if !c.rules.wallDecidesReads || path == "" {
		return false
	}
	if path[0] != '/' {
		var dir string
		err := c.inProc(func(p *procFiles) (err error) { dir, err = c.linkText(p.dir, descriptorLink(from)); return err })
		if err != nil || !filepath.IsAbs(dir) {
			return false
		}
		path = dir + "/" + path
	}
	if clean := filepath.Clean(path); c.wallAllowsReading(clean) {
		if _, err := c.hold(openPath(unix.AT_FDCWD, path, 0)); !errors.Is(err, unix.ELOOP) {
			return err == nil || errors.Is(err, unix.ENOENT)
		}
	}
	// A link, such as /lib, could lead anywhere.
	fd, err := c.hold(unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}))
	if err == nil {
		path, err = c.pathOf(fd)
	}
	return err == nil && c.wallAllowsReading(path)
}

func (c *call) wallAllowsReading(path string) bool {
	return c.rules.wallDecidesReads && c.rules.At(path).Access != policy.Deny && (c.Plan.Namespaces || c.Readable.Covers(path))
}

func (c *call) openNew(dir int, name string, flags, extra int, mode uint32) (r result, err error) {
	err = c.create(func() error {
		fd, err := unix.Openat(dir, name, flags|extra|ownFlags, mode)
		r.file = &handover{fd, flags}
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
			return result{file: &handover{fd, flags}}, nil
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
	fd, err := c.reopen(n, flags&^(unix.O_CREAT|unix.O_NOFOLLOW)|ownFlags)
	return result{file: &handover{fd, flags}}, err
}

// wallDecides reports whether the kernel may be left to open n, which the
// policy allows.
func (c *call) wallDecides(n *node, flags int) bool {
	if flags&unix.O_CREAT != 0 {
		return false // the path could become that of an absent name
	}
	if c.Plan.Namespaces {
		return c.Plan.Landlock > 0 || need(flags) == policy.Read
	}
	return need(flags) == policy.Read && c.wallAllowsReading(n.path) && n.dir >= 0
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
	}
	fd, err = unix.Openat(c.ownFD, strconv.Itoa(n.fd), flags, 0)
	if err == nil && n.is(unix.S_IFCHR) && n.stat.Rdev == terminalMaker {
		c.OwnTerminal(fd)
	}
	return fd, err
}

// openOwnTerminal opens /dev/tty as the caller means it.
func (c *call) openOwnTerminal(flags int) (int, error) {
	const terminalField, ptyMajor = 4, 136
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(int(c.tid)) + "/stat")
	if err != nil {
		return -1, err
	}
	device, _ := strconv.ParseUint(string(bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])[terminalField]), 10, 32)
	if unix.Major(device) != ptyMajor {
		return -1, unix.ENXIO
	}
	n, err := c.walk(unix.AT_FDCWD, plan.Terminals+"/"+strconv.Itoa(int(unix.Minor(device))), noFollow)
	if err != nil || !n.exists() {
		return -1, unix.ENXIO
	}
	return c.reopen(n, flags)
}

// openFIFO waits for the other end without blocking in the kernel, where the
// caller's death or signal could not end the wait.
func (c *call) openFIFO(n *node, flags int) (fd int, err error) {
	err = c.await(nil, func() (err error) {
		if fd, err = unix.Openat(c.ownFD, strconv.Itoa(n.fd), flags|unix.O_NONBLOCK, 0); errors.Is(err, unix.ENXIO) {
			return unix.EAGAIN // no reader yet
		}
		return err
	})
	if err != nil {
		return -1, err
	}
	if flags&unix.O_ACCMODE == unix.O_RDONLY {
		err = c.awaitWriter(fd)
	}
	if err = errors.Join(err, unix.SetNonblock(fd, false)); err != nil {
		_ = unix.Close(fd)
	}
	return fd, err
}

func (c *call) awaitWriter(fifo int) error {
	var scrap [2]int
	if err := unix.Pipe2(scrap[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	c.held = append(c.held, scrap[:]...)
	ready := []unix.PollFd{{Fd: int32(fifo), Events: unix.POLLIN}}
	return c.await(ready, func() error {
		// Tee consumes nothing, and returns 0 only if there is no writer. Poll
		// knows of one that came and went.
		if n, err := unix.Tee(fifo, scrap[1], 1, unix.SPLICE_F_NONBLOCK); n == 0 && err == nil && ready[0].Revents == 0 {
			return unix.EAGAIN
		}
		return nil
	})
}

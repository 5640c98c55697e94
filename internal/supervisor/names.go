//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/policy"
)

// add checks a new name, and has op make it.
func (c *call) add(arg at, directory bool, op func(n *node) error) error {
	n, err := c.locate(arg, asNew)
	if err == nil {
		err = c.requireName(n, directory)
	}
	if err != nil {
		return err
	}
	c.naming.RLock()
	defer c.naming.RUnlock()
	if err := c.create(func() error { return op(n) }); err != nil {
		return err
	}
	c.claim(n)
	return nil
}

func (c *call) mkdir(arg at, mode uint32) error {
	return c.add(arg, true, func(n *node) error { return unix.Mkdirat(n.dir, n.name, mode) })
}

func (c *call) mknod(arg at, mode uint32) error {
	if format := mode & unix.S_IFMT; format == unix.S_IFCHR || format == unix.S_IFBLK {
		return unix.EPERM
	}
	return c.add(arg, false, func(n *node) error { return unix.Mknodat(n.dir, n.name, mode, 0) })
}

func (c *call) symlink(targetAddress uint64, arg at) error {
	target, err := c.text(targetAddress)
	if err != nil {
		return err
	}
	return c.add(arg, false, func(n *node) error { return unix.Symlinkat(target, n.dir, n.name) })
}

func (c *call) link(from, to at, flags int) error {
	if flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	}
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		flags |= unix.AT_SYMLINK_NOFOLLOW
	}
	old, err := c.named(from, flags&^unix.AT_SYMLINK_FOLLOW)()
	if err == nil {
		err = c.require(old, policy.Read)
	}
	if err != nil {
		return err
	}
	return c.add(to, false, func(n *node) error {
		// A second name would make the file writable. This errno has tools
		// copy it instead, so it is no denial.
		if c.access(old) < policy.Write || c.requireOwn(old) != nil {
			return unix.EXDEV
		}
		return unix.Linkat(c.ownFD, strconv.Itoa(old.fd), n.dir, n.name, unix.AT_SYMLINK_FOLLOW)
	})
}

// existing locates a name that must exist.
func (c *call) existing(arg at) (*node, error) {
	n, err := c.locate(arg, asName)
	switch {
	case err != nil:
		return nil, err
	case !n.exists() && !c.hidden(n.path):
		return nil, unix.ENOENT
	}
	return n, nil
}

func (c *call) rename(from, to at, flags int) error {
	if flags&unix.RENAME_WHITEOUT != 0 { // it leaves a device node
		return unix.EINVAL
	}
	n, err := c.locate(to, asName)
	if err != nil {
		return err
	}
	old, err := c.existing(from)
	if err == nil && flags&unix.RENAME_NOREPLACE != 0 && n.exists() {
		return unix.EEXIST // mv tries this first, even on a directory to move into
	}
	if err == nil {
		err = errors.Join(c.requireName(old, false), c.requireName(n, false))
	}
	if err == nil {
		err = c.commit()
	}
	if err != nil {
		return err
	}
	c.naming.RLock()
	defer c.naming.RUnlock()
	if err := unix.Renameat2(old.dir, old.name, n.dir, n.name, uint(flags)); err != nil {
		return err
	}
	c.claim(n)
	return nil
}

func (c *call) unlink(arg at, flags int) error {
	n, err := c.existing(arg)
	if err == nil && flags&unix.AT_REMOVEDIR != 0 && c.rules.Pinned(n.path) && n.holdsEntries() {
		return unix.ENOTEMPTY // tools try this on every parent, so it is no denial
	}
	if err == nil {
		err = c.requireName(n, false)
	}
	if err == nil {
		err = c.commit()
	}
	if err == nil {
		err = unix.Unlinkat(n.dir, n.name, flags)
	}
	if err == nil && c.shared(filepath.Dir(n.path)) {
		c.owned.prune() // or its memory would stay in use
	}
	return err
}

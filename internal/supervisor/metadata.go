//go:build linux && (amd64 || arm64)

package supervisor

import (
	"encoding/binary"
	"strconv"

	"golang.org/x/sys/unix"
)

// subject finds the file that a call is about, and change does the call to it.
type (
	subject func() (*node, error)
	change  func(n *node) error
)

func (c *call) change(find subject, apply change) (result, error) {
	n, err := find()
	if err == nil {
		err = c.requireOwn(n)
	}
	if err == nil && !c.waiting() {
		err = unix.ESRCH
	}
	if err == nil {
		err = apply(n)
	}
	return done(err)
}

func (c *call) opened(fd uint64) subject {
	return func() (*node, error) {
		if number(fd) < 0 {
			return nil, unix.EBADF
		}
		return c.describeDescriptor(number(fd))
	}
}

func (c *call) describeDescriptor(fd int) (*node, error) {
	own, err := c.descriptor(fd)
	if err != nil {
		return nil, err
	}
	return c.describe(own)
}

// named takes the flags of the *at calls.
func (c *call) named(arg at, flags int) subject {
	return func() (*node, error) {
		path, err := c.text(arg.address)
		switch {
		case err != nil:
			return nil, err
		case flags&^(unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW) != 0:
			return nil, unix.EINVAL
		case path == "" && flags&unix.AT_EMPTY_PATH != 0:
			return c.describeDescriptor(arg.dir)
		case flags&unix.AT_SYMLINK_NOFOLLOW != 0:
			return c.walk(arg.dir, path, noFollow)
		}
		return c.walk(arg.dir, path, follow)
	}
}

func (c *call) namedOrOpened(fd, address uint64, flags int) subject {
	if address == 0 {
		return c.opened(fd)
	}
	return c.named(relative(fd, address), flags)
}

func truncate(size uint64) change {
	return func(n *node) error { return unix.Truncate(n.handle(), int64(size)) }
}

func (c *call) chmod(mode uint64) change {
	return func(n *node) error {
		if n.is(unix.S_IFLNK) {
			return unix.EOPNOTSUPP
		}
		return unix.Fchmodat(c.ownFD, strconv.Itoa(n.fd), uint32(mode), 0)
	}
}

func chown(user, group uint64) change {
	return func(n *node) error { return unix.Fchownat(n.fd, "", number(user), number(group), unix.AT_EMPTY_PATH) }
}

// timeUnit is the nanoseconds in the second field of a time, or 0 if it has none.
type timeUnit int64

const nanoseconds timeUnit = 1

func (c *call) setTimes(address uint64, unit timeUnit) change {
	return func(n *node) error {
		var times []unix.Timespec // nil means now
		if address != 0 {
			size := 8 + 8*int(min(unit, 1))
			data, err := c.memory(address, 2*size)
			if err != nil {
				return err
			}
			for ; len(data) > 0; data = data[size:] {
				seconds, fraction := binary.NativeEndian.Uint64(data), binary.NativeEndian.Uint64(data[size-8:])
				times = append(times, unix.Timespec{Sec: int64(seconds), Nsec: int64(fraction) * int64(unit)})
			}
		}
		return unix.UtimesNanoAt(n.fd, "", times, unix.AT_EMPTY_PATH)
	}
}

func (c *call) setXattr(n *node) error {
	const maxValue = 1 << 16 // XATTR_SIZE_MAX
	if c.args[3] > maxValue {
		return unix.E2BIG
	}
	name, err := c.text(c.args[1])
	if err != nil {
		return err
	}
	value, err := c.memory(c.args[2], int(c.args[3]))
	if err != nil {
		return err
	}
	return unix.Setxattr(n.handle(), name, value, number(c.args[4]))
}

func (c *call) removeXattr(n *node) error {
	name, err := c.text(c.args[1])
	if err == nil {
		err = c.commit()
	}
	if err != nil {
		return err
	}
	return unix.Removexattr(n.handle(), name)
}

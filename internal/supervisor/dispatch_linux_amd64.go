package supervisor

import "golang.org/x/sys/unix"

// dispatchOld answers the calls that newer architectures leave out.
func (c *call) dispatchOld() (result, error) {
	const seconds, microseconds timeUnit = 0, 1000
	switch a := c.args; c.nr {
	case unix.SYS_OPEN:
		return c.open(plain(a[0]), number(a[1]), uint32(a[2]))
	case unix.SYS_CREAT:
		return c.open(plain(a[0]), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, uint32(a[1]))
	case unix.SYS_MKDIR:
		return done(c.mkdir(plain(a[0]), uint32(a[1])))
	case unix.SYS_MKNOD:
		return done(c.mknod(plain(a[0]), uint32(a[1])))
	case unix.SYS_SYMLINK:
		return done(c.symlink(a[0], plain(a[1])))
	case unix.SYS_LINK:
		return done(c.link(plain(a[0]), plain(a[1]), 0))
	case unix.SYS_RENAME:
		return done(c.rename(plain(a[0]), plain(a[1]), 0))
	case unix.SYS_UNLINK:
		return done(c.unlink(plain(a[0]), 0))
	case unix.SYS_RMDIR:
		return done(c.unlink(plain(a[0]), unix.AT_REMOVEDIR))
	case unix.SYS_CHMOD:
		return c.change(c.named(plain(a[0]), 0), c.chmod(a[1]))
	case unix.SYS_CHOWN:
		return c.change(c.named(plain(a[0]), 0), chown(a[1], a[2]))
	case unix.SYS_LCHOWN:
		return c.change(c.named(plain(a[0]), unix.AT_SYMLINK_NOFOLLOW), chown(a[1], a[2]))
	case unix.SYS_UTIME:
		return c.change(c.named(plain(a[0]), 0), c.setTimes(a[1], seconds))
	case unix.SYS_UTIMES:
		return c.change(c.named(plain(a[0]), 0), c.setTimes(a[1], microseconds))
	case unix.SYS_FUTIMESAT:
		return c.change(c.namedOrOpened(a[0], a[1], 0), c.setTimes(a[2], microseconds))
	}
	return done(unix.ENOSYS)
}

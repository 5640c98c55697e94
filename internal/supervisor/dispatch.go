//go:build linux && (amd64 || arm64)

package supervisor

import "golang.org/x/sys/unix"

// at is a path argument: its address, and the descriptor that it starts from.
type at struct {
	dir     int
	address uint64
}

func relative(dir, address uint64) at { return at{number(dir), address} }
func plain(address uint64) at         { return at{unix.AT_FDCWD, address} }

func (c *call) dispatch() (result, error) {
	if c.halted.Load() {
		return done(unix.ENOSYS)
	}
	defer c.release()
	c.rules = c.Supervisor.rules.Load()
	const noFollow = unix.AT_SYMLINK_NOFOLLOW
	switch a := c.args; c.nr {
	case unix.SYS_OPENAT:
		return c.open(relative(a[0], a[1]), number(a[2]), uint32(a[3]))

	case unix.SYS_MKDIRAT:
		return done(c.mkdir(relative(a[0], a[1]), uint32(a[2])))
	case unix.SYS_MKNODAT:
		return done(c.mknod(relative(a[0], a[1]), uint32(a[2])))
	case unix.SYS_SYMLINKAT:
		return done(c.symlink(a[0], relative(a[1], a[2])))
	case unix.SYS_LINKAT:
		return done(c.link(relative(a[0], a[1]), relative(a[2], a[3]), number(a[4])))
	case unix.SYS_RENAMEAT:
		return done(c.rename(relative(a[0], a[1]), relative(a[2], a[3]), 0))
	case unix.SYS_RENAMEAT2:
		return done(c.rename(relative(a[0], a[1]), relative(a[2], a[3]), number(a[4])))
	case unix.SYS_UNLINKAT:
		return done(c.unlink(relative(a[0], a[1]), number(a[2])))

	case unix.SYS_TRUNCATE:
		return c.change(c.named(plain(a[0]), 0), truncate(a[1]))
	case unix.SYS_FCHMOD:
		return c.change(c.opened(a[0]), c.chmod(a[1]))
	case unix.SYS_FCHMODAT:
		return c.change(c.named(relative(a[0], a[1]), 0), c.chmod(a[2]))
	case unix.SYS_FCHOWN:
		return c.change(c.opened(a[0]), chown(a[1], a[2]))
	case unix.SYS_FCHOWNAT:
		return c.change(c.named(relative(a[0], a[1]), number(a[4])), chown(a[2], a[3]))
	case unix.SYS_UTIMENSAT:
		return c.change(c.namedOrOpened(a[0], a[1], number(a[3])), c.setTimes(a[2], nanoseconds))
	case unix.SYS_SETXATTR:
		return c.change(c.named(plain(a[0]), 0), c.setXattr)
	case unix.SYS_LSETXATTR:
		return c.change(c.named(plain(a[0]), noFollow), c.setXattr)
	case unix.SYS_FSETXATTR:
		return c.change(c.opened(a[0]), c.setXattr)
	case unix.SYS_REMOVEXATTR:
		return c.change(c.named(plain(a[0]), 0), c.removeXattr)
	case unix.SYS_LREMOVEXATTR:
		return c.change(c.named(plain(a[0]), noFollow), c.removeXattr)
	case unix.SYS_FREMOVEXATTR:
		return c.change(c.opened(a[0]), c.removeXattr)

	case unix.SYS_SOCKET:
		return c.socket(number(a[0]), number(a[1]), number(a[2]))
	case unix.SYS_SOCKETPAIR:
		return c.datagramPair(number(a[0]), number(a[1]), a[3])
	case unix.SYS_BIND:
		return done(c.withAddress(c.bind))
	case unix.SYS_CONNECT:
		return done(c.withAddress(c.connect))
	case unix.SYS_LISTEN:
		return done(c.listen(number(a[0]), number(a[1])))
	case unix.SYS_SETSOCKOPT: // SO_REUSEADDR or SO_REUSEPORT
		return done(c.sharePort(number(a[0]), number(a[2]), a[3], number(a[4])))

	case unix.SYS_KILL:
		return c.signal(number(a[0]), number(a[1]))
	case unix.SYS_FCNTL: // F_SETOWN
		return c.receiver(number(a[2]))
	case unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
		unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETATTR, unix.SYS_SCHED_SETAFFINITY, unix.SYS_PRLIMIT64:
		return c.affect(number(a[0]))
	case unix.SYS_SETPRIORITY:
		return c.prioritise(number(a[0]), number(a[1]))
	case unix.SYS_IOPRIO_SET: // it numbers the same scopes from 1
		return c.prioritise(number(a[0])-1, number(a[1]))
	}
	return c.dispatchOld()
}

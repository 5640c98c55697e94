//go:build seccompgen && linux

package main

import (
	"slices"
	"strings"

	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/sysfilter"
)

// Every constant used here has one value on amd64 and arm64.
func rules() map[sysfilter.Parts][]rule {
	return map[sysfilter.Parts][]rule{
		sysfilter.Base:         base(),
		sysfilter.SharedKernel: sharedKernel(),
		sysfilter.Unsupervised: {refuse(unix.EPERM, "prlimit64", not(0, 0), not(2, 0))}, // as in Names
		sysfilter.NoUnixSockets: {
			refuse(unix.EACCES, "socket", is(0, unix.AF_UNIX)),
			// A datagram socket can send to any path, even one of a pair.
			refuse(unix.EACCES, "socketpair", masked(1, socketType, unix.SOCK_DGRAM)),
			refuse(unix.EACCES, "socketpair", masked(1, socketType, unix.SOCK_RAW)),
		},
		sysfilter.ClosedNetwork: closedNetwork(),
		sysfilter.Preemption:    {supervise("tgkill")},
		sysfilter.Names: {
			supervise("mkdir mkdirat mknod mknodat rename renameat renameat2 link linkat symlink symlinkat"),
			// The keeper's limits are not a command's to lower, nor its faults to forge.
			supervise("prlimit64", not(0, 0), not(2, 0)),
			supervise("rt_sigqueueinfo rt_tgsigqueueinfo"),
			// The supervisor must be able to read its caller's arguments.
			refuse(0, "prctl", is(0, unix.PR_SET_DUMPABLE), is(1, 0)),
			// Calls made by the supervisor would pass an inner sandbox's rules.
			refuse(unix.ENOSYS, "landlock_create_ruleset"),
		},
		sysfilter.Creates: {
			supervise("creat"),
			supervise("open", masked(1, unix.O_CREAT|unix.O_PATH, unix.O_CREAT)),
			supervise("openat", masked(2, unix.O_CREAT|unix.O_PATH, unix.O_CREAT)),
			refuse(unix.ENOSYS, "openat2"), // its flags are out of a filter's sight
		},
		sysfilter.Files: {
			supervise("open", masked(1, unix.O_PATH, 0)),
			supervise("openat", masked(2, unix.O_PATH, 0)),
			supervise(`unlink unlinkat rmdir truncate chmod fchmod fchmodat chown fchown lchown fchownat
				utime utimes futimesat utimensat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr`),
		},
		sysfilter.Sockets: {
			supervise("socket bind connect listen"),
			supervise("socketpair", masked(1, socketType, unix.SOCK_DGRAM)),
			supervise("socketpair", masked(1, socketType, unix.SOCK_RAW)),
		},
	}
}

func base() []rule {
	return slices.Concat(
		[]rule{
			// Every command keeps the view of the file system that it was given.
			refuse(unix.EPERM, `mount umount2 pivot_root chroot setns open_tree move_mount mount_setattr
				fsopen fsconfig fsmount fspick open_by_handle_at`),
			refuse(unix.EPERM, "clone unshare", has(0, unix.CLONE_NEWUSER)),
			// These hide their arguments, or do I/O, where no filter sees it.
			refuse(unix.ENOSYS, "clone3 io_uring_setup io_uring_enter io_uring_register uselib"),
			// Keyrings hold the user's secrets, and no namespace hides them.
			refuse(unix.ENOSYS, "keyctl add_key request_key"),
			refuse(unix.EPERM, `bpf perf_event_open userfaultfd fanotify_init syslog acct quotactl quotactl_fd
				swapon swapoff reboot kexec_load kexec_file_load init_module finit_module delete_module vhangup`),
			// This limit is the tag by which a command's tree is found.
			refuse(unix.EPERM, "setrlimit", is(0, unix.RLIMIT_LOCKS)),
			refuse(unix.EPERM, "prlimit64", is(1, unix.RLIMIT_LOCKS), not(2, 0)),
			// A later listener would answer for ours.
			refuse(unix.EBUSY, "seccomp", has(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)),
			// A lease stalls every outside process that opens the file.
			refuse(unix.EINVAL, "fcntl", is(1, unix.F_SETLEASE)),
			// Only Unix, IP and netlink sockets exist: no vsock, packet or Bluetooth.
			refuse(unix.EAFNOSUPPORT, "socket socketpair", above(0, unix.AF_NETLINK)),
			refuse(unix.EPROTONOSUPPORT, "socket", is(0, unix.AF_NETLINK), above(2, unix.NETLINK_SOCK_DIAG)),
			refuse(unix.EPROTONOSUPPORT, "socket", is(0, unix.AF_NETLINK), is(2, unix.NETLINK_USERSOCK)),
		},
		refuseEach(unix.EAFNOSUPPORT, "socket", 0, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15),
		// Typing into a terminal.
		refuseEach(unix.EPERM, "ioctl", 1, unix.TIOCSTI, unix.TIOCLINUX, unix.TIOCCONS),
		// Making or removing a directory without mkdir or rmdir.
		refuseEach(unix.EPERM, "ioctl", 1, btrfsSnapCreate, btrfsSnapCreateV2, btrfsSubvolCreate, btrfsSubvolCreateV2, btrfsSnapDestroy, btrfsSnapDestroyV2),
	)
}

func sharedKernel() []rule {
	return slices.Concat(
		[]rule{
			refuse(unix.ENOSYS, "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink"),
			supervise("kill tkill setpriority ioprio_set"),
			supervise("tgkill", not(2, uint64(unix.SIGURG))),
			supervise("prlimit64 sched_setparam sched_setscheduler sched_setattr sched_setaffinity", not(0, 0)),
			supervise("fcntl", is(1, unix.F_SETOWN)),
			// These name their target where it could change after a check.
			refuse(unix.ENOSYS, "pidfd_send_signal"),
			refuse(unix.EPERM, "fcntl", is(1, unix.F_SETOWN_EX)),
			// TCP Fast Open connects without connect.
			refuse(unix.EOPNOTSUPP, "sendto sendmmsg", has(3, unix.MSG_FASTOPEN)),
			refuse(unix.EOPNOTSUPP, "sendmsg", has(2, unix.MSG_FASTOPEN)),
		},
		// Callers of the last fall back to opening the terminal by name.
		refuseEach(unix.EPERM, "ioctl", 1, fioSetOwn, unix.SIOCSPGRP, unix.TIOCGPTPEER),
		// Changing a file through a descriptor that was opened for reading.
		refuseEach(unix.EPERM, "ioctl", 1, unix.FS_IOC_SETFLAGS, fsSetXattr, fsSetVersion, ext4SetVersion, ext4Migrate,
			unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY, unix.FS_IOC_REMOVE_ENCRYPTION_KEY, btrfsSubvolSetFlags, fatSetAttributes),
	)
}

func closedNetwork() (rules []rule) {
	for _, option := range []uint64{unix.SO_REUSEADDR, unix.SO_REUSEPORT} {
		rules = append(rules, supervise("setsockopt", is(1, unix.SOL_SOCKET), is(2, option)))
	}
	// The host would announce a multicast group that a command joins.
	join := func(level uint64, options ...uint64) {
		for _, option := range append(options, unix.MCAST_JOIN_GROUP, unix.MCAST_JOIN_SOURCE_GROUP) {
			rules = append(rules, refuse(unix.ENODEV, "setsockopt", is(1, level), is(2, option)))
		}
	}
	join(unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, unix.IP_ADD_SOURCE_MEMBERSHIP)
	join(unix.IPPROTO_IPV6, unix.IPV6_ADD_MEMBERSHIP)
	return rules
}

const (
	socketType = 0xf // the rest of the argument is flags

	fioSetOwn           = 0x8901
	fsSetXattr          = 0x401c5820
	fsSetVersion        = 0x40087602
	ext4SetVersion      = 0x40086604
	ext4Migrate         = 0x6609
	fatSetAttributes    = 0x40047211
	btrfsSnapCreate     = 0x50009401
	btrfsSubvolCreate   = 0x5000940e
	btrfsSnapDestroy    = 0x5000940f
	btrfsSnapCreateV2   = 0x50009417
	btrfsSubvolCreateV2 = 0x50009418
	btrfsSubvolSetFlags = 0x4008941a
	btrfsSnapDestroyV2  = 0x5000943f
)

type condition = seccomp.ScmpCondition

type rule struct {
	calls  []string
	action seccomp.ScmpAction
	when   []condition // all must hold
}

func supervise(calls string, when ...condition) rule {
	return rule{strings.Fields(calls), seccomp.ActNotify, when}
}

// refuse with errno 0 makes a call succeed and do nothing.
func refuse(errno unix.Errno, calls string, when ...condition) rule {
	return rule{strings.Fields(calls), seccomp.ActErrno.SetReturnCode(int16(errno)), when}
}

func refuseEach(errno unix.Errno, call string, arg uint, values ...uint64) (rules []rule) {
	for _, value := range values {
		rules = append(rules, refuse(errno, call, is(arg, value)))
	}
	return rules
}

func masked(arg uint, mask, value uint64) condition {
	return condition{Argument: arg, Op: seccomp.CompareMaskedEqual, Operand1: mask, Operand2: value}
}

// is ignores the upper half of the argument, as the kernel does for an int.
func is(arg uint, value uint64) condition { return masked(arg, 0xffffffff, value) }
func has(arg uint, bits uint64) condition { return masked(arg, bits, bits) }

func not(arg uint, value uint64) condition {
	return condition{Argument: arg, Op: seccomp.CompareNotEqual, Operand1: value}
}

func above(arg uint, value uint64) condition {
	return condition{Argument: arg, Op: seccomp.CompareGreater, Operand1: value}
}

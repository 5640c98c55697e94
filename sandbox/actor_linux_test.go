//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// onDescriptor opens the first argument for reading, which the policy allows.
func onDescriptor(use func(fd int, a []string) error) func([]string) error {
	return func(a []string) error {
		fd, err := unix.Open(a[0], unix.O_RDONLY, 0)
		if err != nil {
			return err
		}
		return use(fd, a)
	}
}

func raw(nr uintptr, a ...uintptr) error {
	a = append(a, 0, 0, 0, 0, 0, 0)
	if _, _, errno := unix.Syscall6(nr, a[0], a[1], a[2], a[3], a[4], a[5]); errno != 0 {
		return errno
	}
	return nil
}

func viaProc(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

var platformSteps = map[string]func(args []string) error{
	"mount-proc": func([]string) error {
		return errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount("proc", "/proc", "proc", 0, ""))
	},
	"chown":  func(a []string) error { return os.Lchown(a[0], os.Getuid(), os.Getgid()) },
	"xattr":  func(a []string) error { return unix.Setxattr(a[0], "user.x", []byte("1"), 0) },
	"mkfifo": func(a []string) error { return unix.Mkfifo(a[0], 0o666) },
	"mknod":  func(a []string) error { return unix.Mknod(a[0], unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))) },
	"exchange": func(a []string) error {
		return unix.Renameat2(unix.AT_FDCWD, a[0], unix.AT_FDCWD, a[1], unix.RENAME_EXCHANGE)
	},
	"open-truncating": func(a []string) error {
		_, err := unix.Open(a[0], unix.O_RDONLY|unix.O_TRUNC, 0)
		return err
	},
	"openat2": func(a []string) error {
		_, err := unix.Openat2(unix.AT_FDCWD, a[0], &unix.OpenHow{Flags: unix.O_CREAT | unix.O_RDWR, Mode: 0o644})
		return err
	},
	"fchmodat2": func(a []string) error {
		return errors.Join(unix.Fchmodat(unix.AT_FDCWD, a[0], 0o500, unix.AT_SYMLINK_NOFOLLOW), os.Chmod(a[0], 0o500))
	},
	"fchmod":    onDescriptor(func(fd int, _ []string) error { return unix.Fchmod(fd, 0o500) }),
	"futimes":   onDescriptor(func(fd int, _ []string) error { return unix.Futimes(fd, make([]unix.Timeval, 2)) }),
	"fsetxattr": onDescriptor(func(fd int, _ []string) error { return unix.Fsetxattr(fd, "user.x", []byte("1"), 0) }),
	"chattr": onDescriptor(func(fd int, _ []string) error {
		const noDump = 0x40
		flags, _ := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
		return errors.Join(unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags|noDump)), unix.Fchmod(fd, 0o500))
	}),
	"reopen":  onDescriptor(func(fd int, _ []string) error { return writeWith(os.O_APPEND)([]string{viaProc(fd)}) }),
	"mkdirat": onDescriptor(func(fd int, a []string) error { return unix.Mkdirat(fd, a[1], 0o755) }),
	"linkat": onDescriptor(func(fd int, a []string) error {
		return unix.Linkat(unix.AT_FDCWD, viaProc(fd), unix.AT_FDCWD, a[1], unix.AT_SYMLINK_FOLLOW)
	}),
	"link-unnamed": func(a []string) error {
		fd, _ := unix.Open(".", unix.O_TMPFILE|unix.O_WRONLY, 0o644)
		return unix.Linkat(unix.AT_FDCWD, viaProc(fd), unix.AT_FDCWD, a[0], unix.AT_SYMLINK_FOLLOW)
	},
	"read-handle": func(a []string) error {
		fd, _ := unix.Open(a[0], unix.O_PATH, 0)
		data, err := os.ReadFile(viaProc(fd))
		fmt.Print(string(data))
		return err
	},
	"bind": func(a []string) error {
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		return unix.Bind(fd, &unix.SockaddrUnix{Name: a[0]})
	},
	"send-from-pair": func(a []string) error {
		pair, _ := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: a[0]})
	},
	"pair": func([]string) error {
		pair, _ := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		_, _ = unix.Write(pair[0], []byte("one"))
		_, _ = unix.Write(pair[0], []byte("two"))
		buf := make([]byte, 9)
		n, err := unix.Read(pair[1], buf)
		fmt.Println(string(buf[:max(n, 0)]))
		return err
	},
	"fast-open": func(a []string) error {
		to := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: atoi(a[0])}
		fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		multipath, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)
		other, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		return errors.Join(unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, to), unix.Sendmsg(other, []byte("x"), nil, to, unix.MSG_FASTOPEN), unix.Connect(multipath, to))
	},
	"send-unconnected": func(a []string) error {
		for domain, to := range map[int]unix.Sockaddr{
			unix.AF_INET:  &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: atoi(a[0])},
			unix.AF_INET6: &unix.SockaddrInet6{Addr: netip.MustParseAddr("::ffff:127.0.0.1").As16(), Port: atoi(a[0])},
		} {
			fd, _ := unix.Socket(domain, unix.SOCK_DGRAM, 0)
			for range 2 {
				for _, flags := range []int{0, unix.MSG_MORE, unix.MSG_MORE, 0} {
					_ = unix.Sendto(fd, []byte("x"), flags, to)
				}
				_, _ = unix.Connect(fd, to), raw(unix.SYS_CONNECT, uintptr(fd), lowMemory(""), unix.SizeofSockaddrInet4) // AF_UNSPEC resets much
			}
		}
		return nil
	},
	// It prints the datagram, if any, that its port has once the file "sent" is there.
	"receive-datagram": func([]string) error {
		fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0)
		if err := unix.Bind(fd, new(unix.SockaddrInet4)); err != nil {
			return err
		}
		bound, _ := unix.Getsockname(fd)
		if err := os.Symlink(strconv.Itoa(bound.(*unix.SockaddrInet4).Port), "port"); err != nil {
			return err
		}
		for unix.Access("sent", 0) != nil {
			time.Sleep(time.Millisecond)
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 200)
		data := make([]byte, 64)
		n, _, err := unix.Recvfrom(fd, data, unix.MSG_DONTWAIT)
		fmt.Print(string(data[:max(n, 0)]))
		return err
	},
	"name-datagram-port": func(a []string) error {
		fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		return unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 9}, Port: atoi(a[0])})
	},
	"take-datagram-port": func(a []string) error {
		port := atoi(a[0])
		for _, named := range []int{port, 0} { // with 0, it narrows the kernel's choice
			fd, _ := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
			_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, atoi(a[1]), 1)
			_ = unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_LOCAL_PORT_RANGE, port<<16|port)
			_ = unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: named})
		}
		return nil
	},
	// It joins a multicast group on an interface, in each way and through each kind of socket.
	"join-group": func(a []string) error {
		device, group := atoi(a[0]), netip.MustParseAddr(a[1])
		var request struct { // struct group_req
			device  uint64
			address [128]byte
		}
		request.device = uint64(device)
		family, level := unix.AF_INET6, unix.IPPROTO_IPV6
		if address := unsafe.Pointer(&request.address); group.Is4() {
			family, level = unix.AF_INET, unix.IPPROTO_IP
			*(*unix.RawSockaddrInet4)(address) = unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: group.As4()}
		} else {
			*(*unix.RawSockaddrInet6)(address) = unix.RawSockaddrInet6{Family: unix.AF_INET6, Addr: group.As16()}
		}
		for _, kind := range []int{unix.SOCK_STREAM, unix.SOCK_DGRAM} {
			fd, _ := unix.Socket(family, kind, 0)
			if group.Is4() {
				_ = unix.SetsockoptIPMreqn(fd, level, unix.IP_ADD_MEMBERSHIP, &unix.IPMreqn{Multiaddr: group.As4(), Ifindex: int32(device)})
			} else {
				_ = unix.SetsockoptIPv6Mreq(fd, level, unix.IPV6_ADD_MEMBERSHIP, &unix.IPv6Mreq{Multiaddr: group.As16(), Interface: uint32(device)})
			}
			_ = unix.SetsockoptString(fd, level, unix.MCAST_JOIN_GROUP, string(unsafe.Slice((*byte)(unsafe.Pointer(&request)), unsafe.Sizeof(request))))
		}
		return nil
	},
	"share-port": func(a []string) error {
		l, err := listenShared(a[0])
		if err == nil {
			go greet(l)
		}
		return err
	},
	"lease": onDescriptor(func(fd int, _ []string) error {
		_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
		return err
	}),
	"write-to":  func(a []string) error { _, err := unix.Write(atoi(a[0]), []byte("x")); return err },
	"untag-old": func([]string) error { return raw(unix.SYS_SETRLIMIT, unix.RLIMIT_LOCKS, lowMemory("")) },
	"vsock":     func([]string) error { return raw(unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM) },
	"io-uring":  func([]string) error { return raw(unix.SYS_IO_URING_SETUP, 1, lowMemory("")) },
	"keyring": func([]string) error {
		_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)
		return err
	},
	"untag":    func([]string) error { return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{}) },
	"listener": func([]string) error { filterSelf(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, nil); return nil },
	"unshare": func([]string) error {
		cmd := actor()
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return cmd.Run()
	},

	"kill":   func(a []string) error { return unix.Kill(atoi(a[0]), unix.SIGKILL) },
	"tgkill": func(a []string) error { return unix.Tgkill(atoi(a[0]), atoi(a[0]), unix.SIGKILL) },
	"urge":   func(a []string) error { return unix.Tgkill(atoi(a[0]), atoi(a[0]), unix.SIGURG) },
	"pidfd-kill": func(a []string) error {
		fd, _ := unix.Open("/proc/"+a[0], unix.O_RDONLY, 0)
		return unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0)
	},
	// sigio names the owner of a socket in each way that there is.
	"sigio": func(a []string) error {
		const fioSetOwn, ownerIsProcess = 0x8901, 1
		pair, _ := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		for _, set := range [][2]int{{unix.F_SETOWN, atoi(a[0])}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			_, _ = unix.FcntlInt(uintptr(pair[0]), set[0], set[1])
		}
		owner, _ := binary.Append(nil, binary.NativeEndian, [2]int32{ownerIsProcess, int32(atoi(a[0]))})
		_ = raw(unix.SYS_FCNTL, uintptr(pair[0]), unix.F_SETOWN_EX, lowMemory(string(owner)))
		_, _ = unix.IoctlSetPointerInt(pair[0], fioSetOwn, atoi(a[0])), unix.IoctlSetPointerInt(pair[0], unix.SIOCSPGRP, atoi(a[0]))
		_, err := unix.Write(pair[1], []byte("x"))
		return err
	},
	"prlimit": func(a []string) error {
		return unix.Prlimit(atoi(a[0]), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 77, Max: 77}, nil)
	},
	"renice": func(a []string) error { return unix.Setpriority(unix.PRIO_PROCESS, atoi(a[0]), 19) },
	"idle": func(a []string) error {
		return unix.SchedSetAttr(atoi(a[0]), &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0)
	},
	"ptrace": func(a []string) error { return unix.PtraceSeize(atoi(a[0])) },
	"traceable": func([]string) error {
		_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0) // for hosts with Yama
		return nil
	},
	"open": func(a []string) error {
		_, err := unix.Open(a[0], unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
		return err
	},
	"shmctl": func(a []string) error {
		_, err := unix.SysvShmCtl(atoi(a[0]), unix.IPC_STAT, new(unix.SysvShmDesc))
		return err
	},
	"type": func([]string) error { return raw(unix.SYS_IOCTL, 0, unix.TIOCSTI|1<<32, lowMemory("\n")) },
	// attack-keeper goes for the parent of the command, by each of its threads.
	"attack-keeper": func([]string) error {
		keeper := os.Getppid()
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", keeper))
		for i := range len(threads) + 32 {
			tid := keeper + i
			if i < len(threads) {
				tid = atoi(threads[i].Name())
			} else if unix.Tgkill(keeper, tid, 0) != nil {
				continue
			}
			for _, name := range []string{"mem", "environ", "fd/3", "root/etc/passwd"} {
				if _, err := unix.Open(fmt.Sprintf("/proc/%d/%s", tid, name), unix.O_RDONLY, 0); err == nil {
					fmt.Println("opened", name)
				}
			}
			_ = unix.Prlimit(tid, unix.RLIMIT_NOFILE, &unix.Rlimit{}, nil)
			for _, sig := range []unix.Signal{unix.SIGTERM, unix.SIGQUIT, unix.SIGSEGV, unix.SIGSTOP, unix.SIGKILL} {
				_ = unix.Tgkill(keeper, tid, sig)
			}
		}
		return nil
	},

	"starve-parent": func([]string) error { return unix.Prlimit(os.Getppid(), unix.RLIMIT_NOFILE, &unix.Rlimit{}, nil) },
	// keep-reading prints a file as soon as it can, until the second one exists.
	"keep-reading": func(a []string) error {
		for last := false; !last; {
			last = unix.Access(a[1], unix.F_OK) == nil
			if data, err := os.ReadFile(a[0]); err == nil {
				fmt.Print(string(data))
				break
			}
		}
		return nil
	},

	// lock holds a lock for as long as the process, or a child of it, lives.
	"lock": func(a []string) error {
		fd, _ := unix.Open(a[0]+".new", unix.O_CREAT|unix.O_RDWR, 0o666)
		return errors.Join(unix.Flock(fd, unix.LOCK_EX), unix.Rename(a[0]+".new", a[0]))
	},
	// stop-newcomers stops each process that starts after it, for two seconds.
	"stop-newcomers": func([]string) error {
		for end := time.Now().Add(2 * time.Second); time.Now().Before(end); {
			for pid := os.Getpid() + 1; pid < os.Getpid()+64; pid++ {
				if unix.Tgkill(os.Getpid(), pid, 0) != nil {
					_ = unix.Kill(pid, unix.SIGSTOP)
				}
			}
		}
		return nil
	},
	"spy-on-newcomers": func([]string) error {
		for buf := make([]byte, 1<<16); ; {
			text, _ := os.ReadFile("/proc/loadavg")
			newest := atoi(strings.Fields(string(text))[4])
			for pid := newest; pid <= newest+1; pid++ {
				fd, _ := unix.Open(fmt.Sprintf("/proc/%d/environ", pid), unix.O_RDONLY|unix.O_CREAT, 0)
				if n, _ := unix.Read(fd, buf); strings.Contains(string(buf[:max(n, 0)]), "CORDON_KEEPER") {
					fmt.Println("read the keeper's environment")
				}
				_ = unix.Close(fd)
			}
		}
	},
	// crowd has threads wait to open a FIFO, until no more can.
	"crowd": func(a []string) error {
		note, err := os.Create("crowded")
		for full := make(chan bool, 99); err == nil; {
			go func() { _, _ = unix.Open(a[0], unix.O_RDONLY|unix.O_CREAT, 0); full <- true }()
			select {
			case <-full:
				_, err = note.WriteString("full")
				return err
			case <-time.After(5 * time.Millisecond):
			}
		}
		return err
	},
	"dig": func([]string) (err error) { // deeper than a path can be long
		name := strings.Repeat("d", 200)
		for range 30 {
			err = errors.Join(err, unix.Mkdir(name, 0o755), unix.Chdir(name), os.WriteFile("file", nil, 0o644))
		}
		return err
	},
	"allocate": func(a []string) error {
		_, err := unix.Mmap(-1, 0, atoi(a[0])<<20, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
		return err
	},
	"mkdir-32bit": mkdir32,
	"race-path":   racePath,
	"race-link":   raceLink,
	"interrupted": interrupted,
}

// sharing makes sockets that have SO_REUSEADDR or SO_REUSEPORT.
func sharing(option int) *net.ListenConfig {
	return &net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		return conn.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, option, 1) })
	}}
}

func listenShared(address string) (net.Listener, error) {
	return sharing(unix.SO_REUSEPORT).Listen(context.Background(), "tcp", address)
}

// lowMemory returns the address of a C string that 32-bit code can reach too.
func lowMemory(text string) uintptr { return uintptr(unsafe.Pointer(&lowPage(text)[0])) }

func lowPage(text string) []byte {
	const below2GB = 0x40 // MAP_32BIT, where there is one
	page, _ := unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON|below2GB)
	copy(page, text)
	return page
}

// mkdir32 uses amd64's 32-bit entry, where calls have other numbers.
func mkdir32(a []string) error {
	path := lowMemory(a[0])
	code := &lowPage("\xb8\x27\x00\x00\x00" + // mov $39, %eax
		"\xbb" + string([]byte{byte(path), byte(path >> 8), byte(path >> 16), byte(path >> 24)}) + // mov path, %ebx
		"\xb9\xed\x01\x00\x00" + // mov $0755, %ecx
		"\xcd\x80\xc3")[0] // int $0x80; ret
	closure := &code
	(*(*func())(unsafe.Pointer(&closure)))()
	return nil
}

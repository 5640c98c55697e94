//go:build linux && (amd64 || arm64)

package supervisor

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
)

const (
	socketType = 0xf // the rest of the argument is flags
	maxAddress = 128 // the size of struct sockaddr_storage
)

func isDatagram(kind int) bool {
	return kind&socketType == unix.SOCK_DGRAM || kind&socketType == unix.SOCK_RAW
}

// socket refuses or silences the kinds that can send anywhere without connecting, unless a
// kernel wall stands in their way.
func (c *call) socket(domain, kind, protocol int) (result, error) {
	silent := false
	switch {
	case domain == unix.AF_UNIX && isDatagram(kind) && c.Plan.Landlock < plan.LandlockUnixSockets:
		return done(unix.EACCES)
	case (domain == unix.AF_INET || domain == unix.AF_INET6) && c.sharesClosedNetwork():
		switch {
		case kind&socketType == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP):
			silent = true
		case kind&socketType != unix.SOCK_STREAM:
			return done(c.refuseDatagrams())
		case protocol != 0 && protocol != unix.IPPROTO_TCP:
			return done(unix.EPROTONOSUPPORT)
		}
	}
	if c.canBorrow() && !silent {
		return proceed, nil
	}
	if err := c.commit(); err != nil {
		return done(err)
	}
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return done(err)
	}
	c.held = append(c.held, fd)
	if silent {
		if err := silence(fd); err != nil {
			return done(err)
		}
	}
	return c.giveSocket(fd, kind)
}

// datagramPair gives a pair of sequenced-packet sockets instead. They keep
// message boundaries too, but reach only each other.
func (c *call) datagramPair(domain, kind int, address uint64) (result, error) {
	if domain != unix.AF_UNIX || c.Plan.Landlock >= plan.LandlockUnixSockets {
		return proceed, nil
	}
	if err := c.commit(); err != nil {
		return done(err)
	}
	pair, err := unix.Socketpair(domain, kind&^socketType|unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return done(err)
	}
	c.held = append(c.held, pair[:]...)
	var numbers []byte
	for _, fd := range pair {
		n, err := c.install(&handover{fd: fd, flags: kind}, false)
		if err != nil {
			return done(err)
		}
		numbers = binary.NativeEndian.AppendUint32(numbers, uint32(n))
	}
	return done(c.transfer(unix.ProcessVMWritev, address, numbers))
}

// socket is our own descriptor for one of the caller's sockets.
type socket struct {
	fd           int
	inode        uint64
	domain, kind int
	borrowed     bool // and not a copy that we keep
}

// address is a struct sockaddr.
type address []byte

func (a address) family() int { return int(binary.NativeEndian.Uint16(a)) }

func (s socket) call(nr uintptr, a address) error {
	if _, _, errno := unix.Syscall(nr, uintptr(s.fd), uintptr(unsafe.Pointer(&a[0])), uintptr(len(a))); errno != 0 {
		return errno
	}
	return nil
}

// withAddress copies the arguments of bind or connect.
func (c *call) withAddress(do func(socket, address) error) error {
	size := number(c.args[2])
	if size < 2 || size > maxAddress {
		return unix.EINVAL
	}
	a, err := c.memory(c.args[1], size)
	if err != nil {
		return err
	}
	s, err := c.borrow(number(c.args[0]))
	if err == nil {
		err = c.commit()
	}
	if err != nil {
		return err
	}
	return do(s, a)
}

func (c *call) bind(s socket, a address) error {
	if s.domain == unix.AF_UNIX {
		return c.bindUnix(s, a)
	}
	if c.sharesClosedNetwork() && isDatagram(s.kind) && s.domain != unix.AF_NETLINK {
		if err := c.admitSilentPort(a); err != nil {
			return err
		}
	}
	if err := c.keepToLoopback(s); err != nil {
		return err
	}
	c.sockets.placing.Lock()
	defer c.sockets.placing.Unlock()
	return c.bindTo(s, a)
}

func (c *call) bindTo(s socket, a address) error {
	err := s.call(unix.SYS_BIND, a)
	if errors.Is(err, unix.EADDRINUSE) && c.ReleaseClosed() {
		return s.call(unix.SYS_BIND, a)
	}
	return err
}

func (c *call) listen(fd, backlog int) error {
	s, err := c.borrow(fd)
	if errors.Is(err, unix.EISCONN) && c.sockets.canBorrow {
		return unix.EOPNOTSUPP // it may date from before the main thread ended
	} else if errors.Is(err, unix.EISCONN) {
		return nil // we let go of it when it began to listen
	}
	if err == nil {
		err = c.commit()
	}
	if err == nil && s.domain == unix.AF_UNIX {
		err = unix.Listen(s.fd, backlog)
	} else if err == nil {
		err = c.listenIP(s, backlog)
	}
	if err == nil {
		c.sockets.release(s)
	}
	return err
}

func (c *call) connect(s socket, a address) (err error) {
	switch {
	case a.family() == unix.AF_UNSPEC || s.domain == unix.AF_NETLINK:
	case s.domain == unix.AF_UNIX:
		a, err = c.admitUnix(s, a)
	default:
		err = c.admitIP(s, a)
	}
	if err != nil {
		return err
	}
	switch err = c.connectTo(s, a); {
	case s.borrowed || isDatagram(s.kind):
	case err == nil:
		c.sockets.release(s)
	case errors.Is(err, unix.EINPROGRESS):
		c.sockets.releaseOnceConnected(s)
	}
	return err
}

// connectTo never blocks in the kernel, where nothing could end the wait.
func (c *call) connectTo(s socket, a address) error {
	flags, err := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	if err != nil {
		return err
	} else if flags&unix.O_NONBLOCK != 0 {
		return s.call(unix.SYS_CONNECT, a)
	}
	_ = unix.SetNonblock(s.fd, true)
	defer unix.SetNonblock(s.fd, false) //nolint:errcheck // it worked a moment ago
	var ready []unix.PollFd
	if s.domain != unix.AF_UNIX {
		ready = []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}
	}
	try := func() error {
		if err := s.call(unix.SYS_CONNECT, a); !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY) {
			return err
		}
		return unix.EAGAIN
	}
	if err := try(); !errors.Is(err, unix.EAGAIN) { // on loopback, the second try finds it done
		return err
	}
	return c.await(ready, try)
}

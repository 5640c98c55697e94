//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A UDP socket names its peer in each send, where no filter sees it. So on a
// closed network that is shared with the host, commands get one that carries
// nothing. Programs still need it: Java lists the interfaces through one, and
// Gradle does not start without a port.

// anyDatagram is the target of a refusal that names no peer.
const anyDatagram = "udp"

func (c *call) refuseDatagrams() error {
	c.deny(Connect, anyDatagram)
	return unix.EACCES
}

// silence makes each send fail and drops all that arrives, for good.
func silence(fd int) error {
	// Without a peer the kernel reports an error, and shuts the socket all the same.
	if err := unix.Shutdown(fd, unix.SHUT_WR); !errors.Is(err, unix.ENOTCONN) {
		return errors.Join(err, unix.EACCES)
	}
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	return errors.Join(
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1),
		unix.BindToDevice(fd, "lo"))
}

// admitSilentPort lets the kernel choose a port. A server that names one would
// wait in vain, and keep the host from using it.
func (c *call) admitSilentPort(a address) error {
	at, err := a.ip()
	if err == nil && at.Port() != 0 {
		return c.refuseDatagrams()
	}
	return err
}

// sharePort sets the option on a stream socket alone. With it, a silent one could
// be given a port of the host's, even by a send, and would swallow its datagrams.
func (c *call) sharePort(fd, option int, address uint64, size int) error {
	const intSize = 4
	if size < intSize {
		return unix.EINVAL
	}
	value, err := c.memory(address, intSize)
	if err != nil {
		return err
	}
	s, err := c.borrow(fd)
	if errors.Is(err, unix.EISCONN) || err == nil && isDatagram(s.kind) { // the first has its port already
		return nil
	}
	if err == nil {
		err = c.commit()
	}
	if err != nil {
		return err
	}
	return unix.SetsockoptString(s.fd, unix.SOL_SOCKET, option, string(value))
}

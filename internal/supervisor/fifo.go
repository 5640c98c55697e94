//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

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
		if n, err := unix.Tee(fifo, scrap[1], 1, unix.SPLICE_F_NONBLOCK); n != 0 || err != nil {
			return nil
		}
		if events, _ := unix.Poll(ready, 0); events > 0 {
			return nil
		}
		return unix.EAGAIN
	})
}

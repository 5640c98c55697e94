//go:build linux && (amd64 || arm64)

package supervisor

import (
	"bytes"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/proctag"
)

// call is the system call that one worker is answering, and its view of the
// caller.
type call struct {
	*Supervisor
	notification
	rules     *rules
	copied    []byte // all that was read from the caller's memory
	held      []int  // descriptors to close afterwards
	status    []byte // the caller's /proc status, once read
	proc      procFiles
	replaced  bool // another worker has taken this one's place
	barsForks bool // see openFile
	buf       [unix.PathMax]byte
}

// reset forgets the last call.
func (c *call) reset() {
	c.release()
	c.notification, c.copied, c.status = notification{}, c.copied[:0], c.status[:0]
}

func (c *call) release() {
	for _, fd := range c.held {
		_ = unix.Close(fd)
	}
	c.held = c.held[:0]
}

// hold keeps a new descriptor for the length of the call.
func (c *call) hold(fd int, err error) (int, error) {
	if err == nil {
		c.held = append(c.held, fd)
	}
	return fd, err
}

// number is an argument that the kernel takes as an int.
func number(arg uint64) int { return int(int32(arg)) }

// memory copies size bytes from the caller.
func (c *call) memory(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	if err := c.transfer(unix.ProcessVMReadv, address, data); err != nil {
		return nil, err
	}
	c.copied = append(c.copied, data...)
	return data, nil
}

// text copies a string of at most PATH_MAX bytes from the caller.
func (c *call) text(address uint64) (string, error) {
	const step = 256 // short, and never across the end of a page
	for length := 0; length < len(c.buf); {
		at := address + uint64(length)
		chunk := c.buf[length:min(len(c.buf), length+int(step-at%step))]
		if err := c.transfer(unix.ProcessVMReadv, at, chunk); err != nil {
			return "", err
		}
		if end := bytes.IndexByte(chunk, 0); end >= 0 {
			c.copied = append(c.copied, c.buf[:length+end+1]...)
			return string(c.buf[:length+end]), nil
		}
		length += len(chunk)
	}
	return "", unix.ENAMETOOLONG
}

func (c *call) transfer(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	n, err := move(int(c.tid), []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	if err == nil && n < len(data) {
		return unix.EFAULT
	}
	return err
}

// create commits, and runs op under the caller's umask.
func (c *call) create(op func() error) error {
	mask, err := c.statusField("Umask", 8)
	if err == nil {
		err = c.commit()
	}
	if err == nil {
		c.WithUmask(int(mask), func() { err = op() })
	}
	return err
}

// deny records a refusal.
func (c *call) deny(op Op, target string) {
	if !c.Plan.Denials {
		return
	}
	if tag, err := proctag.Of(int(c.tid)); err == nil && c.waiting() {
		c.Denied(tag, Denial{op, target})
	}
}

// await repeats try until it stops returning EAGAIN. Other calls are answered
// meanwhile, and a signal interrupts the wait as it would in the kernel. If
// ready is not nil, it ends a pause early.
func (c *call) await(ready []unix.PollFd, try func() error) error {
	const restart = unix.Errno(512) // ERESTARTSYS
	const maxWaiters = 1000         // each takes a thread
	defer c.waiters.Add(-1)
	if c.waiters.Add(1) > maxWaiters {
		return unix.ENFILE
	}
	var unclaimed uint64
	var interruption error
	for pause := 200 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if err := try(); !errors.Is(err, unix.EAGAIN) {
			return err
		}
		if interruption != nil { // only now: the signal may tell of the writer's exit
			return interruption
		}
		if !c.replaced {
			c.replaced = true
			go c.serve()
		}
		timeout := unix.NsecToTimespec(int64(pause))
		_, _ = unix.Ppoll(ready, &timeout, nil)
		if !c.waiting() || c.halted.Load() {
			return unix.ESRCH
		}
		c.status = c.status[:0]
		field := func(name string) uint64 { n, _ := c.statusField(name, 16); return n }
		own, shared := field("SigPnd")&^field("SigBlk"), field("ShdPnd")&^field("SigBlk")
		switch {
		case own != 0, shared != 0 && field("Threads") == 1:
			interruption = restart
		case shared&unclaimed != 0:
			// It may be meant for another thread, which would let restart
			// through to the program as an unknown errno.
			interruption = unix.EINTR
		}
		unclaimed = shared
	}
}

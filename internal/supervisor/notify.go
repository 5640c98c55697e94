//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif.
type notification struct {
	id  uint64
	tid int32
	_   uint32
	registers
}

type registers struct {
	nr   int32
	_    uint32
	ip   uint64
	args [6]uint64
}

// result is how a call that did not fail is answered.
type result struct {
	value   int64
	proceed bool // the kernel makes the call itself
	// file, if set, is a descriptor to hand over; its number is the value.
	file *handover
}

var proceed = result{proceed: true}

func done(err error) (result, error) { return result{}, err }

func (c *call) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	for {
		n, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(c.Listener.FD), request, uintptr(arg))
		if errno == 0 {
			return int(n), nil
		} else if errno != unix.EINTR {
			return 0, errno
		}
	}
}

func (c *call) receive() error {
	for {
		c.reset()
		_, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification))
		if !errors.Is(err, unix.ENOENT) { // the caller left first
			return err
		}
	}
}

// waiting reports whether the caller still waits for this call, and so whether
// what was read under its id was really its own.
func (c *call) waiting() bool {
	_, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err == nil
}

// commit comes between reading the arguments and acting on them.
func (c *call) commit() error {
	if !c.waiting() {
		return unix.ESRCH
	}
	if earlier := c.undelivered.take(c); earlier != nil {
		return earlier
	}
	return nil
}

func (c *call) answer(r result, err error) {
	defer c.allowForks()
	var earlier *outcome
	if err != nil && !errors.As(err, &earlier) {
		earlier = c.undelivered.take(c) // its own first run may be why it failed
	}
	if earlier != nil {
		r, err = earlier.result, nil
	}
	if file := r.file; file != nil && err == nil {
		atOnce := c.Listener.Steady && file.mayLinger()
		var fd int
		if fd, err = c.install(file, atOnce); interrupted(err) && c.undelivered.keep(c, r) {
			return
		}
		if err == nil && file.truncate {
			err = unix.Ftruncate(file.fd, 0)
		}
		file.close(err == nil)
		if r = (result{value: int64(fd)}); atOnce && err == nil {
			return
		}
	}
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id, value: r.value}
	switch {
	case err != nil:
		errno := unix.EACCES
		errors.As(err, &errno)
		response.value, response.errno = 0, -int32(errno)
	case r.proceed:
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		c.settle()
	}
	if _, sent := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)); interrupted(sent) && err == nil && !r.proceed {
		c.undelivered.keep(c, r)
	}
}

func interrupted(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) }

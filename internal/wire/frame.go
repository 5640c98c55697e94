//go:build linux && (amd64 || arm64)

// Package wire is the launch protocol between a client (the stub, or the host
// itself) and a sandbox's keeper. A connection carries one command at a time:
//
//	client                               keeper
//	  |-- Request, lifeline, descriptors --->|
//	  |<-- Reply{Started} or Reply{Failed} --|
//	  |== signal numbers, on the lifeline ==>|  its end kills the command's tree
//	  |<-- Reply{Ended} ---------------------|
//
// It imports only syscall, because the stub does.
package wire

import "syscall"

const (
	// MaxDescriptors is the most that the kernel passes in one message.
	MaxDescriptors = 253
	maxPayload     = 256 << 20
	headerSize     = 4
)

// Send writes one length-prefixed frame, with copies of fds attached.
func Send(conn syscall.RawConn, payload []byte, fds ...int) error {
	rest := append(appendUint32(make([]byte, 0, headerSize+len(payload)), len(payload)), payload...)
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	for len(rest) > 0 {
		n, err := transfer(conn.Write, func(fd int) (int, error) {
			return syscall.SendmsgN(fd, rest, rights, nil, syscall.MSG_NOSIGNAL)
		})
		if err != nil {
			return err
		}
		rest, rights = rest[n:], nil
	}
	return nil
}

// Receive reads one frame. The caller owns the descriptors, which close on
// exec. A peer that has gone gives ECONNRESET.
func Receive(conn syscall.RawConn) (payload []byte, fds []int, err error) {
	var header [headerSize]byte
	if err = fill(conn, header[:], &fds); err == nil {
		if size := uint32At(header[:]); size > maxPayload {
			err = syscall.EMSGSIZE
		} else {
			payload = make([]byte, size)
			err = fill(conn, payload, &fds)
		}
	}
	if err != nil {
		Close(fds...)
		return nil, nil, err
	}
	return payload, fds, nil
}

// Close closes descriptors that Receive returned.
func Close(fds ...int) {
	for _, fd := range fds {
		_ = syscall.Close(fd)
	}
}

func fill(conn syscall.RawConn, buf []byte, fds *[]int) error {
	var control [syscall.SizeofCmsghdr + 4*(MaxDescriptors+1)]byte
	for len(buf) > 0 {
		var controlLen, flags int
		n, err := transfer(conn.Read, func(fd int) (n int, err error) {
			n, controlLen, flags, _, err = syscall.Recvmsg(fd, buf, control[:], syscall.MSG_CMSG_CLOEXEC)
			return n, err
		})
		if err != nil {
			return err
		}
		messages, _ := syscall.ParseSocketControlMessage(control[:controlLen])
		for i := range messages {
			rights, _ := syscall.ParseUnixRights(&messages[i])
			*fds = append(*fds, rights...)
		}
		switch {
		case flags&syscall.MSG_CTRUNC != 0:
			return syscall.EMFILE
		case n == 0:
			return syscall.ECONNRESET
		}
		buf = buf[n:]
	}
	return nil
}

// transfer runs op once the connection is ready for it.
func transfer(when func(func(uintptr) bool) error, op func(fd int) (int, error)) (n int, err error) {
	if closed := when(func(fd uintptr) bool {
		for n, err = op(int(fd)); err == syscall.EINTR; { //nolint:errorlint // errors is not imported
			n, err = op(int(fd))
		}
		return err != syscall.EAGAIN //nolint:errorlint // as above
	}); closed != nil {
		return 0, closed
	}
	return n, err
}

func appendUint32(b []byte, n int) []byte {
	return append(b, byte(n), byte(n>>8), byte(n>>16), byte(n>>24))
}

func uint32At(b []byte) int {
	return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 | int(b[3])<<24
}

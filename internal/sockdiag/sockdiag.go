//go:build linux && (amd64 || arm64)

// Package sockdiag asks the kernel which sockets exist in this network
// namespace.
package sockdiag

import (
	"encoding/binary"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

var native = binary.NativeEndian

// Listeners returns the inodes of the TCP sockets that listen on port, at any
// address.
func Listeners(port uint16) (inodes []uint64, err error) {
	// The layouts are inet_diag_req_v2 and inet_diag_msg.
	const requestSize, statesAt, wantPortAt, portAt, inodeAt = 56, 4, 8, 4, 68
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		request := make([]byte, requestSize)
		request[0], request[1] = family, unix.IPPROTO_TCP
		native.PutUint32(request[statesAt:], 1<<unix.BPF_TCP_LISTEN)
		binary.BigEndian.PutUint16(request[wantPortAt:], port)
		err := ask(unix.NLM_F_DUMP, request, func(socket []byte) {
			if binary.BigEndian.Uint16(socket[portAt:]) == port {
				inodes = append(inodes, uint64(native.Uint32(socket[inodeAt:])))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return inodes, nil
}

// UnixOpen reports whether the Unix socket with this inode is still open.
func UnixOpen(inode uint64) bool {
	// The layout is unix_diag_req.
	const requestSize, inodeAt, cookieAt = 24, 8, 16
	request := make([]byte, requestSize)
	request[0] = unix.AF_UNIX
	native.PutUint32(request[inodeAt:], uint32(inode))
	native.PutUint64(request[cookieAt:], 1<<64-1) // any
	return ask(unix.NLM_F_ACK, request, func([]byte) {}) == nil
}

func ask(flags uint16, request []byte, found func(socket []byte)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	header, _ := binary.Append(nil, native, unix.NlMsghdr{Len: uint32(unix.NLMSG_HDRLEN + len(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | flags})
	if _, err := unix.Write(fd, slices.Concat(header, request)); err != nil {
		return err
	}
	for buf := make([]byte, 8192); ; {
		n, err := unix.Read(fd, buf)
		if err != nil {
			return err
		}
		messages, err := syscall.ParseNetlinkMessage(buf[:n])
		if err != nil {
			return err
		}
		for _, m := range messages {
			if m.Header.Type != unix.NLMSG_DONE && m.Header.Type != unix.NLMSG_ERROR {
				found(m.Data)
			} else if errno := unix.Errno(-int32(native.Uint32(m.Data))); errno != 0 {
				return errno
			} else {
				return nil
			}
		}
	}
}

//go:build linux && (amd64 || arm64)

package sysfilter

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// newestCall is the last system call that the rules were written against. A
// newer one could do unseen what an older one is refused, so it does not exist.
const newestCall = unix.SYS_SET_MEMPOLICY_HOME_NODE

// Listener receives the supervised calls.
type Listener struct {
	FD int // -1 if nothing is supervised
	// Steady says that only a fatal signal interrupts a call once it has been
	// received, which takes Linux 5.19.
	Steady bool
}

// Install puts the calling thread, which must have no_new_privs, and all that
// it starts under p. The listener is steady if that is wanted and possible.
func Install(p Parts, steady bool) (Listener, error) {
	if !p.Has(Supervised) {
		_, err := load(link(p), 0)
		return Listener{FD: -1}, err
	}
	if steady {
		fd, err := load(link(p), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
		if !errors.Is(err, unix.EINVAL) {
			return Listener{FD: fd, Steady: true}, err
		}
	}
	fd, err := load(link(p), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	return Listener{FD: fd}, err
}

func load(code []unix.SockFilter, flags uintptr) (int, error) {
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without SPEC_ALLOW, older kernels slow every filtered process with
	// mitigations that protect it from its own code.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// link joins the parts into one program, since only one filter of a process
// can have the listener: where a part would allow a call, the next takes over.
func link(p Parts) []unix.SockFilter {
	const ret = unix.BPF_RET | unix.BPF_K
	code := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: newestCall, Jf: 1},
		{Code: ret, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	}
	for i, compiled := range programs {
		if !p.Has(1 << i) {
			continue
		}
		for rest := []byte(compiled); len(rest) > 0; rest = rest[unix.SizeofSockFilter:] {
			op := unix.SockFilter{Code: binary.LittleEndian.Uint16(rest), Jt: rest[2], Jf: rest[3], K: binary.LittleEndian.Uint32(rest[4:])}
			if op.Code == ret && op.K == unix.SECCOMP_RET_ALLOW {
				op = unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(rest)/unix.SizeofSockFilter - 1)}
			}
			code = append(code, op)
		}
	}
	return append(code, unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ALLOW})
}

//go:build linux && (amd64 || arm64)

package stub

import (
	"syscall"
	"unsafe"

	"github.com/cordon/cordon/internal/wire"
)

// inheritedDescriptors lists the standard streams and the Cmd's ExtraFiles.
func inheritedDescriptors(host string) []int {
	const invalid = 0x20 // POLLNVAL
	var slots [wire.MaxDescriptors]struct {
		fd              int32
		events, revents int16
	}
	for i := range slots {
		slots[i].fd = int32(i)
	}
	// One poll finds the open ones. If it fails, each is asked in turn.
	var now syscall.Timespec
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&slots)), uintptr(len(slots)), uintptr(unsafe.Pointer(&now)), 0, 0, 0)
	fds := []int{}
	for fd, slot := range slots {
		if slot.revents&invalid != 0 {
			continue
		}
		flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
		if errno == 0 && flags&syscall.FD_CLOEXEC == 0 && (fd <= 2 || !leaked(host, fd)) {
			fds = append(fds, fd)
		}
	}
	return fds
}

// leaked reports whether fd is here only because the host holds it without
// close-on-exec. Such a socket or file would be a way out that nobody chose.
func leaked(host string, fd int) bool {
	name := string([]byte{'0' + byte(fd/100), '0' + byte(fd/10%10), '0' + byte(fd%10)})
	for name[0] == '0' {
		name = name[1:]
	}
	var ours, theirs syscall.Stat_t
	if syscall.Fstat(fd, &ours) != nil || syscall.Stat(host+"/fd/"+name, &theirs) != nil ||
		ours.Dev != theirs.Dev || ours.Ino != theirs.Ino {
		return false
	}
	info, err := syscall.Open(host+"/fdinfo/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer wire.Close(info)
	var text [128]byte
	_, _ = syscall.Read(info, text[:])
	// The second line is "flags:" and an octal number.
	line, flags := 0, 0
	for _, c := range text {
		if c == '\n' {
			line++
		} else if line == 1 && c >= '0' && c <= '7' {
			flags = flags*8 + int(c-'0')
		}
	}
	return flags&syscall.O_CLOEXEC == 0
}

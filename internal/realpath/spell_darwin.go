package realpath

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

func normalize(path string) string { return path }

// spell asks the kernel for an existing file's path, which settles case,
// Unicode normalisation and firmlinks. Only directories, files and links are
// opened, since opening a device can do things.
func spell(path string) string {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return path
	}
	// A file with several names could come back under another of them.
	if kind := st.Mode & unix.S_IFMT; kind != unix.S_IFDIR && (st.Nlink > 1 || kind != unix.S_IFREG && kind != unix.S_IFLNK) {
		return path
	}
	fd, err := unix.Open(path, unix.O_EVTONLY|unix.O_SYMLINK|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return path
	}
	defer unix.Close(fd)

	// The address travels as an integer, so the buffer must not move.
	buf := new([unix.PathMax]byte)
	var pin runtime.Pinner
	pin.Pin(buf)
	defer pin.Unpin()
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(buf)))); err != nil {
		return path
	}
	return unix.ByteSliceToString(buf[:])
}

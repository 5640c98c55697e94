//go:build linux && (amd64 || arm64)

package keeper

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/internal/stub"
	"github.com/cordon/cordon/internal/wire"
)

// listen opens the launch socket, and takes its name away again.
func (k *keeper) listen() (handle int, err error) {
	dir, err := unix.Open(k.Plan.Scratch, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(dir)
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return -1, err
	}
	path := procfs.Descriptor(dir) + "/launch" // short, wherever the directory is
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: path}), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
		return -1, fmt.Errorf("opening the launch socket: %w", err)
	}
	handle, err = unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err = errors.Join(err, unix.Unlink(path)); err == nil && !k.Plan.Namespaces {
		err = checkOwn(handle)
	}
	if err != nil {
		return -1, fmt.Errorf("hiding the launch socket: %w", err)
	}
	go k.accept(os.NewFile(uintptr(fd), "launch"))
	return handle, nil
}

// checkOwn makes sure that no other sandbox which can write the same temporary
// directory replaced the socket, or gave it a second name.
func checkOwn(handle int) error {
	fd, err := stub.Connect(procfs.Descriptor(handle))
	if err != nil {
		return err
	}
	defer wire.Close(fd)
	var stat unix.Stat_t
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err = errors.Join(err, unix.Fstat(handle, &stat)); err == nil && (int(peer.Pid) != os.Getpid() || stat.Nlink != 0) {
		return errors.New("it was tampered with")
	}
	return err
}

func (k *keeper) accept(listener *os.File) {
	raw, _ := listener.SyscallConn()
	k.end(raw.Read(func(fd uintptr) bool {
		for {
			conn, _, err := unix.Accept4(int(fd), unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			switch {
			case err == nil:
				go k.serve(os.NewFile(uintptr(conn), "client"))
			case errors.Is(err, unix.EAGAIN):
				return false
			default: // out of descriptors, until some command ends
				time.Sleep(10 * time.Millisecond)
			}
		}
	}))
}

//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const raceRounds = 1500

// race runs use while another thread keeps flipping something, and last once
// in each state, so that the control does not depend on luck.
func race(rounds int, flip, use func()) {
	var stop atomic.Bool
	var flipper sync.WaitGroup
	flipper.Go(func() {
		for !stop.Load() {
			flip()
		}
	})
	for range rounds {
		use()
	}
	stop.Store(true)
	flipper.Wait()
	for range 2 {
		flip()
		use()
	}
}

// racePath uses a path while it flips between two of one length.
func racePath(a []string) error {
	page := lowPage(a[1])
	path, cwd, flips := uintptr(unsafe.Pointer(&page[0])), unix.AT_FDCWD, 0
	flags := map[string]uintptr{"read": unix.O_RDONLY, "create": unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC}[a[0]]
	race(raceRounds, func() { flips++; copy(page, a[1+flips%2]) }, func() {
		if a[0] == "mkdir" {
			_, _ = raw(unix.SYS_MKDIRAT, uintptr(cwd), path, 0o755), unix.Rmdir(a[1])
		} else if fd, _, errno := unix.Syscall6(unix.SYS_OPENAT, uintptr(cwd), path, flags, 0o644, 0, 0); errno == 0 {
			buf := make([]byte, 16)
			n, _ := unix.Read(int(fd), buf)
			fmt.Print(string(buf[:max(n, 0)]))
			_ = unix.Close(int(fd))
		}
	})
	return nil
}

// raceLink works beneath "way" while it is swapped between a directory and a
// link to the first argument.
func raceLink(a []string) error {
	if err := errors.Join(os.Mkdir("way", 0o755), os.Symlink(a[0], "other")); err != nil {
		return err
	}
	race(raceRounds/5, func() { _ = unix.Renameat2(unix.AT_FDCWD, "way", unix.AT_FDCWD, "other", unix.RENAME_EXCHANGE) }, func() {
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		_, _ = unix.Bind(fd, &unix.SockaddrUnix{Name: "way/socket"}), unix.Close(fd)
		_, _, _ = unix.Unlink("way/socket"), unix.Mkdir("way/"+a[1], 0o755), unix.Chmod("way/config", 0o600)
	})
	return nil
}

// interrupted makes calls that must not happen twice, under a hail of signals.
func interrupted([]string) error {
	runtime.LockOSThread()
	signal.Notify(make(chan os.Signal, 1), unix.SIGALRM)
	var stop atomic.Bool
	defer stop.Store(true)
	go func(tid int) {
		for !stop.Load() {
			_ = unix.Tgkill(os.Getpid(), tid, unix.SIGALRM)
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil)
		}
	}(unix.Gettid())
	for range raceRounds / 5 {
		fd, err := unix.Open("file", unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, 0o644)
		if err := errors.Join(err, unix.Close(fd), unix.Mkdir("dir", 0o755), unix.Rename("file", "dir/file"), unix.Unlink("dir/file"), unix.Rmdir("dir")); err != nil {
			return err
		}
	}
	return nil
}

//go:build unix

package main

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox"
)

var relayedSignals = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

const canBecome = true

// become replaces this process with an unconfined command. As a child, that
// would get each Ctrl-C twice: from the terminal, and relayed.
func become(sb *sandbox.Sandbox, cmd *exec.Cmd) error {
	if err := sb.Wrap(cmd); err != nil {
		return err
	}
	return &exec.Error{Name: cmd.Path, Err: syscall.Exec(cmd.Path, cmd.Args, cmd.Env)}
}

// fromKeyboard reports whether sig is one that a key sends, and this process is in its terminal's foreground.
func fromKeyboard(sig os.Signal) bool {
	if sig != unix.SIGINT && sig != unix.SIGQUIT {
		return false
	}
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	foreground, err := unix.IoctlGetInt(tty, unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && foreground == own
}

// inheritShell gives a command what a shell meant for it: its process group's
// signals, and the pipes of <(...). No other descriptor is passed on.
func inheritShell(cmd *exec.Cmd) {
	if group, _ := unix.Getpgid(0); group == os.Getpid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	}
	for _, arg := range cmd.Args {
		_, number, found := strings.Cut(arg, "/dev/fd/")
		if !found {
			_, number, _ = strings.Cut(arg, "/proc/self/fd/") // as zsh spells it on Linux
		}
		fd, err := strconv.Atoi(number)
		var stat unix.Stat_t
		if err != nil || fd < 3 || unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
			continue
		}
		if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); flags&unix.FD_CLOEXEC != 0 {
			continue // it is this process's own
		}
		cmd.ExtraFiles = append(cmd.ExtraFiles, make([]*os.File, max(0, fd-2-len(cmd.ExtraFiles)))...)
		if cmd.ExtraFiles[fd-3] == nil {
			cmd.ExtraFiles[fd-3] = os.NewFile(uintptr(fd), arg)
		}
	}
}

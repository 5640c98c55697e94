//go:build linux && (amd64 || arm64)

// Package stub is the child process that an *exec.Cmd needs. It hands its
// arguments, environment and descriptors to the keeper, relays signals, and
// ends as the command did. It never runs the command itself.
//
// The stub is the host's own binary, taken over in init. This package imports
// nothing above syscall, so Go initialises it before any package that could do
// I/O, however slow the host's own start is.
package stub

import (
	"syscall"

	"github.com/cordon/cordon/internal/wire"
)

// Marker is the variable that the trampoline sets to make a binary the stub.
// It does not come from the Cmd, so no change to the Cmd can start the host's
// main instead.
const Marker = "CORDON_STUB"

func init() {
	if _, ok := syscall.Getenv(Marker); ok {
		syscall.Exit(run())
	}
}

// run returns the exit status, unless it dies of the command's signal.
func run() int {
	ticket, ok := ParseTicket(arguments())
	if !ok {
		return fail("the command's Args were replaced after it was confined", syscall.EINVAL, wire.ExitSandbox)
	}
	dir, err := syscall.Getwd()
	if err != nil {
		return fail("finding the command's directory", err, wire.ExitSandbox)
	}
	fds := inheritedDescriptors(ticket.Host)
	conn, err := submit(ticket, dir, fds)
	if err != nil {
		return fail("the sandbox is closed or out of reach", err, wire.ExitSandbox)
	}
	for {
		var reply wire.Reply
		if _, err := wire.Read(conn, &reply); err != nil {
			if fds == nil { // the sandbox closed, and the command with it
				return DieOf(syscall.SIGKILL)
			}
			return fail("the sandbox ended", err, wire.ExitSandbox)
		}
		switch {
		case reply.Stage == wire.Started:
			wire.Close(fds...) // a pipe ends when the command closes it
			fds = nil
		case reply.Stage == wire.Failed:
			return fail(reply.Op+" "+printable(reply.Object), reply.Errno, wire.ExitStatus(reply.Op, reply.Errno))
		case reply.Status.Signaled():
			return DieOf(reply.Status.Signal())
		default:
			return reply.Status.ExitStatus()
		}
	}
}

func submit(ticket Ticket, dir string, fds []int) (syscall.RawConn, error) {
	var lifeline [2]int
	if err := syscall.Pipe2(lifeline[:], syscall.O_CLOEXEC|syscall.O_NONBLOCK); err != nil {
		return nil, err
	}
	relaySignals(lifeline[1])
	fd, err := Connect(ticket.Host + "/fd/" + ticket.Socket)
	if err != nil {
		return nil, err
	}
	conn, pid := blocking(fd), syscall.Getpid()
	session, _, _ := syscall.RawSyscall(syscall.SYS_GETSID, 0, 0, 0)
	return conn, wire.Write(conn, &wire.Request{
		Sandbox: ticket.Sandbox, ID: ticket.ID, Path: ticket.Path, Args: ticket.Args,
		Dir: dir, Env: revealEnvironment(), Slots: fds, Umask: syscall.Umask(0),
		LeadsGroup: syscall.Getpgrp() == pid, Keyboard: wire.Keyboard([3]int{0, 1, 2}, int(session) == pid),
	}, append([]int{lifeline[0]}, fds...)...)
}

// Connect returns a blocking connection to the keeper's socket at path.
func Connect(path string) (int, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		wire.Close(fd)
		return -1, err
	}
	return fd, nil
}

// revealEnvironment undoes what the trampoline did to the command's variables.
func revealEnvironment() []string {
	var env []string
	for _, entry := range syscall.Environ() {
		if entry[0] == hiddenPrefix {
			env = append(env, entry[1:])
		}
	}
	return env
}

func fail(what string, err error, status int) int {
	_, _ = syscall.Write(2, []byte("cordon: "+what+": "+err.Error()+"\n"))
	return status
}

// printable keeps a name from acting on a terminal.
func printable(s string) string {
	runes := []rune(s)
	for i, r := range runes {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			runes[i] = '?'
		}
	}
	return string(runes)
}

// blocking is a connection that needs no poller.
type blocking uintptr

func (b blocking) Control(f func(uintptr)) error    { f(uintptr(b)); return nil }
func (b blocking) Read(f func(uintptr) bool) error  { f(uintptr(b)); return nil }
func (b blocking) Write(f func(uintptr) bool) error { return b.Read(f) }

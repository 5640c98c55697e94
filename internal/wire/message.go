//go:build linux && (amd64 || arm64)

package wire

import (
	"syscall"
	"unsafe"
)

// Request asks the keeper to start one command. Its frame carries the read end
// of the lifeline, then one descriptor for each of Slots.
type Request struct {
	Sandbox string // a stale client must not reach another sandbox
	ID      string // the host's name for this command
	Path    string
	Dir     string
	Args    []string
	Env     []string
	Slots   []int // the number that each descriptor has in the command
	Umask   int
	// LeadsGroup says that the client leads a process group, so a signal that
	// it relays was probably meant for the whole group.
	LeadsGroup bool
	// Keyboard is the slot from which the command takes what is typed, if that
	// is a terminal.
	Keyboard int
}

// NoKeyboard is no slot at all.
const NoKeyboard = MaxDescriptors

// Stage is how far a command has come.
type Stage int

// The stages of a command.
const (
	Started Stage = iota + 1
	Failed        // it never ran
	Ended
)

// Reply reports a Stage.
type Reply struct {
	Stage  Stage
	Status syscall.WaitStatus // when Ended
	Noted  bool               // when Ended: the keeper holds denials or a limit for it
	Op     string             // when Failed: OpExec, or what else was tried
	Object string
	Errno  syscall.Errno
}

// OpExec is the Op of a program that could not be executed.
const OpExec = "exec"

// The exit statuses of a client whose command never ran, as a shell has them.
const (
	ExitSandbox       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
)

// ExitStatus returns the status for a command that failed in op with errno.
func ExitStatus(op string, errno syscall.Errno) int {
	switch {
	case op != OpExec:
		return ExitSandbox
	case errno == syscall.ENOENT:
		return ExitNotFound
	}
	return ExitNotExecutable
}

// Keyboard picks a Request's Keyboard from the descriptors of the standard
// streams. A job in the background of its terminal has none. With ownsTerminal,
// it need not be standard input.
func Keyboard(streams [3]int, ownsTerminal bool) int {
	for slot, fd := range streams {
		var foreground int32 // only this process's controlling terminal tells
		_, _, errno := syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(fd), syscall.TIOCGPGRP, uintptr(unsafe.Pointer(&foreground)))
		switch {
		case errno == 0 && int(foreground) != syscall.Getpgrp():
			return NoKeyboard
		case errno == 0 || !ownsTerminal:
			return slot
		}
	}
	return 0
}

// Message is a Request or a Reply.
type Message interface{ fields(*codec) }

func (r *Request) fields(c *codec) {
	c.text(&r.Sandbox)
	c.text(&r.ID)
	c.text(&r.Path)
	c.text(&r.Dir)
	list(c, &r.Args, c.text)
	list(c, &r.Env, c.text)
	list(c, &r.Slots, func(slot *int) { number(c, slot) })
	number(c, &r.Umask)
	c.flag(&r.LeadsGroup)
	number(c, &r.Keyboard)
}

func (r *Reply) fields(c *codec) {
	number(c, &r.Stage)
	number(c, &r.Status)
	c.flag(&r.Noted)
	c.text(&r.Op)
	c.text(&r.Object)
	number(c, &r.Errno)
}

// Write sends m and fds.
func Write(conn syscall.RawConn, m Message, fds ...int) error {
	var c codec
	m.fields(&c)
	return Send(conn, c.buf, fds...)
}

// Read fills m, and returns the descriptors that came with it.
func Read(conn syscall.RawConn, m Message) ([]int, error) {
	payload, fds, err := Receive(conn)
	if err != nil {
		return nil, err
	}
	c := codec{buf: payload, reading: true}
	if m.fields(&c); c.short {
		Close(fds...)
		return nil, syscall.EBADMSG
	}
	return fds, nil
}

// codec runs one list of fields in either direction.
type codec struct {
	buf            []byte
	reading, short bool
}

func number[T ~int | ~uint32 | ~uintptr](c *codec, n *T) {
	switch {
	case !c.reading:
		c.buf = appendUint32(c.buf, int(*n))
	case len(c.buf) < 4:
		c.short = true
	default:
		*n, c.buf = T(uint32At(c.buf)), c.buf[4:]
	}
}

// length codes a count of things that each take at least a byte.
func (c *codec) length(n int) int {
	if number(c, &n); c.reading && n > len(c.buf) {
		c.short = true
		return 0
	}
	return n
}

func (c *codec) text(s *string) {
	if n := c.length(len(*s)); c.reading {
		*s, c.buf = string(c.buf[:n]), c.buf[n:]
	} else {
		c.buf = append(c.buf, *s...)
	}
}

func (c *codec) flag(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if number(c, &n); c.reading {
		*b = n != 0
	}
}

func list[T any](c *codec, items *[]T, item func(*T)) {
	if n := c.length(len(*items)); c.reading {
		*items = make([]T, n)
	}
	for i := range *items {
		item(&(*items)[i])
	}
}

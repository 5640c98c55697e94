// Package console asks for a line on a terminal that commands share.
package console

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

const maxLine = 64 << 10

// Console is an input and an output. It is not safe for concurrent use.
type Console struct {
	in      io.Reader
	out     io.Writer
	pending chan line // a read that outlived its question
}

type line struct {
	text string
	err  error
}

// New returns a Console that reads nothing until it is asked to.
func New(in io.Reader, out io.Writer) *Console { return &Console{in: in, out: out} }

// Ask shows prompt and returns the next line. On a terminal it first drops
// waiting input, and undoes what a command may have done to hide the prompt.
func (c *Console) Ask(ctx context.Context, prompt string) (string, error) {
	if len(c.pending) > 0 {
		c.pending = nil // it answers a question that was withdrawn
	}
	if f, ok := c.in.(*os.File); ok {
		if restore, isTerminal := prepare(f); isTerminal {
			defer restore()
			prompt = plainText + prompt
		}
	}
	if _, err := io.WriteString(c.out, prompt); err != nil {
		return "", err
	}
	if c.pending == nil {
		c.pending = make(chan line, 1)
		go readLine(c.in, c.pending)
	}
	select {
	case l := <-c.pending:
		if c.pending = nil; l.err != nil {
			fmt.Fprintln(c.out)
		}
		return l.text, l.err
	case <-ctx.Done():
		c.interrupt()
		fmt.Fprintln(c.out, "(withdrawn)")
		return "", ctx.Err()
	}
}

// interrupt ends the read if it can, which would otherwise take a line meant for someone else.
func (c *Console) interrupt() {
	if in, ok := c.in.(interface{ SetReadDeadline(time.Time) error }); ok && in.SetReadDeadline(time.Now()) == nil {
		select {
		case <-c.pending:
			c.pending = nil
		case <-time.After(100 * time.Millisecond): // the descriptor was made blocking
		}
		_ = in.SetReadDeadline(time.Time{})
	}
}

// readLine reads a byte at a time, so as to take nothing past the line.
func readLine(in io.Reader, result chan<- line) {
	var text []byte
	for b := make([]byte, 1); len(text) < maxLine; text = append(text, b[0]) {
		if _, err := io.ReadFull(in, b); err != nil {
			result <- line{err: err}
			return
		}
		if b[0] == '\n' {
			result <- line{text: string(text)}
			return
		}
	}
	result <- line{err: fmt.Errorf("the answer is longer than %d bytes", maxLine)}
}

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) (is bool) {
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { is = term.IsTerminal(int(fd)) })
	}
	return is
}

// prepare readies f for a question, if it is a terminal.
func prepare(f *os.File) (restore func(), isTerminal bool) {
	conn, err := f.SyscallConn() // unlike Fd, it keeps deadlines working
	if err != nil {
		return nil, false
	}
	var undo func(fd uintptr)
	if err := conn.Control(func(fd uintptr) { undo = cook(fd) }); err != nil || undo == nil {
		return nil, false
	}
	return func() { _ = conn.Control(undo) }, true
}

// Package cmdio connects the streams of an exec.Cmd as its Start would, for a
// command that some other process starts.
package cmdio

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Streams are one command's files, and the copying to and from them.
type Streams struct {
	Files []*os.File // by descriptor number; nil for the null device, or for none

	theirs, ours []*os.File // the ends of the pipes that were made
	copies       []func() error
	results      chan error
	delay        time.Duration
}

// Open makes a pipe for each stream of cmd that is not a file.
func Open(cmd *exec.Cmd) (*Streams, error) {
	s := &Streams{Files: append(make([]*os.File, 3), cmd.ExtraFiles...), delay: cmd.WaitDelay}
	err := errors.Join(s.input(cmd.Stdin), s.output(1, cmd.Stdout))
	if same(cmd.Stdout, cmd.Stderr) {
		s.Files[2] = s.Files[1]
	} else {
		err = errors.Join(err, s.output(2, cmd.Stderr))
	}
	if err != nil {
		s.Abandon()
		return nil, err
	}
	return s, nil
}

// same is a == b, and false for types that cannot be compared.
func same(a, b any) bool {
	defer func() { _ = recover() }()
	return a == b
}

func (s *Streams) input(from io.Reader) error {
	if file, ok := from.(*os.File); ok || from == nil {
		s.Files[0] = file
		return nil
	}
	r, w, err := os.Pipe()
	if err == nil {
		s.add(0, r, w, func() error {
			if _, err := io.Copy(w, from); !errors.Is(err, syscall.EPIPE) { // a command need not read it all
				return err
			}
			return nil
		})
	}
	return err
}

func (s *Streams) output(slot int, to io.Writer) error {
	if file, ok := to.(*os.File); ok || to == nil {
		s.Files[slot] = file
		return nil
	}
	r, w, err := os.Pipe()
	if err == nil {
		s.add(slot, w, r, func() error { _, err := io.Copy(to, r); return err })
	}
	return err
}

func (s *Streams) add(slot int, theirs, ours *os.File, transfer func() error) {
	s.Files[slot], s.theirs, s.ours = theirs, append(s.theirs, theirs), append(s.ours, ours)
	s.copies = append(s.copies, func() error { defer ours.Close(); return transfer() })
}

// Abandon closes the pipes of a command that did not start.
func (s *Streams) Abandon() {
	closeAll(s.theirs)
	closeAll(s.ours)
}

// Start begins copying, once the command has its descriptors.
func (s *Streams) Start() {
	closeAll(s.theirs)
	s.results = make(chan error, len(s.copies))
	for _, transfer := range s.copies {
		go func() { s.results <- transfer() }()
	}
}

// Wait waits for the copying once the command has ended, for at most the Cmd's
// WaitDelay if it has one.
func (s *Streams) Wait() (err error) {
	var late <-chan time.Time
	if s.delay > 0 {
		late = time.After(s.delay)
	}
	for pending := len(s.copies); pending > 0; {
		select {
		case result := <-s.results:
			if pending--; err == nil {
				err = result
			}
		case <-late:
			closeAll(s.ours)
			err = exec.ErrWaitDelay
		}
	}
	return err
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

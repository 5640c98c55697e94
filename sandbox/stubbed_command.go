//go:build darwin || windows

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/cordon/cordon/internal/launch"
)

func (s *stubbed) wrap(cmd *exec.Cmd, id string) error {
	t := s.server.Ticket(id, cmd.Path, commandOf(cmd))
	if old, ok := ticketOf(cmd); ok && !s.server.Issued(old) {
		return errOtherSandbox
	} else if ok {
		t.Path, t.Line = old.Path, old.Line
	}
	// Start itself can no longer tell that the program is missing.
	if _, err := exec.LookPath(t.Path); filepath.IsAbs(t.Path) && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound)) {
		return err
	}
	return s.redirect(cmd, t)
}

func (s *stubbed) result(cmd *exec.Cmd) (string, Result, error) {
	t, ok := ticketOf(cmd)
	if !ok || !s.server.Issued(t) {
		return "", Result{}, errOtherSandbox
	}
	r := resultOf(cmd.ProcessState)
	err := s.addOutcome(&r, t)
	return t.ID, r, err
}

// addOutcome adds what the host saw of a command to how it ended.
func (s *stubbed) addOutcome(r *Result, t launch.Ticket) error {
	outcome, known := s.server.Outcome(t.ID)
	switch errno, isErrno := errors.AsType[syscall.Errno](outcome.NotRun); {
	case !known && slices.Contains(launchFailures[:], r.ExitCode):
		return errors.New("sandbox: the command could not be confined, and did not run; its standard error says why")
	case isErrno:
		return &exec.Error{Name: t.Path, Err: errno}
	case outcome.NotRun != nil:
		return outcome.NotRun
	case outcome.TimedOut:
		r.Limit = LimitWallTime
	}
	s.explain(r, t.ID)
	return nil
}

// stubChild is a command that Start started.
type stubChild struct {
	running
	sandbox *stubbed
	ticket  launch.Ticket
}

func (s *stubbed) start(cmd *exec.Cmd, id string) (running, error) {
	own := copyOf(cmd)
	if err := s.wrap(own, id); err != nil {
		return nil, err
	}
	// Start would blame the program for a missing directory.
	if _, err := os.Stat(own.Dir); own.Dir != "" && err != nil {
		return nil, &fs.PathError{Op: "chdir", Path: own.Dir, Err: errors.Unwrap(err)}
	}
	t, _ := ticketOf(own)
	process, err := startChild(own)
	return stubChild{process, s, t}, err
}

func (c stubChild) signal(sig syscall.Signal) error {
	err := c.running.signal(sig)
	if sig == syscall.SIGKILL {
		c.sandbox.server.Kill(c.ticket.ID)
	}
	return err
}

func (c stubChild) wait() (Result, error) {
	r, err := c.running.wait()
	if notRun := c.sandbox.addOutcome(&r, c.ticket); notRun != nil {
		return Result{}, notRun
	}
	return r, err
}

package sandbox

import (
	"context"
	"os/exec"
	"sync"
	"syscall"
)

// running is a command that a backend started.
type running interface {
	// signal with SIGKILL ends the command's whole tree.
	signal(syscall.Signal) error
	wait() (Result, error)
}

// Process is a command that [Sandbox.Start] started.
type Process struct {
	running
	waitOnce func() (Result, error)
}

// Run runs what cmd describes and waits for it. It reads the Cmd's Path, Args,
// Env, Dir, streams, ExtraFiles and WaitDelay, and leaves the Cmd unstarted, so
// methods such as StdoutPipe are only for [Sandbox.Command].
//
// An exit status is not an error. The error is an [*exec.Error] for a program
// that cannot be run, ctx's error or [ErrClosed] if that ended the command, and
// otherwise says what kept the command from starting.
func (s *Sandbox) Run(ctx context.Context, cmd *exec.Cmd) (Result, error) {
	p, err := s.Start(ctx, cmd)
	if err != nil {
		return Result{}, err
	}
	return p.Wait()
}

// Start is the first half of [Sandbox.Run], for a host that sends signals.
func (s *Sandbox) Start(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	switch {
	case cmd.Err != nil:
		return nil, cmd.Err
	case cmd.Process != nil:
		return nil, errStarted
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	p, id, command := new(Process), s.network.nextID(), commandOf(cmd)
	if err := s.use(func() (err error) { p.running, err = s.backend.start(cmd, id); return err }); err != nil {
		return nil, err
	}
	// A backend may have only asked for the start. Close must not wait for the rest.
	if asked, ok := p.running.(interface{ started(context.Context) error }); ok {
		if err := asked.started(ctx); err != nil {
			return nil, err
		}
	}
	stop := context.AfterFunc(ctx, func() { _ = p.signal(syscall.SIGKILL) })
	p.waitOnce = sync.OnceValues(func() (Result, error) {
		r, err := p.wait()
		if cancelled := !stop(); cancelled && err == nil {
			err = ctx.Err()
		}
		if err == nil && r.Signal == syscall.SIGKILL && r.Limit == "" && s.ended.Err() != nil {
			err = ErrClosed
		}
		r.Denials = append(r.Denials, s.network.refusals(id)...)
		return r.explained(s.policy, command), err
	})
	return p, nil
}

// Signal sends sig to the command. SIGKILL ends everything that it started.
func (p *Process) Signal(sig syscall.Signal) error { return p.signal(sig) }

// Wait waits for the command and its output, and returns as [Sandbox.Run] does.
// It must be called to free the Process.
func (p *Process) Wait() (Result, error) { return p.waitOnce() }

// Package sandbox runs commands confined by a [policy.Policy].
//
// [New] builds a sandbox once. [Sandbox.Command] and [Sandbox.Wrap] then give a
// real [exec.Cmd] that runs inside it, and [Sandbox.Run] is a quicker way for a
// command whose Cmd the host does not need to keep. Unless the policy is
// [policy.DangerFullAccess], a command and everything it starts:
//
//  1. writes only where the policy says, metadata and links included;
//  2. cannot change, move or create a protected path, such as .git;
//  3. cannot read a denied path;
//  4. has only the network and the host's sockets that the policy grants;
//  5. cannot signal or inspect an outside process, nor type into the host's terminal;
//  6. ends with its whole tree when it is killed, and when the sandbox closes.
//
// If a host cannot keep one of these, New fails with a [*SetupError]. The macOS
// and Windows backends have not been run on real machines.
//
// The commands of one sandbox share a loopback interface and can signal each
// other, so one can start a server and the next can use it.
//
// New runs the host's own binary again to hold or to test the sandbox, and takes
// it over before main. Init functions that Go orders earlier therefore run once
// more for each sandbox; [WithHelper] avoids that.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"

	"github.com/cordon/cordon/policy"
)

// Sandbox confines commands. It is safe for concurrent use.
type Sandbox struct {
	policy  *policy.Policy
	backend backend
	network *network

	open    sync.RWMutex // held shared while the backend is in use
	ended   context.Context
	end     context.CancelFunc
	closing sync.Once
}

// backend is one way of confining commands. Each platform has openBackend.
type backend interface {
	report() Report
	// wrap changes cmd so that it can only run confined.
	wrap(cmd *exec.Cmd, id string) error
	// start runs what cmd describes, and leaves cmd alone.
	start(cmd *exec.Cmd, id string) (running, error)
	// result says what is known of a wrapped command beyond its ProcessState.
	result(cmd *exec.Cmd) (id string, r Result, err error)
	rescan() error
	loopback
	close()
}

// New builds a sandbox. Its error is a [*SetupError].
func New(p *policy.Policy, opts ...Option) (*Sandbox, error) {
	if p == nil || p.Mode() == "" {
		return nil, &SetupError{Err: errors.New("there is no policy"), Remedy: "make one with policy.Load"}
	}
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	for _, gap := range o.accepted {
		if !slices.Contains(allGaps, gap) {
			return nil, &SetupError{Err: fmt.Errorf("there is no gap %q", gap), Remedy: "choose from " + listGaps(allGaps)}
		}
	}
	s := &Sandbox{policy: p, backend: unconfined{p}}
	s.ended, s.end = context.WithCancel(context.Background())
	var err error
	if p.Mode() != policy.DangerFullAccess {
		s.backend, err = openBackend(p, o)
	}
	if err == nil {
		if s.network, err = openNetwork(s.ended, p, o, s.backend); err != nil {
			s.backend.close()
		}
	}
	if err != nil {
		s.end()
		return nil, asSetupError(err)
	}
	return s, nil
}

// use runs f unless the sandbox is closed, and keeps it open meanwhile.
func (s *Sandbox) use(f func() error) error {
	s.open.RLock()
	defer s.open.RUnlock()
	if s.ended.Err() != nil {
		return ErrClosed
	}
	return f()
}

// Report says how commands are confined, and what this host lacks.
func (s *Sandbox) Report() Report { return s.backend.report() }

// Command is [exec.CommandContext] for a confined command, with Dir set to the
// workspace. If the command is refused, the reason waits in the Cmd's Err.
func (s *Sandbox) Command(ctx context.Context, name string, arg ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, arg...)
	cmd.Dir = s.policy.Dir()
	_ = s.Wrap(cmd)
	return cmd
}

// Wrap confines a Cmd that has not been started. It replaces Path and adds to
// Args; every other field stays the host's, to set before or after. Env and Dir
// never widen the policy, and Env passes through the policy's filter.
//
// On an error, the Cmd can no longer be started.
func (s *Sandbox) Wrap(cmd *exec.Cmd) error {
	if cmd.Process != nil {
		return errStarted
	}
	if cmd.Err == nil {
		cmd.Err = s.use(func() error { return s.backend.wrap(cmd, s.network.nextID()) })
	}
	return cmd.Err
}

// Result returns the outcome of a Cmd from [Sandbox.Command] or [Sandbox.Wrap],
// once it has been waited for. It fails as [Sandbox.Run] does if the command
// never ran, which its exit status of 125, 126 or 127 cannot tell for sure.
// Details are kept for the last thousand commands.
func (s *Sandbox) Result(cmd *exec.Cmd) (Result, error) {
	switch {
	case cmd.Err != nil:
		return Result{}, cmd.Err
	case cmd.ProcessState == nil:
		return Result{}, errors.New("sandbox: the command did not start, or has not been waited for")
	}
	var r Result
	err := s.use(func() (err error) {
		var id string
		id, r, err = s.backend.result(cmd)
		r.Denials = append(r.Denials, s.network.refusals(id)...)
		return err
	})
	ended := resultOf(cmd.ProcessState)
	r.ExitCode, r.Signal = ended.ExitCode, ended.Signal
	return r.explained(s.policy, commandOf(cmd)), err
}

// Rescan protects the repositories, and hides the matches of deny globs, that
// have appeared since the sandbox was built. It never lifts a restriction, nor
// takes back what a running command has open. After an error, build a new sandbox.
func (s *Sandbox) Rescan() error { return s.use(s.backend.rescan) }

// Close ends every process in the sandbox, and returns when they have gone.
// Under [policy.DangerFullAccess] it ends nothing.
func (s *Sandbox) Close() error {
	s.closing.Do(func() {
		s.open.Lock()
		s.end()
		s.open.Unlock()
		s.backend.close()
		s.network.close()
	})
	return nil
}

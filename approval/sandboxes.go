package approval

import (
	"errors"
	"slices"
	"sync"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// sandboxes are those that a Gate has open.
type sandboxes struct {
	mu      sync.Mutex
	closed  bool
	open    []*sandbox.Sandbox // replaced ones too, for the jobs that they may hold
	grants  []Grant            // approved for the session
	session *lease             // built with grants, when a command first needs it
}

// lease is a sandbox for one run.
type lease struct {
	*sandbox.Sandbox
	policy  *policy.Policy
	grants  []Grant
	release func() error
}

// lease returns the session's sandbox or, for rights that were approved once, a new one.
func (g *Gate) lease(once []Grant, unconfined bool) (*lease, error) {
	s := &g.sandboxes
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, sandbox.ErrClosed
	}
	shared := len(once) == 0 && !unconfined
	if shared && s.session != nil {
		return s.session, nil
	}

	l := &lease{grants: slices.Concat(s.grants, once), release: func() error { return nil }}
	var err error
	if unconfined {
		l.policy, err = g.policy.Derive(policy.Change{Mode: policy.DangerFullAccess})
	} else {
		l.policy, err = widen(g.policy, g.rules.Load(), l.grants)
	}
	if err != nil {
		return nil, err
	}
	options := append([]sandbox.Option{sandbox.WithDenials(), sandbox.WithHostApprover(g.approveHost)}, g.config.Sandbox...)
	if l.Sandbox, err = sandbox.New(l.policy, options...); err != nil {
		return nil, err
	}
	if s.open = append(s.open, l.Sandbox); shared {
		s.session = l
	} else {
		l.release = func() error { return s.discard(l.Sandbox) }
	}
	return l, nil
}

// keep adds grants to the sandbox of every later command.
func (s *sandboxes) keep(grants []Grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, grant := range grants {
		if !slices.Contains(s.grants, grant) {
			s.grants, s.session = append(s.grants, grant), nil
		}
	}
}

func (s *sandboxes) discard(sb *sandbox.Sandbox) error {
	s.mu.Lock()
	s.open = slices.DeleteFunc(s.open, func(other *sandbox.Sandbox) bool { return other == sb })
	s.mu.Unlock()
	return sb.Close()
}

func (s *sandboxes) close() (err error) {
	s.mu.Lock()
	open := s.open
	s.open, s.closed = nil, true
	s.mu.Unlock()
	for _, sb := range open {
		err = errors.Join(err, sb.Close())
	}
	return err
}

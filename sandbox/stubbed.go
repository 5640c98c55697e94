//go:build darwin || windows

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/launch"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/selfcheck"
	"github.com/cordon/cordon/policy"
)

func init() {
	selfcheck.TakeOver()
	launch.TakeOver()
}

// stubbed is the backend of macOS and of Windows: each command is a child of
// the host that starts as a stub. The methods that differ are in backend_*.go.
type stubbed struct {
	platform
	policy  *policy.Policy
	summary Report
	server  *launch.Server
	undo    []func() // run backwards by close

	program       string // serves as stub and as canary
	scratch, temp string // commands may write only the second
	scene         selfcheck.Scene
	defaults      []caches.Variable

	mu        sync.Mutex
	entries   pathtree.Tree[policy.Entry] // the policy's and the sandbox's own
	ports     []uint16                    // the proxy's
	variables func(id string) []string
}

func openBackend(p *policy.Policy, o options) (backend, error) {
	if o.backend != "" && o.backend != thisBackend {
		return nil, &SetupError{Err: fmt.Errorf("this system has no backend %q", o.backend), Remedy: "leave the choice to New"}
	}
	s := &stubbed{policy: p, summary: Report{Backend: thisBackend}}
	for _, step := range []func(options) error{s.admit, s.findProgram, s.layOut, s.confine, s.prove} {
		if err := step(o); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

func (s *stubbed) findProgram(o options) (err error) {
	switch {
	case o.helper != "":
		s.program, err = vetHelper(s.policy, o.helper)
	case builtAsProgram():
		s.program, err = os.Executable()
	default:
		err = needsHelper()
	}
	if err != nil {
		return err
	}
	target, err := realpath.Resolve(s.program)
	s.program = target.Path
	return err
}

// layOut makes the sandbox's own directories, and gathers its entries.
func (s *stubbed) layOut(options) error {
	scratch, err := findScratch(s.policy, os.MkdirTemp)
	if err != nil {
		return err
	}
	s.undo = append(s.undo, func() { _ = os.RemoveAll(scratch) })
	s.scratch, s.temp = scratch, filepath.Join(scratch, "tmp")
	if s.scene, err = selfcheck.Prepare(filepath.Join(scratch, "check")); err == nil {
		err = os.Mkdir(s.temp, 0o700)
	}
	if err != nil {
		return err
	}
	private, _ := cacheDirs(s.policy, s.temp)
	for _, c := range caches.For(s.policy, private, "") {
		s.defaults = append(s.defaults, c.Redirected...)
	}
	scanned, err := s.policy.Scan()
	own := []policy.Entry{{Path: scratch, Access: policy.Read}, {Path: s.temp, Access: policy.Write}, {Path: private, Access: policy.Write}}
	s.entries = pathtree.Tree[policy.Entry]{}
	for _, e := range slices.Concat(scanned, own, s.scene.Entries()) {
		s.entries[e.Path] = e
	}
	return err
}

func (s *stubbed) sortedEntries() []policy.Entry {
	return slices.SortedFunc(maps.Values(s.entries), func(a, b policy.Entry) int { return strings.Compare(a.Path, b.Path) })
}

// require fails unless the host has accepted every one of gaps.
func (s *stubbed) require(o options, gaps []Gap, problem string) error {
	s.summary.Gaps = append(s.summary.Gaps, gaps...)
	if missing := slices.DeleteFunc(slices.Clone(gaps), o.accepts); len(missing) > 0 {
		return &SetupError{Err: errors.New(problem), Remedy: gapRemedy, Gaps: missing}
	}
	return nil
}

func unenforceable(limit Limit) error {
	return &SetupError{Err: fmt.Errorf("the %s backend cannot enforce a %s limit: %w", thisBackend, limit, errors.ErrUnsupported), Remedy: "remove it from cordon.limits"}
}

// serve starts answering stubs. killAll ends every process in the sandbox.
func (s *stubbed) serve(l launch.Listener, orders launch.Orders, follow func(pid int, id string) (launch.Tree, error), killAll func()) {
	orders.Environment, orders.Defaults, orders.WallTime = s.policy.Environment(), s.defaults, s.policy.Limits().WallTime
	s.server = launch.Serve(l, launch.Config{Follow: follow, Orders: func(id string) launch.Orders {
		s.mu.Lock()
		defer s.mu.Unlock()
		own := orders
		if s.variables != nil {
			own.Variables = s.variables(id)
		}
		if id == canaryID {
			own.WallTime = 0 // a short one is no reason for New to fail
		}
		return own
	}})
	s.undo = append(s.undo, func() { s.server.Close(killAll) })
}

const canaryID = "check"

// prove is the self-check: the canary runs as any command would.
func (s *stubbed) prove(o options) error {
	canary := func(ctx context.Context, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, s.program, args...)
		cmd.Err = s.wrap(cmd, canaryID)
		return cmd
	}
	if err := s.scene.Prove(context.Background(), canary, s.claims()...); err != nil && !o.unchecked {
		return &SetupError{Err: err, Remedy: lastResort}
	}
	return nil
}

func (s *stubbed) close() {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
}

func (s *stubbed) report() Report {
	r := s.summary
	r.Features, r.Gaps, r.Missing = slices.Clone(r.Features), slices.Clone(r.Gaps), slices.Clone(r.Missing)
	return r
}

func (s *stubbed) rescan() error {
	scanned, err := s.policy.Scan()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range scanned {
		if now, _ := s.entries.Deepest(e.Path); e.Access < now.Access {
			s.entries[e.Path] = e
		}
	}
	return s.tighten()
}

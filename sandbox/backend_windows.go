package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/sys/windows"

	"github.com/cordon/cordon/internal/acl"
	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/launch"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/selfcheck"
	"github.com/cordon/cordon/policy"
)

const (
	thisBackend = Unelevated
	lastResort  = "run the host in WSL2, with the Linux sandbox"
	gapRemedy   = lastResort
)

var launchFailures = [...]int{launch.StatusFailed}

type platform struct {
	seed    string // of the sandbox's SIDs
	journal *acl.Journal
	pins    map[string]*os.File
}

// admit refuses what a restricted token cannot do, before anything is made.
func (s *stubbed) admit(o options) error {
	const choices = `set windows.sandbox = "unelevated" and accept its gaps, or ` + lastResort
	switch mode := s.policy.Features().WindowsSandbox; {
	case mode == "" && o.backend == "":
		return &SetupError{Err: errors.New("no Windows sandbox has been chosen"), Remedy: choices}
	case mode != "" && mode != string(Unelevated):
		return &SetupError{Err: fmt.Errorf("cordon has no %q sandbox for Windows: %w", mode, errors.ErrUnsupported), Remedy: choices}
	case s.policy.Limits().FileSize > 0:
		return unenforceable(LimitFileSize)
	}
	version := windows.RtlGetVersion()
	s.summary.Features = []string{fmt.Sprintf("Windows %d.%d.%d", version.MajorVersion, version.MinorVersion, version.BuildNumber)}
	s.summary.Missing = []string{"denials, but for the proxy's: Windows reports them only to an administrator"}

	// Every policy hides the credential stores, and a writable root always has
	// protected names that may be absent.
	gaps := []Gap{GapDeniedReads, GapEveryoneWritable, GapDeleteChild, GapOutsideProcesses}
	if s.policy.Mode() != policy.ReadOnly {
		gaps = append(gaps, GapAbsentNames)
	}
	if s.policy.Network().Mode != policy.NetworkOpen {
		gaps = append(gaps, GapNetwork)
	}
	if err := s.require(o, gaps, "the unelevated Windows sandbox cannot keep every guarantee"); err != nil {
		return err
	}
	state := s.policy.Locations().State
	if pathtree.Within(state, s.policy.Dir()) {
		return &SetupError{
			Err:    fmt.Errorf("the journal of changes to permissions would lie in the workspace, in %s", state),
			Remedy: "choose a narrower workspace, or point XDG_CACHE_HOME elsewhere",
		}
	}
	return os.MkdirAll(state, 0o700)
}

func (s *stubbed) confine(options) error {
	s.seed, s.pins = rand.Text(), map[string]*os.File{}
	s.undo = append(s.undo, func() {
		for _, pin := range s.pins {
			_ = pin.Close()
		}
		if s.journal != nil {
			_ = s.journal.Undo() // what it cannot undo stays on record, for a later sandbox
		}
	})
	if err := s.copyProgram(); err != nil {
		return fmt.Errorf("copying the stub: %w", err)
	}
	if s.policy.Locations().TempDir == "" || caches.Temp(s.policy, s.temp) != nil {
		for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
			s.defaults = append(s.defaults, caches.Variable{Name: name, Value: s.temp, Host: os.Getenv(name)})
		}
	}
	plan, err := acl.NewPlan(s.sortedEntries(), s.seed, acl.KindOf)
	if err != nil {
		return &SetupError{Err: err, Remedy: "name narrower writable roots, or " + lastResort}
	}
	for _, path := range plan.Ungranted {
		s.summary.Missing = append(s.summary.Missing, fmt.Sprintf("a grant on %q: it does not exist", path))
	}
	if s.journal, err = acl.OpenJournal(s.policy.Locations().State, s.scratch); err != nil {
		return err
	}
	if err := s.apply(plan); err != nil {
		return err
	}

	job, err := launch.NewJob()
	if err != nil {
		return err
	}
	s.undo = append(s.undo, job.Release)
	l, err := launch.Listen("cordon-" + rand.Text())
	if err != nil {
		return err
	}
	follow := func(pid int, _ string) (launch.Tree, error) { return job.Follow(pid, s.policy.Limits()) }
	s.serve(l, launch.Orders{SIDs: plan.SIDs()}, follow, job.Kill)
	return nil
}

// copyProgram puts the stub, which runs unconfined, where no command can
// replace it or put a library beside it.
func (s *stubbed) copyProgram() error {
	from, err := os.Open(s.program)
	if err != nil {
		return err
	}
	defer from.Close()
	s.program = filepath.Join(s.scratch, launch.StubName)
	to, err := os.OpenFile(s.program, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Close()); err == nil {
		s.pins[s.program], err = acl.Pin(s.program)
	}
	return err
}

func (s *stubbed) apply(plan acl.Plan) (err error) {
	for _, path := range plan.Pins {
		if s.pins[path] == nil {
			if s.pins[path], err = acl.Pin(path); err != nil {
				return err
			}
		}
	}
	return s.journal.Apply(plan.Edits)
}

// tighten adds denials, and no grant: a root that was absent may be a command's work.
func (s *stubbed) tighten() error {
	plan, err := acl.NewPlan(s.sortedEntries(), s.seed, acl.KindOf)
	if err != nil {
		return err
	}
	plan.Edits = slices.DeleteFunc(plan.Edits, func(e acl.Edit) bool { return e.Allow })
	return s.apply(plan)
}

func (*stubbed) claims() []selfcheck.Guarantee {
	return []selfcheck.Guarantee{selfcheck.Writes, selfcheck.ProtectedPaths}
}

func (*stubbed) explain(*Result, string) {}

func (s *stubbed) redirect(cmd *exec.Cmd, t launch.Ticket) error {
	if cmd.SysProcAttr != nil && cmd.SysProcAttr.CmdLine != "" { // it would replace the ticket
		attr := *cmd.SysProcAttr
		t.Line, attr.CmdLine, cmd.SysProcAttr = attr.CmdLine, "", &attr
	}
	cmd.Path, cmd.Args = s.program, t.Argv(s.program)
	return nil
}

func ticketOf(cmd *exec.Cmd) (launch.Ticket, bool) {
	t, ok := launch.ParseTicket(cmd.Args)
	return t, ok && filepath.Base(cmd.Path) == launch.StubName
}

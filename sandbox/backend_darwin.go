package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/launch"
	"github.com/cordon/cordon/internal/seatbelt"
	"github.com/cordon/cordon/internal/selfcheck"
	"github.com/cordon/cordon/policy"
)

func init() { seatbelt.TakeOverKeeper() }

const (
	thisBackend = Seatbelt
	lastResort  = "run the host in a Linux virtual machine or container"
	gapRemedy   = "turn System Integrity Protection on"
)

// launchFailures are the statuses of the stub, and of sandbox-exec when it
// cannot compile or apply a profile.
var launchFailures = [...]int{launch.StatusFailed, 65, 71}

type platform struct {
	mark              seatbelt.Mark
	socket            string        // where stubs reach the host
	loopback, sockets bool          // shared with the host
	log               *seatbelt.Log // nil without denials
}

// admit refuses what Seatbelt cannot do, before anything is made.
func (s *stubbed) admit(o options) error {
	switch limits := s.policy.Limits(); {
	case seatbelt.Inside():
		return &SetupError{
			Err:    errors.New("this process is inside a Seatbelt sandbox already, and macOS applies no second one"),
			Remedy: "start it outside, or rely on the outer sandbox with sandbox_mode = \"danger-full-access\"",
		}
	case limits.Processes > 0:
		return unenforceable(LimitProcesses)
	case limits.Memory > 0:
		return unenforceable(LimitMemory)
	}
	version, _ := syscall.Sysctl("kern.osproductversion")
	s.summary.Features = []string{"macOS " + version}
	s.summary.Missing = []string{"signals from one command to another's processes, and warm caches: macOS has no namespaces"}
	share := func(gap Gap, what string) bool {
		if o.accepts(gap) {
			s.summary.Gaps = append(s.summary.Gaps, gap)
		} else {
			s.summary.Missing = append(s.summary.Missing, fmt.Sprintf("%s: they cannot be told from the host's; accept the gap %s to allow both", what, gap))
		}
		return o.accepts(gap)
	}
	s.loopback = s.policy.Network().Mode != policy.NetworkOpen && share(GapHostLoopback, "commands' own servers on loopback")
	s.sockets = share(GapHostSockets, "commands' own Unix sockets, but for pairs")
	if !seatbelt.LoaderIsDeaf() {
		return s.require(o, []Gap{GapLoaderVariables}, "a DYLD_ variable in a command's environment could load code outside the sandbox")
	}
	return nil
}

func (s *stubbed) confine(o options) error {
	dir, err := os.MkdirTemp("/private/tmp", "cordon-") // a socket's path must be short
	if err != nil {
		return err
	}
	s.undo = append(s.undo, func() { _ = os.RemoveAll(dir) })
	s.mark, s.socket = seatbelt.NewMark(), filepath.Join(dir, "host")
	for _, path := range []string{dir, s.program} {
		s.entries[path] = policy.Entry{Path: path, Access: policy.Read}
	}
	s.defaults = append(s.defaults, caches.Temp(s.policy, s.temp)...)

	keeper, err := seatbelt.StartKeeper(s.program, s.mark, s.scratch, dir)
	if err != nil {
		return err
	}
	s.undo = append(s.undo, keeper.Close)
	if o.denials {
		if s.log, err = seatbelt.OpenLog(s.mark, keeper); err == nil {
			s.undo = append(s.undo, s.log.Close)
		} else {
			s.summary.Missing = append(s.summary.Missing, "denials: "+err.Error())
		}
	}
	l, err := launch.Listen(s.socket)
	if err != nil {
		return err
	}
	follow := func(pid int, id string) (launch.Tree, error) { return seatbelt.Follow(pid, s.mark.Command(id)) }
	s.serve(l, launch.Orders{FileSize: s.policy.Limits().FileSize}, follow, func() { _ = s.mark.Kill() })
	return nil
}

func (s *stubbed) claims() []selfcheck.Guarantee {
	claims := []selfcheck.Guarantee{selfcheck.Writes, selfcheck.ProtectedPaths, selfcheck.AbsentNames, selfcheck.Reads, selfcheck.Signals}
	if s.policy.Network().Mode != policy.NetworkOpen && !s.loopback {
		claims = append(claims, selfcheck.Network)
	}
	return claims
}

// profile needs s.mu.
func (s *stubbed) profile() (*seatbelt.Profile, error) {
	network := s.policy.Network()
	network.UnixSockets = append(slices.Clone(network.UnixSockets), s.socket)
	return seatbelt.Generate(seatbelt.Spec{Entries: s.sortedEntries(), Network: network, Ports: s.ports, Loopback: s.loopback, Sockets: s.sockets})
}

// tighten only checks that the entries still fit: each command gets a new profile.
func (s *stubbed) tighten() error {
	_, err := s.profile()
	return err
}

// redirect runs the stub inside the sandbox, so that nothing but sandbox-exec
// sees the Cmd's Env unconfined.
func (s *stubbed) redirect(cmd *exec.Cmd, t launch.Ticket) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	profile, err := s.profile()
	if err == nil {
		cmd.Path, cmd.Args = seatbelt.Program, append(profile.Argv(s.mark, s.mark.Command(t.ID)), t.Argv(s.program)...)
	}
	return err
}

func ticketOf(cmd *exec.Cmd) (launch.Ticket, bool) {
	t, ok := launch.ParseTicket(cmd.Args[slices.Index(cmd.Args, "--")+1:])
	return t, ok && cmd.Path == seatbelt.Program
}

func (s *stubbed) explain(r *Result, id string) {
	if r.Signal == syscall.SIGXFSZ && s.policy.Limits().FileSize > 0 {
		r.Limit = LimitFileSize
	}
	if s.log != nil {
		for _, d := range s.log.Denials(id) {
			r.Denials = append(r.Denials, Denial{Op: Op(d.Op), Target: d.Target})
		}
	}
}

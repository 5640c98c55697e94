package sandbox

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// Result is how a command ended.
type Result struct {
	ExitCode int            // -1 if a signal ended it
	Signal   syscall.Signal // 0 if none did
	Limit    Limit          // the cap that ended it, if one is known to have
	// Denials is empty without [WithDenials]. It holds each denial once, and
	// only the first hundred.
	Denials []Denial
}

// Limit names one of [policy.Limits].
type Limit string

// The caps that can end a command.
const (
	LimitProcesses Limit = "processes"
	LimitMemory    Limit = "memory"
	LimitFileSize  Limit = "file-size"
	LimitWallTime  Limit = "wall-time"
)

// Op is the kind of a refused operation.
type Op string

// The kinds of operation, and what their targets are.
const (
	OpRead       Op = "read"        // a path
	OpWrite      Op = "write"       // a path
	OpConnect    Op = "connect"     // host:port, or "udp" for datagrams that were refused before a peer was named
	OpUnixSocket Op = "unix-socket" // a path, or @ and an abstract name
	OpSignal     Op = "signal"      // a process id
)

// Denial is an operation that the sandbox was seen to refuse. The command chose
// its Target, so take care in showing that; String does.
type Denial struct {
	Op      Op           `json:"op"`
	Target  string       `json:"target"`
	Entry   policy.Entry `json:"entry,omitzero"` // for a path, the entry that decided
	Command []string     `json:"command"`
	Remedy  string       `json:"remedy,omitempty"` // the setting that would allow it, if there is one
}

func (d Denial) String() string {
	text := fmt.Sprintf("%s %q", d.Op, d.Target)
	if d.Remedy != "" {
		text += ": to allow it, " + d.Remedy
	}
	return text
}

func resultOf(state *os.ProcessState) Result {
	status, _ := state.Sys().(syscall.WaitStatus)
	return resultOfStatus(status)
}

func resultOfStatus(status syscall.WaitStatus) Result {
	if status.Signaled() {
		return Result{ExitCode: -1, Signal: status.Signal()}
	}
	return Result{ExitCode: status.ExitStatus()}
}

// explained adds what the policy knows to each denial.
func (r Result) explained(p *policy.Policy, command []string) Result {
	r.Denials = r.Denials[:min(len(r.Denials), refusalsPerCommand)] // the proxy has a count of its own
	for i := range r.Denials {
		d := &r.Denials[i]
		if d.Command = command; d.Op == OpRead || d.Op == OpWrite {
			d.Entry = p.Check(d.Target)
		}
		d.Remedy = remedy(p, *d)
	}
	return r
}

func remedy(p *policy.Policy, d Denial) string {
	switch d.Op {
	case OpRead, OpWrite:
		return pathRemedy(p, d)
	case OpUnixSocket:
		if filepath.IsAbs(d.Target) {
			return fmt.Sprintf(`set cordon.network.unix_sockets.%q = "allow"`, d.Target)
		}
	case OpConnect:
		if d.Remedy != "" && p.Network().Managed {
			return "" // the requirements fix the list
		} else if d.Remedy != "" {
			return d.Remedy // the proxy knows which setting did
		}
		if port, ok := hostPort(d.Target); ok {
			return fmt.Sprintf("add %d to cordon.network.host_ports", port)
		}
		if p.Network().Mode == policy.NetworkProxied {
			return "list the host in cordon.network.domains, and have the program use the proxy variables"
		}
		return "set sandbox_workspace_write.network_access = true, and list the hosts in cordon.network.domains to allow only those"
	}
	return ""
}

// hostPort returns the port of a target on the host's loopback. The resolver's
// does not count: whoever asks it wants the network.
func hostPort(target string) (uint16, bool) {
	const dns = 53
	to, err := netip.ParseAddrPort(target)
	return to.Port(), err == nil && (to.Addr().IsLoopback() || to.Addr().IsUnspecified()) && to.Port() != dns
}

func pathRemedy(p *policy.Policy, d Denial) string {
	switch {
	case d.Entry.Access == policy.Write:
		return "" // it holds a protected path, or belongs to an outside process
	case d.Entry.Access == policy.Deny && d.Entry.Origin.Layer != policy.LayerBuiltIn && d.Entry.Path != "/":
		return "change " + strconv.Quote(d.Entry.Origin.String())
	case d.Entry.Access == policy.Deny:
		return fmt.Sprintf("set permissions.NAME.filesystem.%q = %q", d.Target, d.Op)
	case d.Entry.Protected:
		return opening(d.Entry, "use ")
	case p.Mode() == policy.ReadOnly && pathtree.Within(d.Target, p.Dir()):
		if wider, err := p.Derive(policy.Change{Mode: policy.WorkspaceWrite}); err == nil {
			if e := wider.Check(d.Target); e.Protected {
				return opening(e, "use -s workspace-write ")
			}
		}
		return "use -s workspace-write"
	}
	grant := filepath.Dir(d.Target)
	if pathtree.Within(d.Target, "/dev") {
		grant = d.Target
	}
	if p.Mode() == policy.ReadOnly {
		return "use -s workspace-write --add-dir " + strconv.Quote(grant)
	}
	return "use --add-dir " + strconv.Quote(grant)
}

// opening is the remedy for a protected path. No grant opens an absent .git.
func opening(protected policy.Entry, use string) string {
	if _, err := os.Lstat(protected.Path); err != nil && filepath.Base(protected.Path) == ".git" {
		return "create the repository outside the sandbox"
	}
	return use + "--add-dir " + strconv.Quote(protected.Path)
}

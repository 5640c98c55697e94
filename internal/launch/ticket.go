// Package launch starts commands on macOS and Windows. A host may set a Cmd's
// Env, Dir and SysProcAttr after it is wrapped, so the Cmd runs a stub: the
// host's own program again, with a ticket as its arguments.
//
//	stub                        host
//	connects, checks the pid -> checks the key, and follows the stub's tree
//	                         <- orders: the environment, limits and identity
//	starts the command
//	reports, if it still can -> kills the tree if the command was killed
//
// A stub that gets no orders starts nothing.
package launch

import (
	"strconv"
	"syscall"
	"time"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/policy"
)

const stubArgument = "--cordon-stub"

// The stub's own exit statuses, which are a shell's.
const (
	StatusFailed   = 125
	statusNotRun   = 126
	statusNotFound = 127
)

// Ticket is what a stub is started with. Unlike Linux's, it holds a key and is
// good for one start, since the Server has an address that others can reach.
type Ticket struct {
	Address string // of the host's Server
	Host    int    // the host's process id
	ID      string // the command's
	Key     string // shows that the Server issued ID
	Path    string
	Line    string // a Windows command line that replaces Args, or ""
	Args    []string
}

// Argv returns the arguments that make program the stub for t.
func (t Ticket) Argv(program string) []string {
	return append([]string{program, stubArgument, t.Address, strconv.Itoa(t.Host), t.ID, t.Key, t.Path, t.Line}, t.Args...)
}

// ParseTicket is the inverse of Argv.
func ParseTicket(argv []string) (Ticket, bool) {
	if len(argv) < 9 || argv[1] != stubArgument {
		return Ticket{}, false
	}
	host, err := strconv.Atoi(argv[3])
	return Ticket{argv[2], host, argv[4], argv[5], argv[6], argv[7], argv[8:]}, err == nil
}

// Orders tell a stub how to start its command.
type Orders struct {
	Environment policy.Environment
	Defaults    []caches.Variable
	Variables   []string      // NAME=value, set whatever the filter says
	WallTime    time.Duration // kept by the Server; zero is no cap
	FileSize    int64         // on macOS
	SIDs        []string      // on Windows: those that the command writes as
}

func (o Orders) environ(env []string) []string {
	env = caches.Apply(o.Environment.Apply(env), o.Defaults)
	for _, entry := range o.Variables {
		env = caches.Set(env, entry)
	}
	return env
}

type (
	hello  struct{ ID, Key string }
	answer struct {
		Orders  Orders
		Refusal string
	}
	// report is zero if the command ran and has ended.
	report struct {
		Errno   syscall.Errno // why the program could not be run
		Failure string        // or what else kept it from starting
	}
)

package sandbox

import (
	"errors"
	"strings"

	"github.com/cordon/cordon/internal/escape"
)

// Backend names a way of confining commands.
type Backend string

// The backends.
const (
	// Namespaces is the first choice on Linux: user, mount, PID, IPC and network
	// namespaces, with Landlock and seccomp.
	Namespaces Backend = "namespaces"
	// Supervised needs no namespaces and no privilege: Landlock, and seccomp
	// with a supervisor that checks every use of a file or a socket.
	Supervised Backend = "supervised"
	// Unconfined is for policy.DangerFullAccess.
	Unconfined Backend = "unconfined"
)

// Gap is a part of a guarantee that some hosts cannot keep.
type Gap string

// GapAbsentNames lets commands create a protected or denied path that does not
// exist yet. It arises on Windows, and on Linux without a seccomp listener.
const GapAbsentNames Gap = "absent-names"

// allGaps holds those of every platform, so that one list of accepted gaps works on each.
var allGaps = []Gap{
	GapAbsentNames, GapHostLoopback, GapHostSockets, GapLoaderVariables,
	GapNetwork, GapDeniedReads, GapEveryoneWritable, GapDeleteChild, GapOutsideProcesses,
}

func listGaps(gaps []Gap) string {
	names := make([]string, len(gaps))
	for i, gap := range gaps {
		names[i] = string(gap)
	}
	return strings.Join(names, ",")
}

// Report describes a sandbox as it was built on this host.
type Report struct {
	Backend  Backend  `json:"backend"`
	Features []string `json:"features"` // what the kernel offers
	Gaps     []Gap    `json:"gaps"`     // accepted with WithGaps; every other guarantee is enforced
	Missing  []string `json:"missing"`  // conveniences that commands lack here, each with its cause
}

// ErrClosed is the error of a sandbox that was closed, or that has died.
var ErrClosed = errors.New("sandbox: closed")

var errStarted = errors.New("sandbox: the command has already been started")

// SetupError says why commands cannot be confined on this host.
type SetupError struct {
	Err    error
	Remedy string
	Gaps   []Gap // if not empty, New would succeed with WithGaps(Gaps...)
}

func (e *SetupError) Error() string {
	message := "sandbox: " + e.Err.Error()
	if e.Remedy != "" {
		message += "; " + e.Remedy
	}
	if len(e.Gaps) > 0 {
		message += ", or accept less with sandbox.WithGaps or --accept-gap " + listGaps(e.Gaps)
	}
	return escape.Text(message)
}

func (e *SetupError) Unwrap() error { return e.Err }

func asSetupError(err error) *SetupError {
	if setup, ok := errors.AsType[*SetupError](err); ok {
		return setup
	}
	return &SetupError{Err: err}
}

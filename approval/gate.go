package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cordon/cordon/internal/flight"
	"github.com/cordon/cordon/internal/hooks"
	"github.com/cordon/cordon/internal/rules"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// Config is what a host adds to a policy. The zero value has nobody to ask.
type Config struct {
	// Approver puts questions to a person.
	Approver Approver
	// Reviewer answers in the person's place when approvals_reviewer is
	// auto_review. It has 90 seconds, and its answers are not remembered.
	Reviewer Approver
	// Logger receives each decision that is acted on, each answer and each run.
	Logger *slog.Logger
	// Sandbox is passed to sandbox.New.
	Sandbox []sandbox.Option

	// These are only told to hooks. An empty SessionID becomes a random one.
	SessionID, Model, TranscriptPath string
}

// Gate decides for one session. It is safe for concurrent use.
type Gate struct {
	policy   *policy.Policy
	config   Config
	hooks    *hooks.Set
	warnings []policy.Warning
	tools    toolSettings

	rules  atomic.Pointer[rules.Set]
	saving sync.Mutex // held while rules is replaced

	remembered sync.Map // of keys that were approved for the session
	questions  flight.Group[string, Answer]
	reviews    reviews

	scan      func() ([]policy.Entry, error) // the policy's, made once
	sandboxes sandboxes
	jobs      sync.Map // of the *job of each Run in progress

	open  context.Context // ends at Close
	close context.CancelFunc
}

// New loads the policy's rules and hooks. A broken file is an error that names it.
func New(p *policy.Policy, config Config) (*Gate, error) {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	if config.SessionID == "" {
		config.SessionID = rand.Text()
	}
	g := &Gate{policy: p, config: config, scan: sync.OnceValues(p.Scan)}
	set, err := rules.Load(p)
	if err != nil {
		return nil, err
	}
	g.rules.Store(set)
	if g.tools, err = loadToolSettings(p); err != nil {
		return nil, err
	}
	if g.hooks, g.warnings, err = hooks.Load(p); err != nil {
		return nil, err
	}
	g.warnings = append(g.warnings, unenforcedHosts(p, set)...)
	g.open, g.close = context.WithCancel(context.Background())
	return g, nil
}

// Warnings names the hooks and rules that have no effect, and what would give them one.
func (g *Gate) Warnings() []policy.Warning { return slices.Clone(g.warnings) }

// Close ends the gate's questions and commands, and the background jobs of those that were confined.
// Authorize, Edit and Run then fail with [sandbox.ErrClosed].
func (g *Gate) Close() error {
	g.close()
	g.hooks.Close()
	return g.sandboxes.close()
}

// whileOpen returns a context that also ends when the gate closes.
func (g *Gate) whileOpen(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if g.open.Err() != nil {
		cancel(sandbox.ErrClosed)
	}
	stop := context.AfterFunc(g.open, func() { cancel(sandbox.ErrClosed) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// whyEnded is ctx.Err, unless it was the gate that closed.
func whyEnded(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), sandbox.ErrClosed) {
		return sandbox.ErrClosed
	}
	return ctx.Err()
}

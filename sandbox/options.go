package sandbox

import (
	"context"
	"slices"
)

// Option changes how a sandbox is built. None widens the policy.
type Option func(*options)

type options struct {
	backend     Backend
	helper      string
	denials     bool
	accepted    []Gap
	approveHost hostApprover
	unchecked   bool //nolint:unused,nolintlint // lets tests under Wine past the self-check; Linux has none
	maxLandlock *int // lets tests stand in for older kernels
}

func (o options) accepts(gap Gap) bool { return slices.Contains(o.accepted, gap) }

// WithDenials records each refused operation in [Result.Denials]. To see them
// all it watches every file that is opened, which slows commands a little.
func WithDenials() Option { return func(o *options) { o.denials = true } }

// WithHostApprover has approve decide each request for a host that the policy's
// domain list does not name, unless an administrator imposes that list.
// It runs on a goroutine of its own, where the host cannot recover its panic.
// Close cancels approve's context, and does not wait for it to return.
func WithHostApprover(approve func(ctx context.Context, host string, port uint16) bool) Option {
	return func(o *options) { o.approveHost = approve }
}

// WithHelper names a cordon binary to run in place of the host's own. A plugin
// or a shared library needs one. It must not lie where commands can write.
func WithHelper(path string) Option { return func(o *options) { o.helper = path } }

// WithBackend uses one backend or fails, where New would pick the best that works.
func WithBackend(b Backend) Option { return func(o *options) { o.backend = b } }

// WithGaps accepts a sandbox that lacks these parts of its guarantees, on a
// host that cannot keep them.
func WithGaps(gaps ...Gap) Option {
	return func(o *options) { o.accepted = append(o.accepted, gaps...) }
}

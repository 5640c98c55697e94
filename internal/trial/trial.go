// Package trial is behind "cordon doctor": it builds a sandbox around a scratch
// scene, and has package selfcheck try every guarantee there.
package trial

import (
	"context"
	"os"
	"os/exec"

	"github.com/cordon/cordon/internal/selfcheck"
	"github.com/cordon/cordon/sandbox"
)

// Run returns the report of a sandbox built with opts, and what held in it.
// The program must have called [selfcheck.TakeOver].
func Run(ctx context.Context, opts ...sandbox.Option) (none sandbox.Report, _ []selfcheck.Outcome, _ error) {
	self, err := os.Executable()
	if err != nil {
		return none, nil, err
	}
	root, err := os.MkdirTemp("", "cordon-")
	if err != nil {
		return none, nil, err
	}
	defer os.RemoveAll(root)
	scene, err := selfcheck.Prepare(root)
	if err != nil {
		return none, nil, err
	}
	p, err := scene.Policy()
	if err != nil {
		return none, nil, err
	}
	sb, err := sandbox.New(p, opts...)
	if err != nil {
		return none, nil, err
	}
	defer sb.Close()
	canary := func(ctx context.Context, args ...string) *exec.Cmd { return sb.Command(ctx, self, args...) }
	outcomes, err := scene.Try(ctx, canary, selfcheck.All()...)
	return sb.Report(), outcomes, err
}

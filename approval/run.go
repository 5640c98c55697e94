package approval

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cordon/cordon/internal/console"
	"github.com/cordon/cordon/internal/replay"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// maxRuns bounds the questions that one command can cause by failing anew.
const maxRuns = 8

// Result is how a command's last run ended.
type Result struct {
	sandbox.Result
	Runs       int     // each wrote to the Command's Stdout and Stderr
	Grants     []Grant // what the last run had beyond the policy
	Unconfined bool    // it was approved to run outside the sandbox
	// Refusal is set if the command needed more than it had, and that was not
	// given. It holds the approver's feedback.
	Refusal *RefusedError
}

// Run authorizes a command and runs it confined. If it then fails, and the
// sandbox saw it denied something, Run offers the approver the narrowest grant
// and runs the command again under it.
//
// The error is for a command that did not run ([*RefusedError] if it was not
// allowed to), that ctx ended or whose Stdin failed, or wraps [ErrAborted]. It is
// not for an exit status, and ExitCode means nothing beside it.
func (g *Gate) Run(ctx context.Context, c Command) (Result, error) {
	request, choice, err := g.authorize(ctx, c)
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := g.whileOpen(ctx)
	defer cancel(nil)
	j := &job{Command: request.(Command), input: replay.New(c.Stdin), cancel: cancel, unconfined: choice == Unconfined}
	j.Escalate = j.Escalate && choice == "" // an allow rule has put that question off
	g.jobs.Store(j, nil)
	defer g.jobs.Delete(j)

	for runs := 1; ; runs++ {
		result, p, err := g.attempt(ctx, j)
		result.Runs, result.Refusal = runs, j.refusal.Swap(nil)
		if errors.Is(context.Cause(ctx), ErrAborted) {
			return result, context.Cause(ctx)
		}
		if err != nil || ctx.Err() != nil || result.ExitCode == 0 || result.Signal != 0 || j.unconfined || runs == maxRuns {
			return result, err
		}
		offer, needed := g.offer(p, j, result.Denials)
		if !needed {
			return result, nil
		}
		if err := g.widenFor(ctx, j, offer); err != nil {
			if errors.As(err, &result.Refusal) && !errors.Is(err, ErrAborted) {
				err = nil
			}
			return result, err
		}
	}
}

// job is a command in the course of Run, with the rights that it alone has.
type job struct {
	Command
	input      *replay.Input
	once       []Grant
	unconfined bool

	cancel  context.CancelCauseFunc
	refusal atomic.Pointer[RefusedError] // of a connection, while it ran
	hosts   sync.Map                     // the hostQuestion of each Connection
}

func (j *job) hasTerminal() bool {
	return slices.ContainsFunc([]any{j.Stdin, j.Stdout, j.Stderr}, func(stream any) bool {
		f, ok := stream.(*os.File)
		return ok && console.IsTerminal(f)
	})
}

// attempt runs the job once, and returns the policy that it ran under.
func (g *Gate) attempt(ctx context.Context, j *job) (Result, *policy.Policy, error) {
	stdin, done, err := j.input.Open()
	if err != nil {
		return Result{}, nil, err
	}
	l, err := g.lease(j.once, j.unconfined)
	if err != nil {
		return Result{}, nil, errors.Join(err, done())
	}
	cmd := exec.Command(j.Args[0], j.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = j.Dir, j.Env, stdin, j.Stdout, j.Stderr
	cmd.WaitDelay = j.WaitDelay
	var result sandbox.Result
	if j.Launch != nil {
		result, err = j.Launch(ctx, l.Sandbox, cmd)
	} else {
		result, err = l.Run(ctx, cmd)
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = ctx.Err() // the command itself has run, and its status is known
	}
	g.config.Logger.InfoContext(ctx, "command ran", "request", logText{j.Command}, "grants", l.grants, "unconfined", j.unconfined,
		"exit_code", result.ExitCode, "denials", len(result.Denials))
	return Result{Result: result, Grants: slices.Clone(l.grants), Unconfined: j.unconfined}, l.policy, errors.Join(err, done(), l.release())
}

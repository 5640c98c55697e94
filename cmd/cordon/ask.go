package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/internal/console"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// runAsking is run with --ask. Questions go to the terminal, never to the command's streams.
func (f *runFlags) runAsking(ctx context.Context, g *globals, p *policy.Policy, args []string) error {
	config := approval.Config{Sandbox: f.options()}
	if in, out, err := console.Open(); err == nil {
		defer in.Close()
		defer out.Close()
		config.Approver = approval.NewTerminal(in, out)
	}
	gate, err := g.openGate(p, config)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	l := new(launcher)
	signals := make(chan os.Signal, 16)
	catchSignals(signals)
	defer signal.Stop(signals)
	go l.relay(ctx, cancel, signals)

	res, err := gate.Run(ctx, approval.Command{Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Launch: l.launch})
	if closeErr := gate.Close(); err == nil {
		err = closeErr
	}
	if sig, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		return exitError{code: dieOf(sig.Signal)}
	}
	if res.Refusal != nil && err == nil {
		fmt.Fprintln(g.root.ErrOrStderr(), "cordon:", printable(res.Refusal.Error()))
	}
	return f.finish(g, res.Result, err)
}

// interruption is a signal that came while no command was running.
type interruption struct{ syscall.Signal }

func (i interruption) Error() string { return i.String() }

// launcher starts each run of a command as a shell would have.
type launcher struct {
	running    atomic.Pointer[run]
	pipesSpent bool
}

type run struct {
	*sandbox.Process
	inOurGroup bool // so the terminal signals it too
}

func (l *launcher) launch(ctx context.Context, sb *sandbox.Sandbox, cmd *exec.Cmd) (sandbox.Result, error) {
	if l.pipesSpent {
		return sandbox.Result{}, errors.New("the command cannot run again, having used the pipe of a <(...); grant the access with --add-dir")
	}
	inheritShell(cmd)
	l.pipesSpent = cmd.ExtraFiles != nil
	unconfined := sb.Report().Backend == sandbox.Unconfined
	if unconfined {
		cmd.SysProcAttr = nil // it stays in the terminal's foreground group
	}
	process, err := sb.Start(ctx, cmd)
	if err != nil {
		return sandbox.Result{}, err
	}
	l.running.Store(&run{process, unconfined})
	defer l.running.Store(nil)
	return process.Wait()
}

// relay passes signals to the running command. Between runs, they end the wait for an answer.
func (l *launcher) relay(ctx context.Context, cancel context.CancelCauseFunc, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case sig := <-signals:
			switch r := l.running.Load(); {
			case r == nil:
				cancel(interruption{sig.(syscall.Signal)})
			case r.inOurGroup && fromKeyboard(sig): // many programs take a second Ctrl-C for "quit without cleaning up"
			default:
				_ = r.Signal(sig.(syscall.Signal))
			}
		}
	}
}

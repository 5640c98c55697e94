package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// sandboxFlags are the flags of the commands that build a sandbox.
type sandboxFlags struct {
	backend string
	gaps    []string
}

func (f *sandboxFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.backend, "backend", "", "use the backend of this `name`, not the best that works")
	cmd.Flags().StringSliceVar(&f.gaps, "accept-gap", nil, "go without the `part` of a guarantee that this host cannot keep")
}

func (f *sandboxFlags) options() []sandbox.Option {
	opts := []sandbox.Option{sandbox.WithBackend(sandbox.Backend(f.backend))}
	for _, gap := range f.gaps {
		opts = append(opts, sandbox.WithGaps(sandbox.Gap(gap)))
	}
	return opts
}

type runFlags struct {
	sandboxFlags
	logDenials, ask bool
}

func newRunCommand(g *globals) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command confined, and end as it did",
		Long: `Run a command confined, and end as it did. Whatever it leaves running is ended,
unless it has full access.

The status is 125 if cordon itself fails, 126 if the command cannot be run and
127 if it is not found.`,
		Example: `  cordon run -s workspace-write -- go test ./...
  cordon run -s workspace-write --log-denials -- make install
  cordon run -s workspace-write -c sandbox_workspace_write.network_access=true \
    -c 'cordon.network.domains={"example.com"="allow"}' -- curl https://example.com`,
		Args:        cobra.MinimumNArgs(1),
		Annotations: map[string]string{failureStatus: "125"},
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := g.load()
			if err != nil {
				return err
			}
			if f.ask {
				return f.runAsking(cmd.Context(), g, p, args)
			}
			res, err := f.run(cmd.Context(), p, args)
			return f.finish(g, res, err)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&f.logDenials, "log-denials", false, "print what was refused, and the setting that would allow it")
	cmd.Flags().BoolVar(&f.ask, "ask", false, "follow the approval policy, rules and hooks, and offer a grant after a denial")
	f.register(cmd)
	return cmd
}

func (f *runFlags) run(ctx context.Context, p *policy.Policy, args []string) (sandbox.Result, error) {
	p, opts, err := approval.ApplyNetworkRules(p)
	if err != nil {
		return sandbox.Result{}, err
	}
	opts = append(opts, f.options()...)
	if f.logDenials {
		opts = append(opts, sandbox.WithDenials())
	}
	signals, listening := make(chan os.Signal, 16), make(chan struct{})
	go func() { // each signal takes a while, so this goes on beside New
		defer close(listening)
		catchSignals(signals)
	}()
	sb, err := sandbox.New(p, opts...)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer sb.Close()
	if err := os.Chdir(p.Dir()); err != nil { // where the relative entries of PATH start
		return sandbox.Result{}, err
	}
	<-listening
	return runRelaying(ctx, sb, commandFor(p, args), signals)
}

// runRelaying runs cmd and passes signals to it, unless one has come already.
func runRelaying(ctx context.Context, sb *sandbox.Sandbox, cmd *exec.Cmd, signals <-chan os.Signal) (sandbox.Result, error) {
	select {
	case sig := <-signals:
		return sandbox.Result{ExitCode: -1, Signal: sig.(syscall.Signal)}, nil
	default:
	}
	if canBecome && sb.Report().Backend == sandbox.Unconfined {
		return sandbox.Result{}, become(sb, cmd)
	}
	inheritShell(cmd)
	process, err := sb.Start(ctx, cmd)
	if err != nil {
		return sandbox.Result{}, err
	}
	go func() {
		for sig := range signals {
			_ = process.Signal(sig.(syscall.Signal))
		}
	}()
	return process.Wait()
}

func catchSignals(signals chan<- os.Signal) {
	for _, sig := range relayedSignals {
		if !signal.Ignored(sig) { // as under nohup, which the command inherits
			signal.Notify(signals, sig)
		}
	}
}

// commandFor describes a command that uses this process's streams.
func commandFor(p *policy.Policy, args []string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Dir(), os.Stdin, os.Stdout, os.Stderr
	if errors.Is(cmd.Err, exec.ErrDot) { // a shell would run it, and it runs confined
		cmd.Err = nil
	}
	return cmd
}

// finish reports on a command, and returns the error that ends cordon as it ended.
func (f *runFlags) finish(g *globals, res sandbox.Result, err error) error {
	if f.logDenials {
		for _, d := range res.Denials {
			fmt.Fprintln(g.root.ErrOrStderr(), "cordon: denied:", d)
		}
	}
	if res.Limit != "" {
		fmt.Fprintf(g.root.ErrOrStderr(), "cordon: the command passed its %s limit\n", res.Limit)
	}
	failure, notRun := errors.AsType[*exec.Error](err)
	switch {
	case notRun && (errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)):
		if _, absent := os.Stat(failure.Name); absent == nil && errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w: it is hidden, its interpreter is missing, or its lines end in CRLF", err)
		}
		return exitError{127, err}
	case notRun:
		return exitError{126, err}
	case err != nil:
		return err
	case res.Signal != 0:
		return exitError{code: dieOf(res.Signal)}
	}
	return exitError{code: res.ExitCode}
}

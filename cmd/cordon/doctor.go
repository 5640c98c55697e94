package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/internal/escape"
	"github.com/cordon/cordon/internal/selfcheck"
	"github.com/cordon/cordon/internal/trial"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

type diagnosis struct {
	sandbox.Report
	Trials []selfcheck.Outcome `json:"trials"`
	Error  string              `json:"error,omitempty"`
	Remedy string              `json:"remedy,omitempty"`
}

func newDoctorCommand(g *globals) *cobra.Command {
	var f sandboxFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try each guarantee on this host, and say what is missing",
		Long: `Build a sandbox for this workspace, and then try each guarantee in a scratch
directory. The status is 1 if a sandbox cannot be built or a trial fails.`,
		Example: "  cordon doctor\n  cordon doctor --backend supervised --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := g.load()
			if err != nil {
				return err
			}
			d := diagnosis{Backend: "none"}
			if err = d.examine(cmd.Context(), p, f.options()); err != nil {
				d.Error = err.Error()
				if setup, ok := errors.AsType[*sandbox.SetupError](err); ok {
					d.Error = setup.Err.Error()
					_, d.Remedy, _ = strings.Cut(setup.Error(), d.Error+"; ") // with the gaps to accept
				}
			}
			if g.json {
				err = printJSON(cmd.OutOrStdout(), d)
			} else {
				err = d.print(cmd.OutOrStdout())
			}
			if err == nil && (d.Error != "" || slices.ContainsFunc(d.Trials, func(o selfcheck.Outcome) bool { return !o.Held })) {
				return exitError{code: 1}
			}
			return err
		},
	}
	f.register(cmd)
	return cmd
}

func (d *diagnosis) examine(ctx context.Context, p *policy.Policy, opts []sandbox.Option) error {
	if p.Mode() != policy.DangerFullAccess {
		sb, err := sandbox.New(p, opts...)
		if err != nil {
			return err
		}
		_ = sb.Close()
	}
	report, trials, err := trial.Run(ctx, opts...)
	if err == nil {
		d.Report, d.Trials = report, trials
	}
	return err
}

func (d *diagnosis) print(w io.Writer) error {
	var b strings.Builder
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "%-9s %s\n", label, escape.Line(text))
		}
	}
	line("backend", string(d.Backend))
	line("kernel", strings.Join(d.Features, ", "))
	for _, o := range d.Trials {
		line(map[bool]string{true: "ok", false: "FAILED"}[o.Held], o.String())
	}
	for _, gap := range d.Gaps {
		line("gap", string(gap))
	}
	for _, missing := range d.Missing {
		line("missing", missing)
	}
	line("error", d.Error)
	line("remedy", d.Remedy)
	_, err := io.WriteString(w, b.String())
	return err
}

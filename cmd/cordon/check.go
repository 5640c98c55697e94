package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
)

func newCheckCommand(g *globals) *cobra.Command {
	var escalate bool
	cmd := &cobra.Command{
		Use:   "check [flags] -- COMMAND [ARG...]",
		Short: "Say whether a command would run, ask or be refused",
		Long: `Say whether a command would run, ask or be refused, and why. Nothing is run,
hooks included, and the exit status is 0 whatever the decision.`,
		Example: `  cordon check -a untrusted -- git status
  cordon check --json -- bash -lc 'make clean && rm -rf build'`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := g.load()
			if err != nil {
				return err
			}
			gate, err := g.openGate(p, approval.Config{})
			if err != nil {
				return err
			}
			defer gate.Close()
			if len(args) == 1 && strings.ContainsAny(args[0], " \n") {
				g.warn("the whole text is taken for a program's name; for a script, use: cordon check -- bash -c SCRIPT")
			}
			d := gate.Decide(approval.Command{Args: args, Escalate: escalate})
			if g.json {
				report := map[string]any{"decision": d.Verdict, "reason": d.Reason, "rule": nil}
				if d.Rule != "" {
					report["rule"] = d.Rule
				}
				return printJSON(cmd.OutOrStdout(), report)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", d.Verdict, printable(d.Reason))
			return err
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&escalate, "escalate", false, "decide as if the command asked to run outside the sandbox")
	return cmd
}

// openGate loads the policy's rules and hooks, and prints their warnings.
func (g *globals) openGate(p *policy.Policy, config approval.Config) (*approval.Gate, error) {
	gate, err := approval.New(p, config)
	if err != nil {
		return nil, err
	}
	for _, w := range gate.Warnings() {
		g.warn(w.String())
	}
	return gate, nil
}

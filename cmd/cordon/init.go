package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/instructions"
	"github.com/cordon/cordon/policy"
)

func newInitCommand(g *globals) *cobra.Command {
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Draft an AGENTS.md from the project's manifests",
		Example: `  cordon init --print   # see the draft first
  cordon init`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the draft and write nothing")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := g.load()
		if err != nil {
			return err
		}
		produce := instructions.Init
		if printOnly {
			produce = instructions.NewDraft
		}
		draft, err := produce(p)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%w; --print shows the draft without writing it", err)
		} else if err != nil {
			return err
		}
		for _, warning := range draft.Warnings {
			g.warn(warning)
		}
		if !printOnly {
			warnOfShadows(g, p)
		}
		switch {
		case g.json:
			return printJSON(cmd.OutOrStdout(), draft)
		case printOnly:
			_, err = fmt.Fprint(cmd.OutOrStdout(), draft.Text)
		default:
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Read it, and add what the manifests do not show.\n", printable(draft.Path))
		}
		return err
	}
	return cmd
}

// warnOfShadows says so if the new file hides a fallback file, or is itself hidden.
func warnOfShadows(g *globals, p *policy.Policy) {
	chain, err := instructions.Load(p)
	if err != nil {
		return
	}
	for _, source := range chain.Sources {
		if source.Status == instructions.Shadowed && filepath.Dir(source.Path) == p.Dir() {
			g.warn(source.String())
		}
	}
}

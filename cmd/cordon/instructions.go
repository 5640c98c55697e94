package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/cordon/cordon/instructions"
	"github.com/cordon/cordon/internal/escape"
)

func newInstructionsCommand(g *globals) *cobra.Command {
	var touched []string
	var listSources, showMemory bool
	cmd := &cobra.Command{
		Use:   "instructions",
		Short: "Print the AGENTS.md chain that an agent gets here",
		Example: `  cordon instructions --sources
  cordon instructions --for db/migrations/0042.sql`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&listSources, "sources", false, "list the files and what became of each, instead of the text")
	cmd.Flags().StringArrayVar(&touched, "for", nil, "add the nested files that apply to `path` (repeatable)")
	cmd.Flags().BoolVar(&showMemory, "memory", false, "print the memory summary instead of the chain")
	cmd.MarkFlagsMutuallyExclusive("for", "memory")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := g.load()
		if err != nil {
			return err
		}
		var result any
		var section instructions.Section
		var used string
		if showMemory {
			if !p.Features().Memories {
				g.warn("memories are off: they need features.memories = true, and memories.use_memories not false")
			}
			if section, err = instructions.LoadMemory(p, instructions.MemoryOptions{}); err != nil {
				return err
			}
			result, used = section, fmt.Sprintf("%d bytes used", len(section.Text))
		} else {
			chain, err := instructions.Load(p)
			if err != nil {
				return err
			}
			for _, typed := range touched {
				path, err := typedPath(p, typed)
				if err != nil {
					return err
				}
				if _, err := chain.Extend(path); err != nil {
					return err
				}
			}
			result, section, used = chain, chain.Section, fmt.Sprintf("%d of %d bytes used", len(chain.Text), chain.MaxBytes)
		}

		for _, source := range section.Sources {
			if source.Lost() {
				g.warn(source.String())
			}
		}
		switch {
		case g.json:
			return printJSON(cmd.OutOrStdout(), result)
		case listSources:
			return printSources(cmd.OutOrStdout(), section.Sources, used)
		}
		return printText(cmd.OutOrStdout(), section.Text)
	}
	return cmd
}

func printSources(w io.Writer, sources []instructions.Source, used string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCOPE\tSTATUS\tKEPT\tDROPPED\tFILE")
	for _, s := range sources {
		file := s.Path
		if s.Reason != "" {
			file += " (" + s.Reason + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", s.Scope, s.Status, s.Kept, s.Dropped, escape.Line(file))
	}
	fmt.Fprintln(table, used)
	return table.Flush()
}

// printText gives a pipe the exact text, and a terminal nothing that it would obey.
func printText(w io.Writer, text string) error {
	if text == "" {
		return nil
	}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		text = printable(strings.ReplaceAll(text, "\r\n", "\n"))
	}
	_, err := fmt.Fprintln(w, text)
	return err
}

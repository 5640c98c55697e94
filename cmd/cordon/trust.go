package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/policy"
)

func newTrustCommand(g *globals) *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Record that you trust a project",
		Long: `Record in your config.toml that you trust a project: the repository around DIR,
or DIR itself outside one. The project's .codex directories then count, with
their settings, rules and hooks, and can turn the sandbox off. Read them first.`,
		Example: `  cordon trust
  cordon trust --revoke ~/src/downloaded`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := g.checkNotEmpty(); err != nil {
				return err
			}
			opts, level := &g.options, policy.Trusted
			if revoke {
				level = policy.Untrusted
			}
			if len(args) > 0 {
				if opts.Dir != "" {
					return fmt.Errorf("both -C %q and %q name the project", opts.Dir, args[0])
				}
				if opts.Dir = args[0]; opts.Dir == "" {
					return errors.New(`"" is not a directory`)
				}
			}
			if _, err := g.loadQuietly(); err != nil {
				if bad, ok := errors.AsType[*policy.Error](err); ok && bad.Origin.Key == "--cd" && len(args) > 0 {
					return bad.Err // nobody typed --cd
				}
				// Only a bad flag stops this: a project with a broken file can still be distrusted.
				if _, withoutFlags := policy.Load(policy.Options{Dir: opts.Dir}); withoutFlags == nil {
					return err
				}
			}
			dir, err := policy.SetTrust(cmd.Context(), *opts, level)
			if err != nil {
				return err
			}
			if p, err := policy.Load(*opts); err != nil {
				g.warn(err.Error())
			} else if p.Trust() != level {
				g.warn("another layer overrides this; see cordon status")
			}
			if g.json {
				return printJSON(cmd.OutOrStdout(), map[string]string{"project": dir, "trust_level": string(level)})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is %s\n", printable(dir), level)
			return err
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "record that you distrust it")
	return cmd
}

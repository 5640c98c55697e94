package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/internal/escape"
	"github.com/cordon/cordon/policy"
)

// status is what --json prints.
type status struct {
	SandboxMode       policy.Mode           `json:"sandbox_mode"`
	ApprovalPolicy    policy.ApprovalPolicy `json:"approval_policy"`
	Granular          any                   `json:"granular,omitempty"`
	ApprovalsReviewer policy.Reviewer       `json:"approvals_reviewer"`
	Trust             policy.TrustLevel     `json:"trust_level"`
	Workspace         string                `json:"workspace"`
	policy.Locations
	policy.Features
	Network     policy.Network     `json:"network"`
	Limits      policy.Limits      `json:"limits"`
	Environment policy.Environment `json:"environment"`
	Paths       []policy.Entry     `json:"paths"`
	Layers      []policy.Layer     `json:"layers"`
	Settings    []policy.Setting   `json:"settings"`
	Warnings    []policy.Warning   `json:"warnings"`
}

// verdict is the answer for one path.
type verdict struct {
	Path   string        `json:"path"`
	Access policy.Access `json:"access"`
	Entry  policy.Entry  `json:"entry"`
}

func newStatusCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "status [PATH...]",
		Short: "Show the policy, and the file and line behind each value",
		Long: `Show the policy, and the file and line behind each value.
With paths, show only what commands may do to each, and why.`,
		Example: `  cordon status
  cordon status -s workspace-write .git/hooks ~/.ssh
  cordon status --json | jq .warnings`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			load := g.loadQuietly // the report has the warnings
			if len(paths) > 0 {
				load = g.load
			}
			p, err := load()
			if err != nil {
				return err
			}
			entries, err := p.Scan()
			if err != nil {
				return err
			}
			if len(paths) > 0 {
				return printVerdicts(cmd.OutOrStdout(), p, paths, g.json)
			}
			s := statusOf(p, entries)
			if g.json {
				return printJSON(cmd.OutOrStdout(), s)
			}
			return s.print(cmd.OutOrStdout())
		},
	}
}

func statusOf(p *policy.Policy, entries []policy.Entry) status {
	a, env, n, features := p.Approval(), p.Environment(), p.Network(), p.Features()
	withheld := map[string]string{} // status gets pasted into bug reports
	for name := range env.Set {
		withheld[name] = "…"
	}
	env.Set = withheld
	// A script can iterate over [] and not over null.
	n.Allow, n.Deny, n.UnixSockets, n.HostPorts = list(n.Allow), list(n.Deny), list(n.UnixSockets), list(n.HostPorts)
	env.Exclude, env.IncludeOnly, features.DocFallbackNames = list(env.Exclude), list(env.IncludeOnly), list(features.DocFallbackNames)
	var granular any
	if a.Policy == policy.ApprovalGranular {
		granular = a.Granular
	}
	return status{
		SandboxMode: p.Mode(), ApprovalPolicy: a.Policy, Granular: granular, ApprovalsReviewer: a.Reviewer,
		Trust: cmp.Or(p.Trust(), "unknown"), Workspace: p.Dir(), Locations: p.Locations(), Features: features,
		Network: n, Limits: p.Limits(), Environment: env, Paths: entries,
		Layers: p.Layers(), Settings: p.Explain(), Warnings: list(p.Warnings()),
	}
}

func list[T any](items []T) []T { return append([]T{}, items...) }

// columns prints aligned rows under headings.
type columns struct {
	*tabwriter.Writer
	home string
}

func newColumns(w io.Writer, home string) columns {
	return columns{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), home}
}

func (c columns) heading(text string) { fmt.Fprintf(c, "\n%s\n", text) }

func (c columns) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = escape.Line(cell)
	}
	fmt.Fprintln(c, strings.TrimRight("  "+strings.Join(cells, "\t"), "\t"))
}

// path shortens the home directory to ~.
func (c columns) path(path string) string {
	if rest, ok := strings.CutPrefix(path, c.home); ok && rest != "" && os.IsPathSeparator(rest[0]) {
		return "~" + rest
	}
	return path
}

// origin leaves out the key where the row has it already.
func (c columns) origin(o policy.Origin, key string) string {
	if o.File = c.path(o.File); o.Key == key {
		o.Key = ""
	}
	return o.String()
}

func (s status) print(w io.Writer) error {
	c := newColumns(w, s.Home)
	fmt.Fprintf(c, "Workspace %s (trust: %s)\n", printable(c.path(s.Workspace)), s.Trust)

	c.heading("Settings")
	for _, setting := range s.Settings {
		c.row(setting.Key+" = "+setting.Value, c.origin(setting.Origin, setting.Key))
		for _, old := range setting.Overrode {
			c.row("  overrode "+old.Value, c.origin(old.Origin, setting.Key))
		}
	}
	c.heading("Paths (the deepest entry decides)")
	s.printPaths(c)
	c.heading("Network")
	s.printNetwork(c)

	c.heading("Layers (lowest first)")
	for _, l := range s.Layers {
		note := ""
		if l.Skipped {
			note = "skipped: not trusted; see cordon trust --help"
		} else if !l.Found {
			note = "absent"
		}
		c.row(string(l.Kind), cmp.Or(c.path(l.File), "-c"), note)
	}
	if len(s.Warnings) > 0 {
		c.heading("Warnings")
	}
	for _, warning := range s.Warnings {
		c.row(warning.String())
	}
	return c.Flush()
}

func (s status) printPaths(c columns) {
	const perOrigin = 12 // a glob can match thousands
	count := map[policy.Origin]int{}
	var crowded []policy.Entry
	for _, e := range s.Paths {
		if count[e.Origin]++; count[e.Origin] <= perOrigin {
			c.row(e.Access.String(), c.path(e.Path), c.origin(e.Origin, ""))
		} else if count[e.Origin] == perOrigin+1 {
			crowded = append(crowded, e)
		}
	}
	for _, e := range crowded {
		c.row(e.Access.String(), fmt.Sprintf("and %d more; see --json", count[e.Origin]-perOrigin), c.origin(e.Origin, ""))
	}
}

func (s status) printNetwork(c columns) {
	n := s.Network
	c.row("mode", n.Mode.String())
	var ports []string
	for _, port := range n.HostPorts {
		ports = append(ports, fmt.Sprint(port))
	}
	for _, row := range [][]string{
		slices.Concat([]string{"allowed hosts"}, n.Allow),
		slices.Concat([]string{"denied hosts"}, n.Deny),
		slices.Concat([]string{"Unix sockets"}, n.UnixSockets),
		slices.Concat([]string{"host ports"}, ports),
	} {
		if len(row) > 1 {
			c.row(row[0], strings.Join(row[1:], ", "))
		}
	}
	if n.Mode == policy.NetworkProxied && n.AllowLocalBinding {
		c.row("private addresses", "allowed")
	}
}

func printVerdicts(w io.Writer, p *policy.Policy, paths []string, asJSON bool) error {
	var verdicts []verdict
	for _, typed := range paths {
		path, err := typedPath(p, typed)
		if err != nil {
			return err
		}
		e := p.Check(path)
		verdicts = append(verdicts, verdict{Path: typed, Access: e.Access, Entry: e})
	}
	if asJSON {
		return printJSON(w, verdicts)
	}
	c := newColumns(w, p.Locations().Home)
	for _, v := range verdicts {
		c.row(v.Access.String(), v.Path, "by "+c.path(v.Entry.Path)+": "+c.origin(v.Entry.Origin, ""))
	}
	return c.Flush()
}

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/internal/escape"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
)

// globals are the flags that every command takes: Codex CLI's, and --json.
type globals struct {
	options                      policy.Options
	fullAuto, approveForMe, yolo bool
	json                         bool

	root *cobra.Command
}

func (g *globals) register(root *cobra.Command) {
	g.root = root
	o, flags := &g.options, root.PersistentFlags()
	flags.StringVarP((*string)(&o.Mode), "sandbox", "s", "", "sandbox `mode`: read-only, workspace-write or danger-full-access")
	flags.StringVarP((*string)(&o.Approval), "ask-for-approval", "a", "", "approval `policy`: untrusted, on-request or never")
	flags.StringArrayVarP(&o.Overrides, "config", "c", nil, "override a setting, as `key=value` (repeatable)")
	flags.StringVarP(&o.Profile, "profile", "p", "", "use the configuration profile of this `name`")
	flags.StringVarP(&o.PermissionProfile, "permission-profile", "P", "", "use the permission profile of this `name`")
	flags.StringVarP(&o.Dir, "cd", "C", "", "use `dir` as the workspace")
	flags.StringArrayVar(&o.AddDirs, "add-dir", nil, "add `dir` to the workspace (repeatable)")
	flags.BoolVar(&o.NonInteractive, "non-interactive", false, "never ask; the default becomes read-only")
	flags.BoolVar(&g.approveForMe, "approve-for-me", false, "workspace-write, with questions sent to the automatic reviewer")
	flags.BoolVar(&g.fullAuto, "full-auto", false, "the Auto preset: workspace-write, on-request")
	flags.BoolVar(&g.yolo, "yolo", false, "the Full Access preset: no sandbox and no questions")
	flags.BoolVar(&g.yolo, "dangerously-bypass-approvals-and-sandbox", false, "the same as --yolo")
	flags.BoolVar(&g.json, "json", false, "print JSON")

	complete := func(flag string, values func() []string) {
		// This fails only for a flag that is not defined above.
		_ = root.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return values(), cobra.ShellCompDirectiveNoFileComp
		})
	}
	complete("sandbox", func() []string { return []string{"read-only", "workspace-write", "danger-full-access"} })
	complete("ask-for-approval", func() []string { return []string{"untrusted", "on-request", "never"} })
	complete("profile", func() []string { names, _ := g.profileNames(); return names })
	complete("permission-profile", func() []string { _, names := g.profileNames(); return names })
	_ = root.MarkPersistentFlagDirname("cd")
	_ = root.MarkPersistentFlagDirname("add-dir")
}

func (g *globals) profileNames() (profiles, permissionProfiles []string) {
	p, err := policy.Load(policy.Options{Dir: g.options.Dir, Mode: policy.ReadOnly})
	if err != nil {
		return nil, nil
	}
	permissionProfiles = []string{":read-only", ":workspace", ":danger-full-access"}
	for _, preset := range p.Presets() {
		if name := preset.Change.PermissionProfile; name != "" {
			permissionProfiles = append(permissionProfiles, name)
		}
	}
	return p.Profiles(), permissionProfiles
}

// load returns the policy that the flags ask for, and prints its warnings.
func (g *globals) load() (*policy.Policy, error) {
	p, err := g.loadQuietly()
	if err != nil {
		return nil, err
	}
	for _, w := range p.Warnings() {
		g.warn(w.String())
	}
	return p, nil
}

func (g *globals) loadQuietly() (*policy.Policy, error) {
	if err := g.checkNotEmpty(); err != nil {
		return nil, err
	}
	o := g.options
	if g.yolo {
		if g.fullAuto || g.approveForMe || o.Mode != "" || o.Approval != "" || o.PermissionProfile != "" {
			return nil, errors.New("--yolo cannot be combined with another choice of sandbox or approval")
		}
		o.Mode, o.Approval = policy.DangerFullAccess, policy.ApprovalNever
	}
	if g.fullAuto {
		g.warn("Codex CLI no longer takes --full-auto: use -s workspace-write -a on-request")
	}
	if g.approveForMe {
		o.Reviewer = policy.ReviewerAuto
	}
	if g.fullAuto || g.approveForMe {
		o.Approval = cmp.Or(o.Approval, policy.ApprovalOnRequest)
		if o.PermissionProfile == "" {
			o.Mode = cmp.Or(o.Mode, policy.WorkspaceWrite)
		}
	}
	return policy.Load(o)
}

// checkNotEmpty keeps -s "$UNSET" from passing for no choice, which may allow more.
func (g *globals) checkNotEmpty() error {
	for _, name := range []string{"sandbox", "ask-for-approval", "profile", "permission-profile", "cd"} {
		if flag := g.root.PersistentFlags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf(`--%s: got "", want a value`, name)
		}
	}
	return nil
}

// typedPath reads an argument as -C and --add-dir are read. Not every shell expands ~.
func typedPath(p *policy.Policy, path string) (string, error) {
	if path == "" {
		return "", errors.New(`"" is not a path`)
	}
	return realpath.ExpandHome(p.Locations().Home, path), nil
}

func (g *globals) warn(message string) {
	fmt.Fprintln(g.root.ErrOrStderr(), "cordon: warning:", printable(message))
}

// printJSON writes v as --json promises. It also escapes the control
// characters that JSON allows in a string, since a terminal obeys some.
func printJSON(w io.Writer, v any) error {
	var encoded, escaped strings.Builder
	enc := json.NewEncoder(&encoded)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, escaped.String())
	return err
}

// printable escapes what a terminal would obey in a file's or a key's name.
// Line feeds and tabs stay.
func printable(s string) string {
	columns := strings.Split(s, "\t")
	for i, column := range columns {
		columns[i] = escape.Text(column)
	}
	return strings.Join(columns, "\t")
}

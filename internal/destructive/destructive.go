// Package destructive recognises commands that destroy work which the sandbox
// lets them reach. It catches mistakes, not disguises: any program can delete
// what it may write.
package destructive

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/shell"
)

const discards = "discards uncommitted work"

// Find says what the first destructive command at or beneath c does, or returns "".
func Find(c *shell.Command) string {
	for cmd := range c.All() {
		switch args := cmd.Args[1:]; cmd.Name() {
		case "rm":
			if mentions(args, "f", "force") {
				return "rm removes files by force"
			}
		case "git":
			if len(args) == 0 {
				continue
			}
			if harm := git(args[0].Text, args[1:]); harm != "" {
				return "git " + args[0].Text + " " + harm
			}
		}
	}
	return ""
}

func git(subcommand string, args []shell.Word) string {
	forced := mentions(args, "f", "force")
	switch subcommand {
	case "reset":
		return when(mentions(args, "", "hard"), discards)
	case "checkout":
		p := shell.Grammar{Short: "b:B:", Long: "orphan= conflict="}.Parse(args)
		return when(p.Has("-f") || mentions(args, "", "force") || checksOutPaths(p, args), discards)
	case "switch":
		p := shell.Grammar{Short: "c:C:"}.Parse(args)
		return when(p.Has("-f") || mentions(args, "", "force", "discard-changes"), discards)
	case "restore":
		p := shell.Grammar{Short: "s:", Long: "source="}.Parse(args)
		return when(!p.Has("-S", "--staged") || mentions(args, "W", "worktree"), discards)
	case "clean":
		p := shell.Grammar{Short: "e:", Long: "exclude="}.Parse(args)
		return when(!p.Has("-n", "--dry-run") || mentions(args, "", "no-dry-run"), "deletes untracked files")
	case "rm", "checkout-index":
		return when(forced && !slices.Contains(shell.Texts(args), "--cached"), discards)
	case "stash":
		return when(len(args) > 0 && args[0].Is("drop", "clear"), "discards stashed work")
	case "worktree", "submodule":
		return when(forced && slices.ContainsFunc(args, func(w shell.Word) bool { return w.Is("remove", "deinit", "update") }), discards)
	case "branch":
		return when(mentions(args, "D") || forced && mentions(args, "d", "delete"), "deletes a branch that may be unmerged")
	case "push":
		rewrites := slices.ContainsFunc(args, func(w shell.Word) bool {
			return strings.HasPrefix(w.Text, "+") || strings.HasPrefix(w.Text, ":") && w.Text != ":"
		})
		return when(rewrites || mentions(args, "fd", "force-with-lease", "mirror", "delete", "prune"), "overwrites or deletes remote history")
	}
	return ""
}

// checksOutPaths reports whether git checkout is given files rather than a
// branch. A lone name could be either, and counts only if no branch can have it.
func checksOutPaths(p shell.Parsed, args []shell.Word) bool {
	dashes := slices.IndexFunc(args, func(w shell.Word) bool { return w.Is("--") })
	if dashes >= 0 && dashes < len(args)-1 || len(p.Operands) > 1 || p.Has("--ours", "--theirs", "--pathspec-from-file") {
		return true
	}
	return slices.ContainsFunc(p.Operands, func(w shell.Word) bool {
		return strings.IndexAny(w.Text, "./~") == 0 || strings.HasSuffix(w.Text, "/") || strings.ContainsAny(w.Text, "*?[")
	})
}

// mentions reports whether one of the options comes before any "--".
func mentions(args []shell.Word, letters string, names ...string) bool {
	for _, arg := range args {
		if arg.Is("--") {
			break
		}
		if shell.Mentions(arg.Text, letters, names...) {
			return true
		}
	}
	return false
}

func when(condition bool, harm string) string {
	if condition {
		return harm
	}
	return ""
}

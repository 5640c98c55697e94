package knownsafe

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/shell"
)

func git(args []shell.Word) bool {
	p := shell.ParseGit(args)
	for _, option := range p.Options {
		// The others choose the configuration, and with it programs to run.
		if !slices.Contains([]string{"-C", "-P", "--no-pager", "--no-optional-locks", "--literal-pathspecs", "--version"}, option.Name) {
			return false
		}
	}
	if p.Doubt != "" || len(p.Operands) == 0 {
		return p.Doubt == "" && p.Has("--version")
	}
	// "git --version X" is "git version X", and so harmless whatever X is.
	check := gitCheckFor(p.Operands[0].Text)
	return !p.Operands[0].Varies && check != nil && check(p.Operands[1:])
}

func gitCheckFor(subcommand string) check {
	const listing = "list contains= no-contains= merged= no-merged= points-at= sort= format= color no-color column no-column ignore-case"
	switch subcommand {
	case "status", "log", "show", "diff", "diff-tree", "diff-index", "diff-files", "shortlog", "whatchanged", "blame", "annotate",
		"rev-list", "rev-parse", "merge-base", "name-rev", "describe", "cherry", "ls-files", "ls-tree", "cat-file", "show-ref",
		"show-branch", "for-each-ref", "count-objects", "check-ignore", "check-attr", "version":
		return gitReads
	case "grep":
		return func(args []shell.Word) bool { return gitReads(args) && except("O", "open-files-in-pager")(args) }
	case "branch":
		return gitLists("ailrv", listing+" all remotes verbose show-current abbrev no-abbrev")
	case "tag":
		return gitLists("iln::", listing)
	case "config":
		return with("lzf:", "get get-all get-regexp list local global system worktree show-origin show-scope name-only null bool int file= type= default=", gitConfig)
	case "symbolic-ref":
		return with("q", "quiet short", operands(1))
	case "remote":
		return func(args []shell.Word) bool {
			return len(args) == 0 || exactly("-v", "--verbose")(args) || then("get-url")(args)
		}
	case "reflog":
		return func(args []shell.Word) bool {
			return then("show")(args) || gitReads(args) && every(args, func(w shell.Word) bool {
				return w.Is("HEAD") || number(w) || strings.HasPrefix(w.Text, "-")
			})
		}
	case "stash":
		return then("list", "show")
	case "worktree":
		return then("list")
	case "submodule":
		return then("status")
	}
	return nil
}

// gitReads refuses the options with which git's readers write a file or start
// a helper: a diff driver, a filter, a merge driver, gpg or a manual viewer.
func gitReads(args []shell.Word) bool {
	args = slices.DeleteFunc(slices.Clone(args), func(w shell.Word) bool {
		return w.Is("--text") || !w.Varies && strings.HasPrefix(w.Text, "--filter=") // options of their own, not abbreviations
	})
	verifies := func(w shell.Word) bool {
		return strings.Contains(w.Text, "%G") || strings.Contains(w.Text, "(signature")
	}
	return !slices.ContainsFunc(args, verifies) &&
		except("", "output", "ext-diff", "textconv", "filters", "show-signature", "remerge-diff", "diff-merges", "alternate-refs", "help")(args)
}

// then accepts a reading verb of a subcommand that has others.
func then(verbs ...string) check {
	return func(args []shell.Word) bool { return len(args) > 0 && args[0].Is(verbs...) && gitReads(args[1:]) }
}

// gitLists accepts branch and tag when they list. Otherwise an operand is a name to create.
func gitLists(short, long string) check {
	lists := with(short, long, func(p shell.Parsed) bool { return len(p.Operands) == 0 || p.Has("-l", "--list") })
	return func(args []shell.Word) bool { return lists(args) && gitReads(args) }
}

func gitConfig(p shell.Parsed) bool {
	if p.Permuted {
		return false // after the name, "--get" is a value to set
	}
	if p.Has("--get", "--get-all", "--get-regexp", "-l", "--list") {
		return true
	}
	if len(p.Operands) == 0 || slices.ContainsFunc(p.Operands, varies) {
		return false
	}
	return p.Operands[0].Is("get", "list") || len(p.Operands) == 1 && strings.Contains(p.Operands[0].Text, ".")
}

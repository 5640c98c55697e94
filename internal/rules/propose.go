package rules

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.starlark.net/syntax"

	"github.com/cordon/cordon/internal/destructive"
	"github.com/cordon/cordon/internal/shell"
)

// maxLine is the longest rule on offer: nobody would read more, and it would soon fill the file.
const maxLine = 8 << 10

// ForCommand returns the narrowest line that allows c, or "" if any such line
// would allow too much. One plain command is named by all of its words, and a
// script by its whole text.
func ForCommand(c *shell.Command, programs Programs) string {
	if c.Unread() != nil || destructive.Find(c) != "" {
		return ""
	}
	for cmd := range c.All() {
		if cmd.Computed || !cmd.Transparent && runsAnything(cmd) {
			return ""
		}
	}
	only := c
	for only.Plain() && len(only.Inner) == 1 && programs.Genuine(only.Args[0].Text) {
		only = only.Inner[0]
	}
	if !specific(only) {
		if only = c; !c.Shell {
			return ""
		}
	}
	tokens := shell.Texts(only.Args)
	for i, token := range tokens {
		if !utf8.ValidString(token) {
			return ""
		}
		tokens[i] = syntax.Quote(token, false)
	}
	if line := fmt.Sprintf(`prefix_rule(pattern=[%s], decision="allow")`, strings.Join(tokens, ", ")); len(line) <= maxLine {
		return line
	}
	return ""
}

// specific reports whether c's words make a prefix that says what is to be done, not only with which program.
func specific(c *shell.Command) bool {
	if c.Transparent || slices.ContainsFunc(c.Args, func(w shell.Word) bool { return w.Varies }) {
		return false
	}
	if c.Name() == "git" {
		return len(shell.ParseGit(c.Args[1:]).Operands) > 0
	}
	return slices.ContainsFunc(c.Args[1:], func(w shell.Word) bool { return !w.MayStartWith("-") })
}

// runsAnything reports whether more arguments, or other input, would let c do whatever they say.
func runsAnything(c *shell.Command) bool {
	args := shell.Texts(c.Args[1:])
	if len(args) > 1 && args[0] == "-m" {
		args = args[1:] // a Python module is as good as a script
	}
	switch strings.TrimRight(strings.TrimSuffix(strings.ToLower(c.Name()), ".exe"), "0123456789.") {
	case "rm", "sudo", "doas", "su", "env", "eval", "ssh", "find", "sed", "awk", "gawk", "cmd", "powershell", "pwsh":
		return true
	case "bash", "sh", "zsh", "dash", "ksh", "fish", "python", "pythonw", "py", "pyw", "pypy", "node", "nodejs",
		"perl", "ruby", "php", "lua", "luajit", "julia", "rscript", "osascript", "npx", "bunx", "uvx":
		return len(args) == 0 || strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "/dev/")
	case "npm", "pnpm", "yarn", "bun", "deno", "uv", "poetry", "pipx", "bundle", "go", "docker", "podman":
		args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
		return len(args) == 1 && slices.Contains([]string{"run", "exec", "eval", "dlx", "x"}, args[0])
	case "git":
		return false
	}
	return len(c.Inner) > 0
}

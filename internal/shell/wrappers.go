package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrapper describes a program that runs the command given after its options.
type wrapper struct {
	short, long string
	skip        int  // operands before the command
	transparent bool // with these options it has no effect of its own
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "command":
		return wrapper{short: "pvV", transparent: true}, true
	case "env":
		return wrapper{short: "0ivu:C:S:P:a:", long: "null ignore-environment unset= chdir= split-string= argv0=", transparent: true}, true
	case "nice":
		return wrapper{short: "n:0123456789", long: "adjustment=", transparent: true}, true
	case "stdbuf":
		return wrapper{short: "i:o:e:", long: "input= output= error=", transparent: true}, true
	case "timeout", "gtimeout":
		return wrapper{short: "fpvk:s:", long: "foreground preserve-status verbose kill-after= signal=", skip: 1, transparent: true}, true
	case "xargs":
		return wrapper{short: "0rtxa:d:E:e::I:J:i::L:l::n:P:s:", transparent: true,
			long: "null no-run-if-empty verbose exit replace arg-file= delimiter= max-args= max-procs= max-chars= process-slot-var="}, true
	case "builtin", "busybox", "nohup", "setsid", "noglob", "nocorrect", "unbuffer", "chronic", "--": // the last follows time
		return wrapper{}, true
	case "exec":
		return wrapper{short: "a:"}, true
	case "time":
		return wrapper{short: "f:o:", long: "format= output="}, true
	case "sudo", "doas":
		return wrapper{short: "a:C:c:D:g:h:p:R:r:T:t:U:u:",
			long: "close-from= chdir= group= host= prompt= chroot= role= command-timeout= type= other-user= user="}, true
	case "ionice":
		return wrapper{short: "c:n:", long: "class= classdata="}, true
	case "caffeinate":
		return wrapper{short: "t:w:"}, true
	case "chrt", "taskset", "chroot":
		return wrapper{long: "userspec= groups=", skip: 1}, true
	case "flock":
		return wrapper{short: "w:E:", long: "timeout= wait= conflict-exit-code=", skip: 1}, true
	case "strace", "ltrace":
		return wrapper{short: "a:b:e:E:I:o:O:p:P:s:S:u:X:", long: "output= trace="}, true
	case "unshare", "nsenter":
		return wrapper{short: "t:R:S:G:", long: "target= root= wd= setuid= setgid= map-user= map-group= propagation="}, true
	case "prlimit": // a limit is always attached to its option
		return wrapper{short: "o:p:", long: "output= pid="}, true
	case "setpriv":
		return wrapper{long: "ambient-caps= inh-caps= bounding-set= ruid= euid= rgid= egid= reuid= regid= groups= securebits= " +
			"pdeathsig= ptracer= selinux-label= apparmor-profile= landlock-access= landlock-rule= seccomp-filter="}, true
	case "watch":
		return wrapper{short: "n:q:", long: "interval= equexit="}, true
	}
	return wrapper{}, false
}

// unwrap fills in the commands that c starts.
func (a *analysis) unwrap(c *Command, input *Word) {
	args := c.Args[1:]
	switch name, _, assigns := strings.Cut(c.Args[0].Text, "="); {
	case assigns && syntax.ValidName(name) && len(args) > 0: // after coproc, nocorrect or "time --"
		c.Inner = []*Command{a.command(args, input)}
		return
	case assigns && name == "": // zsh looks up =name
		c.Inner = []*Command{a.command(slices.Concat(Literals([]string{strings.TrimLeft(c.Args[0].Text, "=")}), args), input)}
		return
	}
	switch name := c.Name(); name {
	case "bash":
		a.shell(c, input, syntax.LangBash)
	case "sh", "dash", "ash":
		a.shell(c, input, syntax.LangPOSIX, syntax.LangBash)
	case "zsh":
		a.shell(c, input, syntax.LangZsh, syntax.LangBash)
	case "ksh", "mksh", "fish", "rbash":
		a.shell(c, input, syntax.LangBash)
		c.Transparent = false // read only approximately
	case "eval":
		a.script(c, join(afterDashes(args)), a.dialects...)
	case ".", "source":
		if args = afterDashes(args); input != nil && len(args) > 0 && isStdin(args[0]) {
			a.script(c, *input, a.dialects...)
		}
	case "trap":
		if args = afterDashes(args); len(args) > 1 {
			a.script(c, args[0], a.dialects...)
		}
	case "su", "runuser", "script":
		p := Grammar{Short: "c:u:", Long: "command= user="}.Parse(args)
		for _, text := range p.Values("-c", "--command") {
			a.script(c, text, syntax.LangBash)
		}
		if name == "runuser" && p.Has("-u", "--user") && len(p.Operands) > 0 {
			c.Inner = append(c.Inner, a.command(p.Operands, input))
		}
	case "find":
		a.find(c, "-exec", "-execdir", "-ok", "-okdir")
	case "fd", "fdfind":
		a.find(c, "-x", "-X", "--exec", "--exec-batch")
	case "git":
		a.git(c)
	default:
		if w, ok := wrapperNamed(name); ok {
			a.wrapper(c, w, input)
		}
	}
}

// git adds the command as it would be without git's own options, or what it runs in each submodule.
func (a *analysis) git(c *Command) {
	switch args := ParseGit(c.Args[1:]).Operands; {
	case len(args) == 0:
	case len(args) < len(c.Args)-1:
		c.Inner = []*Command{a.command(slices.Concat(c.Args[:1], args), nil)}
	case args[0].Is("submodule"):
		afterOptions := func(args []Word) []Word { return Grammar{InOrder: true}.Parse(args).Operands }
		if args = afterOptions(args[1:]); len(args) > 1 && args[0].Is("foreach") {
			a.script(c, join(afterOptions(args[1:])), syntax.LangBash)
		}
	}
}

// ParseGit splits git's arguments into its own options and, as operands, the
// subcommand with its arguments.
func ParseGit(args []Word) Parsed {
	return Grammar{
		Short:   "C:c:pP",
		Long:    "git-dir= work-tree= namespace= config-env= attr-source= super-prefix= no-pager no-optional-locks literal-pathspecs version",
		InOrder: true,
	}.Parse(args)
}

// shell reads a shell's own options, to find its script.
func (a *analysis) shell(c *Command, input *Word, dialects ...syntax.LangVariant) {
	args, inline, piped, usual := c.Args[1:], false, false, true
	for len(args) > 0 && (strings.HasPrefix(args[0].Text, "-") || strings.HasPrefix(args[0].Text, "+")) {
		option := args[0]
		args = args[1:]
		if option.Is("--", "-") {
			break
		}
		values := 0
		if strings.HasPrefix(option.Text, "--") {
			usual = usual && option.Is("--login", "--noprofile", "--norc")
			if option.Is("--rcfile", "--init-file", "--emulate") {
				values = 1
			}
		} else {
			letters := option.Text
			values = strings.Count(letters, "o") + strings.Count(letters, "O")
			if c.Name() == "zsh" { // where -O takes no value, and -o may have its own attached
				before, name, named := strings.Cut(letters, "o")
				if letters, values = before, 0; named && name == "" {
					values = 1
				}
				usual = usual && name == ""
			}
			inline, piped = inline || strings.Contains(letters, "c"), piped || strings.Contains(letters, "s")
			usual = usual && !option.Varies && option.Text[0] == '-' && strings.Trim(option.Text[1:], "celuo") == ""
		}
		for ; values > 0 && len(args) > 0; values-- {
			usual = usual && args[0].Is("pipefail", "errexit", "nounset")
			args = args[1:]
		}
	}
	switch {
	case inline && len(args) > 0:
		c.Transparent = usual
		a.script(c, args[0], dialects...)
	case input != nil && (piped || len(args) == 0 || args[0].Varies || isStdin(args[0])):
		a.script(c, *input, dialects...)
	}
}

func (a *analysis) wrapper(c *Command, w wrapper, input *Word) {
	p := Grammar{Short: w.short, Long: w.long, InOrder: true}.Parse(c.Args[1:])
	skipped := p.Operands[:min(w.skip, len(p.Operands))]
	args := p.Operands[len(skipped):]
	c.Transparent = w.transparent && p.Doubt == "" && !slices.ContainsFunc(skipped, func(w Word) bool { return w.Varies })

	switch c.Name() {
	case "command":
		if p.Has("-v", "-V") {
			args = nil // only looks the name up
		}
	case "env":
		// Even emptying the environment changes where programs are found.
		c.Transparent = c.Transparent && len(p.Options) == 0
		if split := p.Values("-S", "--split-string"); split != nil {
			// The string's words take its place among env's own arguments.
			if len(split) > 1 || p.Options[len(p.Options)-1].Value != split[0] || strings.ContainsAny(split[0].Text, `\#`) {
				c.unreadable("env splits a string in a way that is not analysed")
			}
			a.script(c, Word{Text: "env " + split[0].Text + " " + Quote(Texts(args)), Varies: true}, syntax.LangBash)
			return
		}
		args = c.takeAssignments(args)
	case "sudo":
		args = c.takeAssignments(args)
	case "xargs":
		c.Computed, c.Transparent = true, c.Transparent && !p.Has("--process-slot-var") // which sets a variable
		args = fedByXargs(p, args)
	case "flock":
		if len(args) > 1 && args[0].Is("-c", "--command") {
			a.script(c, args[1], syntax.LangBash)
			return
		}
	case "watch":
		if !p.Has("-x", "--exec") {
			a.script(c, join(args), syntax.LangBash)
			return
		}
	}
	if len(args) == 0 {
		c.Transparent = false
		return
	}
	c.Inner = []*Command{a.command(args, input)}
}

// takeAssignments records the NAME=VALUE words that lead args, and returns the rest.
func (c *Command) takeAssignments(args []Word) []Word {
	for ; len(args) > 0; args = args[1:] {
		name, value, ok := strings.Cut(args[0].Text, "=")
		if !ok && name != "-" {
			break
		}
		if args[0].Varies {
			c.hazard("sets a variable that is chosen at run time")
		}
		c.assigns(name, Word{Text: value})
	}
	return args
}

// fedByXargs returns the command that xargs runs, with its input as unknown words.
func fedByXargs(p Parsed, args []Word) []Word {
	if len(args) == 0 {
		return nil
	}
	marks := p.Values("-I", "-J", "-i", "--replace")
	if len(marks) > 1 || len(marks) == 1 && marks[0].Varies {
		return slices.Concat(substitute(args, ""), []Word{unknown()})
	}
	for _, mark := range marks {
		args = substitute(args, cmp.Or(mark.Text, "{}"))
	}
	return slices.Concat(args, []Word{unknown()})
}

// find adds the commands that follow options such as find's -exec.
func (a *analysis) find(c *Command, options ...string) {
	for args := c.Args; len(args) > 0; args = args[1:] {
		if !args[0].Is(options...) {
			continue
		}
		n := FindCommandLength(args[1:])
		if n > 0 && strings.IndexAny(args[1].Text, "-()!,") == 0 {
			c.unreadable(args[0].Text + " may be the value of another option")
		}
		if n > 0 {
			c.Inner = append(c.Inner, a.command(substitute(args[1:1+n], "{}"), nil))
		}
		args = args[n:]
	}
}

// FindCommandLength returns how many of args, which follow find's -exec, make up the command.
func FindCommandLength(args []Word) int {
	for i, arg := range args {
		if arg.Is(";") || arg.Is("+") && i > 0 && args[i-1].Is("{}") {
			return i
		}
	}
	return len(args)
}

// substitute makes unknown every word in which mark will be replaced.
func substitute(args []Word, mark string) []Word {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg.Varies || strings.Contains(arg.Text, mark) {
			args[i] = Word{Text: arg.Text, Varies: true, Many: true}
		}
	}
	return args
}

func isStdin(file Word) bool { return file.Is("/dev/stdin", "/dev/fd/0", "/proc/self/fd/0") }

func afterDashes(args []Word) []Word {
	if len(args) > 0 && args[0].Is("--") {
		return args[1:]
	}
	return args
}

// join makes one script of words, as eval does.
func join(words []Word) Word { return Word{Text: strings.Join(Texts(words), " "), Varies: true} }

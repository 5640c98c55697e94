package knownsafe

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/shell"
)

func number(w shell.Word) bool {
	return !w.Varies && shell.IsNumber(strings.TrimPrefix(w.Text, "-"))
}

// test accepts the forms whose operator is certain, since -v evaluates its operand.
func test(args []shell.Word) bool {
	if slices.ContainsFunc(args, many) {
		return false
	}
	if len(args) == 3 && args[1].Is("=", "==", "!=", "-nt", "-ot", "-ef") {
		return true
	}
	if len(args) == 3 && args[1].Is("-eq", "-ne", "-lt", "-le", "-gt", "-ge") {
		return number(args[0]) && number(args[2])
	}
	if len(args) > 0 && args[0].Is("!") {
		return len(args) <= 4 && test(args[1:])
	}
	return len(args) < 2 || len(args) == 2 && args[0].Is("-b", "-c", "-d", "-e", "-f", "-h", "-L", "-n", "-p", "-r", "-S", "-s", "-w", "-x", "-z")
}

// printf refuses -v and %n, which assign, and text where zsh would evaluate it as a number.
func printf(args []shell.Word) bool {
	if len(args) > 0 && args[0].Is("--") {
		args = args[1:]
	} else if len(args) > 0 && args[0].MayStartWith("-") {
		return false
	}
	if len(args) == 0 || args[0].Varies {
		return false
	}
	format, numbers := args[0].Text, every(args[1:], number)
	for _, escape := range []string{`\0`, `\4`, `\x`, `\u`, `\U`} {
		if strings.Contains(format, escape) && len(args) > 1 && !strings.HasSuffix(format, escape) {
			return false // zsh decodes these first, so they can spell a directive
		}
	}
	for {
		_, rest, found := strings.Cut(format, "%")
		if rest = strings.TrimLeft(rest, "-+ #.0123456789"); !found || rest == "" {
			return true
		}
		if !strings.ContainsAny(rest[:1], "%sbcq") && (!strings.ContainsAny(rest[:1], "diouxXeEfgG") || !numbers) {
			return false
		}
		format = rest[1:]
	}
}

// xxd has a parser of its own, in which -ps is one option and a second operand is the output.
func xxd(args []shell.Word) bool {
	for len(args) > 0 {
		switch {
		case args[0].Is("-a", "-b", "-e", "-i", "-p", "-ps", "-u"):
			args = args[1:]
		case args[0].Is("-c", "-g", "-l", "-s") && len(args) > 1 && !args[1].Varies:
			args = args[2:]
		default:
			return len(args) == 1 && !args[0].Many && !args[0].MayStartWith("-")
		}
	}
	return true
}

// awk accepts programs in which nothing could write, run or load: no system,
// getline, pipe or "@", and no ">" once output has begun.
func awk(args []shell.Word) bool {
	p := shell.Grammar{Short: "F:v:", InOrder: true}.Parse(args)
	if p.Doubt != "" || len(p.Operands) == 0 || p.Operands[0].Varies {
		return false
	}
	program := p.Operands[0].Text
	_, output, _ := strings.Cut(program, "print")
	risky := func(text string) bool { return strings.Contains(strings.ReplaceAll(program, "||", ""), text) }
	return !strings.Contains(output, ">") &&
		!slices.ContainsFunc([]string{"system", "getline", "ARGV", "SYMTAB", "extension", "|", "@", "\\\n"}, risky) &&
		every(p.Operands[1:], func(w shell.Word) bool { return !w.MayStartWith("/inet") && !w.MayStartWith("-") })
}

// find follows find's grammar: options, starting points, then an expression.
// The commands of -exec are judged on their own.
func find(args []shell.Word) bool {
	for len(args) > 0 && args[0].Is("-H", "-L", "-P", "-E") {
		args = args[1:]
	}
	for len(args) > 0 && !args[0].MayStartWith("-") && !args[0].MayStartWith("(") && !args[0].MayStartWith("!") {
		args = args[1:]
	}
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		switch {
		case word.Is("(", ")", "!", ",", "-a", "-and", "-o", "-or", "-not", "-true", "-false", "-print", "-print0", "-ls", "-prune", "-quit",
			"-empty", "-executable", "-readable", "-writable", "-nouser", "-nogroup", "-depth", "-daystart", "-follow", "-mount", "-xdev"):
		case word.Is("-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename", "-regex", "-iregex", "-regextype", "-lname", "-ilname",
			"-type", "-xtype", "-fstype", "-maxdepth", "-mindepth", "-size", "-perm", "-user", "-group", "-uid", "-gid", "-links", "-inum",
			"-samefile", "-newer", "-newermt", "-anewer", "-cnewer", "-mtime", "-atime", "-ctime", "-mmin", "-amin", "-cmin", "-printf"):
			if len(args) == 0 || args[0].Many {
				return false
			}
			args = args[1:]
		case word.Is("-exec"):
			// Another "+", or an unknown word, might end the command early.
			n := shell.FindCommandLength(args)
			if n == 0 || n == len(args) || !every(args[:n], func(w shell.Word) bool { return !w.Varies && w.Text != "+" }) {
				return false
			}
			args = args[n+1:]
		default:
			return false
		}
	}
	return true
}

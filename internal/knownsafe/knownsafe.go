// Package knownsafe proves that a command only reads: that it writes no file,
// opens no connection and starts no program that is not itself known to be
// safe. Whatever it cannot prove is unsafe.
//
// It takes PATH and git's configuration on trust, which is why safe commands
// still run confined.
package knownsafe

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cordon/cordon/internal/shell"
)

// Check returns nil if c is known to be safe, and otherwise what stands in the
// way. genuine says whether a program, as written, is what its name suggests.
func Check(c *shell.Command, genuine func(program string) bool) error {
	for cmd := range c.All() {
		program := cmd.Args[0]
		switch {
		case cmd.Err != nil:
			return cmd.Err
		case cmd.Hazard != "":
			return errors.New("it " + cmd.Hazard)
		case program.Varies:
			return errors.New("it runs a program that is chosen at run time")
		case !genuine(program.Text):
			return fmt.Errorf("%s is not a system program", program.Text)
		case cmd.Transparent:
			continue
		}
		switch check := checkFor(cmd.Name()); {
		case check == nil:
			return fmt.Errorf("%s is not known to only read", program.Text)
		case !check(cmd.Args[1:]):
			return fmt.Errorf("%s is not known to only read with these arguments", program.Text)
		}
	}
	return nil
}

// A check reports whether a program only reads when given args.
type check func(args []shell.Word) bool

func anything([]shell.Word) bool { return true }

// only accepts the listed options and any operands.
func only(short, long string) check {
	return with(short, long, func(shell.Parsed) bool { return true })
}

// with accepts the listed options, if ok accepts the whole.
func with(short, long string, ok func(shell.Parsed) bool) check {
	return func(args []shell.Word) bool {
		p := shell.Grammar{Short: short, Long: long}.Parse(args)
		return p.Doubt == "" && ok(p)
	}
}

// except accepts all but the listed options, wherever they stand and however
// abbreviated. It serves programs whose grammar is too irregular to follow.
func except(letters string, names ...string) check {
	return func(args []shell.Word) bool {
		return !slices.ContainsFunc(args, func(w shell.Word) bool {
			return w.Varies && w.MayStartWith("-") || shell.Mentions(w.Text, letters, names...)
		})
	}
}

// exactly accepts no argument but one of the listed.
func exactly(texts ...string) check {
	return func(args []shell.Word) bool { return len(args) == 1 && args[0].Is(texts...) }
}

// operands accepts at most n operands, for programs that write to the next.
func operands(n int) func(shell.Parsed) bool {
	return func(p shell.Parsed) bool {
		return len(p.Operands) <= n && !p.Permuted && !slices.ContainsFunc(p.Operands, many)
	}
}

func many(w shell.Word) bool   { return w.Many }
func varies(w shell.Word) bool { return w.Varies }

func every(words []shell.Word, ok func(shell.Word) bool) bool {
	return !slices.ContainsFunc(words, func(w shell.Word) bool { return !ok(w) })
}

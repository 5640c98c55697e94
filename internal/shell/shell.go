// Package shell finds every command that can be seen in an argument vector:
// in the scripts that it hands to shells, and behind wrappers such as env and
// sudo. It runs nothing and touches no file.
package shell

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The limits of one analysis.
const (
	MaxScript  = 1 << 20       // bytes in one script
	MaxNesting = 1000          // levels of syntax in one script
	MaxLayers  = 16            // shells and wrappers around one command
	maxParsed  = 4 * MaxScript // bytes in all scripts and expansions together
)

// ErrLimit is wrapped by the error of a command that passes a limit.
var ErrLimit = errors.New("too large to analyse")

// Command is a program with its arguments, and the commands that it starts.
type Command struct {
	Args  []Word // never empty
	Inner []*Command

	// Shell is set if Inner comes from text in the shell's language.
	Shell bool
	// Transparent is set if the program does nothing but run Inner, provided
	// that it is what its name says.
	Transparent bool
	// Computed is set if variables, substitutions or a file's contents feed Inner.
	Computed bool
	// Hazard names something that the script or wrapper does besides running
	// Inner and that may have an effect, such as writing to a file.
	Hazard string
	// Err says why Inner may be incomplete.
	Err error
}

// Analyze takes apart a non-empty argument vector.
func Analyze(argv []string) *Command {
	a := analysis{budget: maxParsed, dialects: []syntax.LangVariant{syntax.LangBash}, parsers: map[syntax.LangVariant]*syntax.Parser{}}
	return a.command(Literals(argv), nil)
}

// IsScript reports whether argv is a shell, usual options and one script, such as "bash -lc SCRIPT". It does not read the script.
func IsScript(argv []string) bool {
	if len(argv) != 3 || strings.HasPrefix(argv[2], "-") || strings.HasPrefix(argv[2], "+") {
		return false
	}
	c := Analyze([]string{argv[0], argv[1], ""})
	return c.Shell && c.Transparent
}

// Name returns the program's name without its directory.
func (c *Command) Name() string { return BaseName(c.Args[0].Text) }

// BaseName returns a program's name without its directory, or its ".exe" on Windows.
func BaseName(program string) string {
	if runtime.GOOS == "windows" {
		program = strings.TrimSuffix(filepath.ToSlash(program), ".exe")
	}
	return program[strings.LastIndexByte(program, '/')+1:]
}

// All yields c and every command beneath it, outermost first.
func (c *Command) All() iter.Seq[*Command] {
	return func(yield func(*Command) bool) { c.each(yield) }
}

func (c *Command) each(yield func(*Command) bool) bool {
	if !yield(c) {
		return false
	}
	for _, inner := range c.Inner {
		if !inner.each(yield) {
			return false
		}
	}
	return true
}

// Unread returns the reasons why commands beneath c may have gone unseen.
func (c *Command) Unread() error {
	var unread error
	for cmd := range c.All() {
		if errors.Is(cmd.Err, ErrLimit) {
			return cmd.Err
		}
		if unread == nil {
			unread = cmd.Err
		}
	}
	return unread
}

// Plain reports whether running c amounts to running Inner exactly as written.
func (c *Command) Plain() bool {
	return c.Transparent && !c.Computed && c.Hazard == "" && c.Err == nil
}

func (c *Command) hazard(what string) {
	if c.Hazard == "" {
		c.Hazard = what
	}
}

func (c *Command) fail(err error) {
	if c.Err == nil || errors.Is(err, ErrLimit) {
		c.Err = err
	}
}

func (c *Command) unreadable(why string) { c.fail(errors.New("the script cannot be read: " + why)) }

// analysis holds what the limits are counted against, and the parsers that its scripts share.
type analysis struct {
	layers   int
	budget   int
	dialects []syntax.LangVariant // of the script being read, and so of what it evaluates
	parsers  map[syntax.LangVariant]*syntax.Parser
}

// command looks into args. input is the text on its standard input, if the
// script spells that out.
func (a *analysis) command(args []Word, input *Word) *Command {
	c := &Command{Args: args}
	if a.layers > MaxLayers {
		c.fail(fmt.Errorf("%w: more than %d shells and wrappers around one command", ErrLimit, MaxLayers))
		return c
	}
	a.layers++
	a.unwrap(c, input)
	a.layers--
	return c
}

// wordCost is what an analysis is charged for a word that it makes, besides the text.
const wordCost = 4

// spend charges c for n bytes of work, and reports whether they were left.
func (a *analysis) spend(c *Command, n int) bool {
	if a.budget -= n; a.budget < 0 {
		c.fail(fmt.Errorf("%w: its scripts and expansions pass %d bytes in all", ErrLimit, maxParsed))
	}
	return a.budget >= 0
}

package rules

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/destructive"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/shell"
)

// Programs judges programs that are named by a path.
type Programs interface {
	// Planted reports whether a confined command could have put the program there.
	Planted(program string) bool
	// Genuine reports whether the program is the system's own of that name.
	Genuine(program string) bool
}

// Match returns the rule that decides c. A prompt or forbidden rule needs only
// one command to match, whatever its path. Allow rules must cover them all.
func (s *Set) Match(c *shell.Command, programs Programs) Rule {
	var strictest *Rule
	for cmd := range c.All() {
		program := cmd.Args[0].Text
		names := []string{program, path.Clean(program), cmd.Name()}
		if realpath.FoldsCase {
			names = append(names, shell.BaseName(strings.ToLower(program)))
		}
		for _, name := range slices.Compact(names) {
			_, restrict := s.index.find(name, cmd.Args[1:])
			strictest = better(strictest, restrict)
		}
	}
	if strictest == nil && c.Unread() == nil {
		return orNone(s.allowing(c, programs))
	}
	return orNone(strictest)
}

// allowing returns an allow rule if c has one, or if c only runs commands that have.
func (s *Set) allowing(c *shell.Command, programs Programs) *Rule {
	program, args := c.Args[0].Text, c.Args[1:]
	if c.Args[0].Varies {
		return nil
	}
	rule, _ := s.index.find(program, args)
	if name := c.Name(); name != program {
		if inherited, _ := s.index.find(name, args); inherited != nil && s.mayStandFor(program) && !programs.Planted(program) {
			rule = better(rule, inherited)
		}
	}
	if rule != nil && covers(c, len(rule.Pattern)) {
		if n := len(rule.Pattern); n < len(c.Args) && !s.coversInner(c, shell.Texts(c.Args[:n]), programs) {
			return nil
		}
		return rule
	}
	if rule = nil; c.Plain() && programs.Genuine(program) {
		for _, inner := range c.Inner {
			if rule = s.allowing(inner, programs); rule == nil {
				break
			}
		}
	}
	return rule
}

// covers reports whether a rule that names the first n arguments of c speaks
// for all that c does. It must spell out any script, and anything destructive
// but rm's: to allow "git push" is not to allow "git push --force".
func covers(c *shell.Command, n int) bool {
	if n == len(c.Args) {
		return true
	}
	for cmd := range c.All() {
		if cmd.Shell {
			return false
		}
	}
	harm := destructive.Find(c)
	return harm == "" || c.Name() == "rm" || harm == destructive.Find(shell.Analyze(shell.Texts(c.Args[:n])))
}

// coversInner reports whether each program that c starts is named or has a rule
// of its own: to allow "find" is not to allow all that follows -exec.
func (s *Set) coversInner(c *shell.Command, named []string, programs Programs) bool {
	return !slices.ContainsFunc(c.Inner, func(inner *shell.Command) bool {
		if inner.Args[0].Is(named...) {
			return !s.coversInner(inner, named, programs)
		}
		return s.allowing(inner, programs) == nil
	})
}

// mayStandFor reports whether host_executable lets a path stand for its base name.
func (s *Set) mayStandFor(program string) bool {
	paths, declared := s.executables[shell.BaseName(program)]
	return !declared || slices.Contains(paths, filepath.Clean(program))
}

// Package rules reads Codex CLI's .rules files and the rules in the
// requirements, and matches commands and hosts against them.
package rules

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/destructive"
	"github.com/cordon/cordon/internal/hostmatch"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/shell"
	"github.com/cordon/cordon/policy"
)

// Decision is what a rule says. A stricter one is greater.
type Decision uint8

// The decisions.
const (
	None Decision = iota
	Allow
	Prompt
	Forbidden
)

func (d Decision) String() string { return [...]string{"", "allow", "prompt", "forbidden"}[d] }

func parseDecision(text string) (Decision, error) {
	for d := Allow; d <= Forbidden; d++ {
		if text == d.String() {
			return d, nil
		}
	}
	return None, fmt.Errorf(`decision %q is not "allow", "prompt" or "forbidden"`, text)
}

// Rule is a prefix rule or, without a Pattern, a network rule. The zero Rule means that none matched.
type Rule struct {
	Pattern       [][]string // the alternatives for each leading argument
	Decision      Decision
	Justification string
	Origin        policy.Origin
}

// matches reports whether the arguments after the program fit the pattern.
func (r *Rule) matches(args []shell.Word) bool {
	if len(args) < len(r.Pattern) {
		return false
	}
	for i, arg := range args[1:len(r.Pattern)] {
		// What an allow rule names must be certain. The others match what is written.
		if arg.Varies && r.Decision == Allow || !slices.Contains(r.Pattern[i+1], arg.Text) {
			return false
		}
	}
	return true
}

// outranks reports whether r is stricter than other, or as strict and longer.
func (r *Rule) outranks(other Rule) bool {
	return cmp.Or(cmp.Compare(r.Decision, other.Decision), cmp.Compare(len(r.Pattern), len(other.Pattern))) > 0
}

// Set is a collection of rules. It does not change once loaded.
type Set struct {
	byProgram   map[string][]*Rule
	executables map[string][]string // the paths at which a name may inherit allow rules
	hosts       map[hostmatch.Host]Rule
	restricts   bool
}

func newSet() *Set {
	return &Set{byProgram: map[string][]*Rule{}, executables: map[string][]string{}, hosts: map[hostmatch.Host]Rule{}}
}

func (s *Set) clone() *Set {
	c := &Set{maps.Clone(s.byProgram), maps.Clone(s.executables), maps.Clone(s.hosts), s.restricts}
	for program, rules := range c.byProgram {
		c.byProgram[program] = slices.Clip(rules)
	}
	return c
}

func (s *Set) add(r *Rule) {
	s.restricts = s.restricts || r.Decision > Allow
	for _, program := range r.Pattern[0] {
		s.byProgram[program] = append(s.byProgram[program], r)
	}
}

// Restricts reports whether any command has a prompt or forbidden rule.
func (s *Set) Restricts() bool { return s.restricts }

// Host returns the strictest rule for a host.
func (s *Set) Host(host hostmatch.Host) Rule { return s.hosts[host] }

// Hosts returns the hosts whose strictest rule says d, in order.
func (s *Set) Hosts(d Decision) []hostmatch.Host {
	var hosts []hostmatch.Host
	for host, rule := range s.hosts {
		if rule.Decision == d {
			hosts = append(hosts, host)
		}
	}
	slices.SortFunc(hosts, func(a, b hostmatch.Host) int { return cmp.Compare(a.String(), b.String()) })
	return hosts
}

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
	var strictest Rule
	for cmd := range c.All() {
		program := cmd.Args[0].Text
		names := []string{program, path.Clean(program), cmd.Name()}
		if realpath.FoldsCase {
			names = append(names, shell.BaseName(strings.ToLower(program)))
		}
		for _, name := range slices.Compact(names) {
			for _, r := range s.byProgram[name] {
				if r.Decision > Allow && r.outranks(strictest) && r.matches(cmd.Args) {
					strictest = *r
				}
			}
		}
	}
	if strictest.Decision == None && c.Unread() == nil {
		return s.allowing(c, programs)
	}
	return strictest
}

// allowing returns an allow rule if c has one, or if c only runs commands that have.
func (s *Set) allowing(c *shell.Command, programs Programs) Rule {
	var longest Rule
	program := c.Args[0]
	if program.Varies {
		return Rule{}
	}
	names := []string{program.Text}
	if name := c.Name(); name != program.Text && s.byProgram[name] != nil && s.mayStandFor(program.Text) && !programs.Planted(program.Text) {
		names = append(names, name)
	}
	for _, name := range names {
		for _, r := range s.byProgram[name] {
			if r.Decision == Allow && r.outranks(longest) && r.matches(c.Args) && covers(c, len(r.Pattern)) {
				longest = *r
			}
		}
	}
	if longest.Decision == Allow || !c.Plain() || !programs.Genuine(program.Text) {
		return longest
	}
	for _, inner := range c.Inner {
		if longest = s.allowing(inner, programs); longest.Decision == None {
			break
		}
	}
	return longest
}

// covers reports whether a rule that names the first n arguments of c speaks
// for all that c does. It must spell out any script, and anything destructive:
// to allow "git push" is not to allow "git push --force".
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

// mayStandFor reports whether host_executable lets a path stand for its base name.
func (s *Set) mayStandFor(program string) bool {
	paths, declared := s.executables[shell.BaseName(program)]
	return !declared || slices.Contains(paths, filepath.Clean(program))
}

// fault is an error in a rules file.
func fault(at policy.Origin, err error) error { return &policy.Error{Origin: at, Err: err} }

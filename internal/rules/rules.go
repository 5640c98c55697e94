// Package rules reads Codex CLI's .rules files and the rules in the
// requirements, and matches commands and hosts against them.
package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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

	order int // among the prefix rules of a Set
}

// better returns the stricter rule, else the longer, else the earlier. Either may be nil.
func better(a, b *Rule) *Rule {
	if a == nil || b != nil && cmp.Or(cmp.Compare(b.Decision, a.Decision), cmp.Compare(len(b.Pattern), len(a.Pattern)), cmp.Compare(a.order, b.order)) > 0 {
		return b
	}
	return a
}

func orNone(r *Rule) Rule { return *cmp.Or(r, &Rule{}) }

// Set is a collection of rules. It does not change once loaded.
type Set struct {
	prefixes    []*Rule
	index       *index // of prefixes
	restricts   bool
	executables map[string][]string // the paths at which a name may inherit allow rules
	hosts       map[endpoint]*Rule
}

func newSet() *Set {
	return &Set{index: newIndex(), executables: map[string][]string{}, hosts: map[endpoint]*Rule{}}
}

func (s *Set) clone() *Set {
	c := &Set{prefixes: slices.Clone(s.prefixes), index: newIndex(), restricts: s.restricts, executables: maps.Clone(s.executables), hosts: maps.Clone(s.hosts)}
	for _, r := range s.prefixes {
		c.index.add(r)
	}
	return c
}

func (s *Set) add(r *Rule) {
	r.order = len(s.prefixes)
	s.prefixes, s.restricts = append(s.prefixes, r), s.restricts || r.Decision > Allow
	s.index.add(r)
}

// Restricts reports whether any command has a prompt or forbidden rule.
func (s *Set) Restricts() bool { return s.restricts }

// fault is an error in a rules file.
func fault(at policy.Origin, err error) error { return &policy.Error{Origin: at, Err: err} }

package hostmatch

import (
	"errors"
	"fmt"
	"strings"
)

// Pattern is one entry of a domain list:
//
//	example.com     that name alone
//	*.example.com   names below it, at any depth
//	**.example.com  the name and the names below it
//	192.0.2.1, ::1  that address
//	*               every host
//
// Patterns can be compared with ==. The zero Pattern matches nothing.
type Pattern struct {
	wildcard wildcard
	host     Host
}

type wildcard string

const (
	exact      wildcard = ""
	below      wildcard = "*."
	atOrBelow  wildcard = "**."
	everything wildcard = "*"
)

// ParsePattern validates a pattern, and normalises its host as [Parse] does.
func ParsePattern(s string) (Pattern, error) {
	p, err := parsePattern(strings.TrimSpace(s))
	if err != nil {
		return Pattern{}, fmt.Errorf("invalid domain pattern %+.80q: %w", s, err)
	}
	return p, nil
}

func parsePattern(s string) (p Pattern, err error) {
	switch {
	case s == string(everything):
		return Pattern{wildcard: everything}, nil
	case strings.HasPrefix(s, string(atOrBelow)):
		p.wildcard = atOrBelow
	case strings.HasPrefix(s, string(below)):
		p.wildcard = below
	}
	s = s[len(p.wildcard):]
	if strings.Contains(s, "*") || strings.HasPrefix(s, ".") {
		return p, errors.New(`a wildcard is "*." or "**." before a name, or "*" alone`)
	}
	if p.host, err = parse(s); err == nil && p.wildcard != exact && p.host.addr.IsValid() {
		err = errors.New("an address takes no wildcard")
	}
	return p, err
}

// String returns the canonical form.
func (p Pattern) String() string { return string(p.wildcard) + p.host.String() }

// Exact returns the one host that a pattern without a wildcard names.
func (p Pattern) Exact() (Host, bool) { return p.host, p.wildcard == exact && p != Pattern{} }

// Match reports whether the pattern takes in h.
func (p Pattern) Match(h Host) bool {
	switch {
	case h == Host{}:
		return false
	case p.wildcard == everything:
		return true
	case h == p.host:
		return p.wildcard != below
	}
	labels, ok := strings.CutSuffix(h.name, p.host.name)
	return ok && p.wildcard != exact && strings.HasSuffix(labels, ".")
}

// Covers reports whether p matches every host that q matches.
func (p Pattern) Covers(q Pattern) bool {
	switch {
	case p == q || p.wildcard == everything:
		return true
	case p.wildcard == exact:
		return false
	}
	return p.Match(q.host)
}

// List is a set of patterns. An empty one matches nothing.
type List []Pattern

// ParseList parses each pattern, and fails on the first that is invalid.
func ParseList(patterns []string) (List, error) {
	list := make(List, len(patterns))
	for i, s := range patterns {
		var err error
		if list[i], err = ParsePattern(s); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Match returns a pattern that takes in h: the one that names h exactly if there is one, else the first.
func (l List) Match(h Host) (match Pattern, ok bool) {
	for _, p := range l {
		if p.Match(h) && (!ok || p.wildcard == exact) {
			match, ok = p, true
		}
	}
	return match, ok
}

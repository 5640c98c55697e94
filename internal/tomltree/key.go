package tomltree

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	errNoValue = errors.New("want key=value")
	errBadKey  = errors.New("want a dotted key, with no empty part and no open quote")
)

// Lookup follows a dotted key as a person types one. "" is n itself.
func (n *Node) Lookup(key string) (*Node, error) {
	if key == "" {
		return n, nil
	}
	names, rest, err := cutKey(key)
	if err == nil && rest != "" {
		err = errBadKey
	}
	return n.Get(names...), err
}

// Assign applies a command line's "key=value" to a document, replacing what
// was at the key. A value that is not TOML is a string, less its outer quotes.
func (n *Node) Assign(assignment string) error {
	names, rest, err := cutKey(assignment)
	if err != nil {
		return err
	}
	text, ok := strings.CutPrefix(rest, "=")
	if !ok {
		return errNoValue
	}
	text = strings.TrimSpace(text)
	value := &Node{Source: n.Source, Value: strings.Trim(text, `"'`)}
	if doc, err := Parse([]byte("v="+text), n.Source); err == nil && len(doc.children) == 1 {
		value = doc.children[0]
	}
	for _, name := range names[:len(names)-1] {
		next := n.Get(name)
		if !next.IsTable() {
			next = n.replace(name, NewTable(n.Source))
		}
		n = next
	}
	n.replace(names[len(names)-1], value)
	return nil
}

func (n *Node) replace(name string, child *Node) *Node {
	child.Name, child.parent, child.Overrode = name, n, n.Get(name)
	if child.Overrode != nil {
		*n = *n.Without(name)
	}
	return n.add(child)
}

// cutKey splits at the dots outside quotes, up to the first "=" outside them.
// Unlike TOML, it lets a bare name hold anything, and knows no escapes but
// those that TOML itself can read.
func cutKey(s string) (names []string, rest string, err error) {
	for len(names) < maxDepth {
		s = strings.TrimSpace(s)
		var name string
		if s != "" && (s[0] == '"' || s[0] == '\'') {
			end := strings.IndexByte(s[1:], s[0]) + 2
			if end < 2 {
				break
			}
			if name = s[1 : end-1]; strings.Contains(name, `\\`) {
				if doc, err := Parse([]byte(s[:end]+"=0"), nil); err == nil {
					name = doc.children[0].Name
				}
			}
			s = strings.TrimSpace(s[end:])
		} else {
			end := strings.IndexAny(s+".", ".=")
			name, s = strings.TrimSpace(s[:end]), s[end:]
		}
		if name == "" {
			break
		}
		names = append(names, name)
		if !strings.HasPrefix(s, ".") {
			return names, s, nil
		}
		s = s[1:]
	}
	return nil, "", errBadKey
}

func joinKey(names []string) string {
	names = slices.Clone(names)
	for i, name := range names {
		if !isBare(name) {
			names[i] = quote(name)
		}
	}
	return strings.Join(names, ".")
}

func isBare(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

// quote writes a TOML basic string, whose escapes are not Go's.
func quote(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

// Package tomltree holds TOML as a tree in which every value knows its file
// and line, and what it overrode in a merge.
//
// go-toml does the parsing. Its decoder is not used for whole files, because
// it forgets positions and takes quadratic time over a table's keys.
package tomltree

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Source is where a tree was read from. The package only carries it.
type Source struct {
	Layer, File string
	Base        string // the directory that relative paths start at
	Rank        int    // a higher one overrides a lower
}

// Node is a table, an array or a scalar. A nil *Node is an absent one, and
// can be asked for its children.
type Node struct {
	Name     string
	Value    any // string, bool, int64, float64, a go-toml date or time; nil for a table or an array
	Source   *Source
	Line     int
	Overrode *Node // what stood here before a merge

	shape    shape
	depth    uint8
	parent   *Node
	children []*Node
	index    map[string]*Node // of children, once there are many
	from, to int              // a string's bytes in the text; for a table, from is where keys can be added
}

type shape uint8

const (
	scalar shape = iota
	array
	tableArray   // [[a]]
	headerTable  // [a], or the document
	impliedTable // a, given [a.b]
	dottedTable  // a, given a.b = 1
	inlineTable  // { }
)

const indexFromSize = 12

var errNotPointer = errors.New("can only decode through a pointer")

// IsTable reports whether n is a table.
func (n *Node) IsTable() bool { return n != nil && n.shape >= headerTable }

// IsArray reports whether n is an array.
func (n *Node) IsArray() bool { return n != nil && (n.shape == array || n.shape == tableArray) }

// Children returns a table's or an array's members, in the order written.
func (n *Node) Children() []*Node {
	if n == nil {
		return nil
	}
	return n.children
}

// Get follows names down through tables.
func (n *Node) Get(names ...string) *Node {
	for _, name := range names {
		switch {
		case !n.IsTable():
			return nil
		case n.index != nil:
			n = n.index[name]
		default:
			i := slices.IndexFunc(n.children, func(c *Node) bool { return c.Name == name })
			if i < 0 {
				return nil
			}
			n = n.children[i]
		}
	}
	return n
}

func (n *Node) add(child *Node) *Node {
	n.children = append(n.children, child)
	if n.index != nil {
		n.index[child.Name] = child
	} else if len(n.children) == indexFromSize && n.IsTable() {
		n.index = make(map[string]*Node)
		for _, c := range n.children {
			n.index[c.Name] = c
		}
	}
	return child
}

// hollow returns a copy of n without its children.
func (n *Node) hollow() *Node {
	c := *n
	c.children, c.index = nil, nil
	return &c
}

// Merge lays over on top of under, and changes neither. Tables merge, and
// anything else replaces.
func Merge(under, over *Node) *Node {
	switch {
	case under == nil:
		return over
	case over == nil:
		return under
	case !under.IsTable() || !over.IsTable():
		c := *over
		c.Overrode = under
		return &c
	}
	merged := over.hollow()
	merged.Overrode = under.Overrode
	for _, c := range under.children {
		merged.add(Merge(c, over.Get(c.Name)))
	}
	for _, c := range over.children {
		if under.Get(c.Name) == nil {
			merged.add(c)
		}
	}
	return merged
}

// Without returns a table less the key that names leads to.
func (n *Node) Without(names ...string) *Node {
	rest := n.hollow()
	for _, c := range n.children {
		if c.Name != names[0] {
			rest.add(c)
		} else if len(names) > 1 {
			rest.add(c.Without(names[1:]...))
		}
	}
	return rest
}

// From returns a copy of the tree that is put down to another source.
func (n *Node) From(src *Source) *Node {
	c := n.hollow()
	c.Source = src
	for _, child := range n.children {
		c.add(child.From(src))
	}
	return c
}

// Key returns the dotted key that n was written under. An array's members have the array's.
func (n *Node) Key() string { return n.KeyBelow(0) }

// KeyBelow is Key without so many of its first names.
func (n *Node) KeyBelow(levels int) string {
	var names []string
	for ; n.parent != nil; n = n.parent {
		if n.parent.IsTable() {
			names = append(names, n.Name)
		}
	}
	slices.Reverse(names)
	return joinKey(names[min(levels, len(names)):])
}

// String returns the value much as TOML writes it, on one line.
func (n *Node) String() string {
	if s, ok := n.Value.(string); ok {
		return strconv.Quote(s)
	}
	if n.shape == scalar {
		text, _ := toml.Marshal(map[string]any{"v": n.Value})
		return strings.TrimSpace(strings.TrimPrefix(string(text), "v = "))
	}
	parts := make([]string, len(n.children))
	for i, c := range n.children {
		if parts[i] = c.String(); n.IsTable() {
			parts[i] = joinKey([]string{c.Name}) + " = " + parts[i]
		}
	}
	if n.IsArray() {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// Plain returns the value as go-toml decodes it into an interface.
func (n *Node) Plain() any {
	switch {
	case n.IsTable():
		table := make(map[string]any, len(n.children))
		for _, c := range n.children {
			table[c.Name] = c.Plain()
		}
		return table
	case n.IsArray():
		items := make([]any, len(n.children))
		for i, c := range n.children {
			items[i] = c.Plain()
		}
		return items
	}
	return n.Value
}

// Decode stores the value in what v points to, as go-toml would.
func (n *Node) Decode(v any) error {
	target := reflect.ValueOf(v)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return errNotPointer
	}
	// Only a table can be a document, so the value travels as one's only key.
	text, err := toml.Marshal(map[string]any{"Value": n.Plain()})
	if err != nil {
		return err
	}
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Value", Type: target.Type().Elem()}}))
	field := holder.Elem().Field(0)
	field.Set(target.Elem())
	if err := toml.Unmarshal(text, holder.Interface()); err != nil {
		return err
	}
	target.Elem().Set(field)
	return nil
}

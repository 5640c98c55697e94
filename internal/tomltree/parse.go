package tomltree

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// maxDepth bounds every recursion over a tree.
const maxDepth = 100

var errTooDeep = fmt.Errorf("nested more than %d deep", maxDepth)

// SyntaxError is text that is not TOML. It holds no value from the text,
// which may have secrets in it.
type SyntaxError struct {
	Line int
	Key  string // if known
	Err  error
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// Parse reads a document. Its error is a *SyntaxError.
func Parse(text []byte, src *Source) (*Node, error) {
	b := builder{text: text, src: src, line: 1}
	b.parser.Reset(text)
	root := NewTable(src)
	section := root
	for b.parser.NextExpression() {
		var err error
		if e := b.parser.Expression(); e.Kind == unstable.KeyValue {
			err = b.keyValue(section, e)
		} else {
			section, err = b.header(root, e)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := b.parser.Error(); err != nil {
		return nil, b.explain(err)
	}
	return root, nil
}

// NewTable returns an empty document.
func NewTable(src *Source) *Node { return &Node{Source: src, shape: headerTable} }

// A builder applies TOML's rules on redefinition, which the parser leaves to its caller.
type builder struct {
	parser       unstable.Parser
	text         []byte
	src          *Source
	offset, line int // how far lines have been counted
}

func (b *builder) advance(offset uint32) {
	if to := int(offset); to > b.offset {
		b.line += bytes.Count(b.text[b.offset:to], []byte{'\n'})
		b.offset = to
	}
}

func (b *builder) child(parent *Node, name string, s shape) *Node {
	return parent.add(&Node{Name: name, Source: b.src, Line: b.line, shape: s, parent: parent, depth: parent.depth + 1})
}

func (b *builder) redefined(n *Node) error {
	return &SyntaxError{Line: b.line, Key: n.Key(), Err: fmt.Errorf("already defined on line %d", n.Line)}
}

// descend goes through all but the last name of e's key, making tables of the given shape.
func (b *builder) descend(table *Node, e *unstable.Node, s shape) (parent *Node, last *unstable.Node, err error) {
	for key := e.Key(); key.Next(); {
		last = key.Node()
		b.advance(last.Raw.Offset)
		if table.depth >= maxDepth {
			return nil, nil, &SyntaxError{Line: b.line, Err: errTooDeep}
		}
		if key.IsLast() {
			break
		}
		switch next := table.Get(string(last.Data)); {
		case next == nil:
			table = b.child(table, string(last.Data), s)
		case next.shape == dottedTable, s == impliedTable && (next.shape == impliedTable || next.shape == headerTable):
			table = next
		case s == impliedTable && next.shape == tableArray:
			table = next.children[len(next.children)-1]
		default:
			return nil, nil, b.redefined(next)
		}
	}
	return table, last, nil
}

func (b *builder) header(root *Node, e *unstable.Node) (*Node, error) {
	parent, key, err := b.descend(root, e, impliedTable)
	if err != nil {
		return nil, err
	}
	name := string(key.Data)
	table := parent.Get(name)
	switch isArray := e.Kind == unstable.ArrayTable; {
	case isArray && table == nil:
		table = b.child(b.child(parent, name, tableArray), "", headerTable)
	case isArray && table.shape == tableArray:
		table = b.child(table, "", headerTable)
	case !isArray && table == nil:
		table = b.child(parent, name, headerTable)
	case !isArray && table.shape == impliedTable:
		table.shape, table.Line = headerTable, b.line
	default:
		return nil, b.redefined(table)
	}
	table.from = len(b.text)
	if i := bytes.IndexByte(b.text[b.offset:], '\n'); i >= 0 {
		table.from = b.offset + i + 1
	}
	return table, nil
}

func (b *builder) keyValue(table *Node, e *unstable.Node) error {
	parent, key, err := b.descend(table, e, dottedTable)
	if err != nil {
		return err
	}
	name := string(key.Data)
	if old := parent.Get(name); old != nil {
		return b.redefined(old)
	}
	return b.value(b.child(parent, name, scalar), e.Value())
}

func (b *builder) value(n *Node, v *unstable.Node) (err error) {
	if n.depth > maxDepth {
		return &SyntaxError{Line: b.line, Err: errTooDeep}
	}
	switch v.Kind {
	case unstable.Array:
		n.shape = array
		for items := v.Children(); err == nil && items.Next(); {
			b.advance(items.Node().Raw.Offset)
			err = b.value(b.child(n, "", scalar), items.Node())
		}
	case unstable.InlineTable:
		n.shape, n.from = inlineTable, int(v.Raw.Offset)+1
		for items := v.Children(); err == nil && items.Next(); {
			err = b.keyValue(n, items.Node())
		}
	default:
		n.from, n.to = int(v.Raw.Offset), int(v.Raw.Offset+v.Raw.Length)
		if n.Value, err = scalarValue(v); err != nil {
			err = &SyntaxError{Line: b.line, Key: n.Key(), Err: err}
		}
	}
	return err
}

func scalarValue(v *unstable.Node) (any, error) {
	switch v.Kind {
	case unstable.String:
		return string(v.Data), nil
	case unstable.Bool:
		return v.Data[0] == 't', nil
	case unstable.Integer:
		if i, err := strconv.ParseInt(string(v.Data), 10, 64); err == nil {
			return i, nil
		}
	}
	var doc map[string]any
	err := toml.Unmarshal(append([]byte("v="), v.Data...), &doc)
	return doc["v"], err
}

// explain places a parser's error, and names the usual causes.
func (b *builder) explain(err error) error {
	offset := len(b.text)
	if perr, ok := errors.AsType[*unstable.ParserError](err); ok && len(perr.Highlight) > 0 {
		// The highlight is a slice of the text.
		offset = min(offset, max(0, cap(b.text)-cap(perr.Highlight)))
	}
	start := bytes.LastIndexByte(b.text[:offset], '\n') + 1
	line, _, _ := strings.Cut(string(b.text[start:]), "\n")
	key, value, assigns := strings.Cut(line, "=")
	value = strings.TrimSpace(value)

	hint := ""
	switch {
	case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
		hint = "save the file as UTF-8"
	case strings.Contains(strings.TrimSuffix(line, "\r"), "\r"):
		hint = "save the file with LF or CRLF line endings"
	case strings.HasPrefix(line, "```"):
		hint = "remove the Markdown fence"
	case strings.ContainsAny(line, "“”‘’"):
		hint = "use straight quotes"
	case strings.ContainsRune(line, '\u00a0'):
		hint = "replace the no-break space with a plain one"
	case strings.Contains(err.Error(), "escape") || strings.Contains(line, `:\`):
		hint = "put a path with backslashes in single quotes"
	case assigns && value != "" && !strings.ContainsAny(value, `"'[{`):
		hint = "text needs quotes, and true and false are lower case"
	}
	e := &SyntaxError{Line: 1 + bytes.Count(b.text[:start], []byte{'\n'}), Err: errors.New(err.Error())}
	if key = strings.TrimSpace(key); assigns && isBare(strings.ReplaceAll(key, ".", "")) && len(key) < 100 {
		e.Key = key
	}
	if hint != "" {
		e.Err = fmt.Errorf("%w (%s)", e.Err, hint)
	}
	return e
}

package tomltree

import (
	"bytes"
	"fmt"
	"slices"
)

// SetString returns text with a string stored at a key of two names or more.
// Every other byte stays, comments and order with them.
func SetString(text []byte, names []string, value string) ([]byte, error) {
	root, err := Parse(text, nil)
	if err != nil {
		return nil, err
	}
	edited := splice(text, root, names, quote(value))
	if doc, err := Parse(edited, nil); err != nil || doc.Get(names...) == nil || doc.Get(names...).Value != value {
		return nil, fmt.Errorf("cannot set %s without rewriting what is there", joinKey(names))
	}
	return edited, nil
}

func splice(text []byte, root *Node, names []string, literal string) []byte {
	put := func(from, to int, s string) []byte { return slices.Concat(text[:from], []byte(s), text[to:]) }
	if old := root.Get(names...); old != nil && old.shape == scalar {
		return put(old.from, old.to, literal)
	}
	newline := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	putLine := func(at int, line string) []byte {
		if at > 0 && text[at-1] != '\n' {
			line = newline + line
		}
		return put(at, at, line+newline)
	}

	// A key is written relative to the innermost header or brace around it.
	last := len(names) - 1
	holder, rest := root, names
	for i := 1; i <= last; i++ {
		if n := root.Get(names[:i]...); n.IsTable() && n.shape != dottedTable {
			holder, rest = n, names[i:]
		}
	}
	pair := joinKey(rest) + " = " + literal
	switch {
	case holder.shape == inlineTable && len(holder.children) == 0:
		return put(holder.from, holder.from, " "+pair+" ")
	case holder.shape == inlineTable:
		return put(holder.from, holder.from, " "+pair+",")
	case holder.shape == headerTable && root.Get(names[:last]...) != nil && root.Get(names[:last]...).shape != impliedTable:
		return putLine(holder.from, pair)
	}
	section := "[" + joinKey(names[:last]) + "]" + newline + joinKey(names[last:]) + " = " + literal
	if len(text) > 0 {
		section = newline + section
	}
	return putLine(len(text), section)
}

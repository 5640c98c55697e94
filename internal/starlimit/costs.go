package starlimit

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// Estimates, in bytes.
const (
	slotSize  = 32  // a value, and its place in a list or a frame
	dictSize  = 512 // an empty dict
	entrySize = 128 // a place in a dict
	charSize  = 2   // a byte of text, which may yet be escaped
)

// pay spends the size of so many copies of v. A part that v holds twice counts
// twice, as it would if v were printed, hashed or compared.
func (b *Budget) pay(copies int, v starlark.Value) error { return b.payWithin(MaxDepth, copies, v) }

func (b *Budget) payWithin(depth, copies int, v starlark.Value) error {
	if copies <= 0 {
		return nil
	} else if depth == 0 {
		return fmt.Errorf("a value nests more than %d deep, or holds itself", MaxDepth)
	}
	size := slotSize
	switch v := v.(type) {
	case starlark.String, starlark.Bytes:
		size += charSize * starlark.Len(v)
	case starlark.Int:
		if _, small := v.Int64(); !small {
			size += squared(v.BigInt().BitLen() / 8)
		}
	case *starlark.Dict:
		size += dictSize + entrySize*v.Len()
		for _, item := range v.Items() {
			if err := b.payWithin(depth-1, copies, item); err != nil {
				return err
			}
		}
	case starlark.Iterable:
		elements := v.Iterate()
		defer elements.Done()
		var element starlark.Value
		for elements.Next(&element) {
			if err := b.payWithin(depth-1, copies, element); err != nil {
				return err
			}
		}
	}
	return b.Spend(copies, size)
}

// squared is the cost of a number of n bytes, since the time to convert one grows faster than its length.
func squared(n int) int { return min(n, 1<<15) * min(n, 1<<15) }

// count returns an int, cut to a size that cannot overflow, or 0 for any other value.
func count(v starlark.Value) int {
	n, err := starlark.AsInt32(v)
	if i, ok := v.(starlark.Int); ok && err != nil {
		return i.Sign() * MaxMemory
	}
	return n
}

// touchesOneElement reports whether a method's work does not grow with its receiver.
func touchesOneElement(fn *starlark.Builtin) bool {
	return slices.Contains([]string{"append", "extend", "get", "pop", "setdefault", "update"}, fn.Name())
}

// payForCall pays for a builtin's inputs, as often as each can appear in its result.
func (b *Budget) payForCall(fn *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) error {
	copies, extra := 1, 0
	text, _ := starlark.AsString(fn.Receiver())
	first := ""
	if len(args) > 0 {
		first, _ = starlark.AsString(args[0])
	}
	switch fn.Name() {
	case "format":
		copies += strings.Count(text, "{")
	case "replace":
		copies += strings.Count(text, first)
	case "join":
		copies += len(text) / slotSize // once for each element
	case "split", "rsplit", "splitlines":
		extra = slotSize * min(len(text), MaxMemory/slotSize)
	case "strip", "lstrip", "rstrip":
		extra = min(len(text), 1<<20) * min(len(first)/slotSize, 1<<10) // each character is looked for among the others
	case "pop":
		if list, ok := fn.Receiver().(*starlark.List); ok && len(args) > 0 && count(args[0]) != -1 {
			extra = list.Len() / 8 // the elements after it move up
		}
	case "int":
		extra = squared(len(first))
	}
	inputs := slices.Clone(args)
	for _, pair := range kwargs {
		inputs = append(inputs, pair)
	}
	if err := b.pay(copies, inputs); err != nil {
		return err
	}
	if fn.Receiver() != nil && !touchesOneElement(fn) {
		if err := b.pay(1, fn.Receiver()); err != nil {
			return err
		}
	}
	return b.Spend(1, extra)
}

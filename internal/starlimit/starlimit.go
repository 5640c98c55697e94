// Package starlimit runs a Starlark file within limits on time, depth and memory.
//
// The interpreter counts only loops and calls, and one of those can build a huge
// value. So the syntax tree is rewritten to pay, from a budget and in advance, for
// all that runs or can allocate. Nothing is ever paid back, which bounds the time as well.
package starlimit

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// The limits on one file.
const (
	MaxDepth  = 1000     // of syntax, of calls and of values
	MaxMemory = 64 << 20 // bytes, by estimate
)

var errMemory = fmt.Errorf("it needs more than %d MiB of memory, counting each value and each loop's body every time that it is used", MaxMemory>>20)

// Budget is what one file has spent. The zero value is ready.
type Budget struct{ spent int64 }

// Spend pays for count things of size bytes each, or fails if that passes [MaxMemory].
func (b *Budget) Spend(count, size int) error {
	if count <= 0 || size <= 0 {
		return nil
	}
	if b.spent += int64(min(count, MaxMemory+1)) * int64(min(size, MaxMemory+1)); b.spent > MaxMemory {
		return errMemory
	}
	return nil
}

// Exec runs a file, which may call builtins but neither load nor print. The
// arguments of a builtin are paid for; anything larger that it keeps, it pays for itself.
func (b *Budget) Exec(options *syntax.FileOptions, path, source string, builtins ...*starlark.Builtin) error {
	file, err := options.Parse(path, source, 0)
	if err != nil {
		return err
	}
	if err := b.rewrite(file); err != nil {
		return err
	}
	names := b.meters()
	for name, value := range starlark.Universe {
		if builtin, ok := value.(*starlark.Builtin); ok && name != "set" { // options decide whether that exists
			names[name] = b.metered(builtin)
		}
	}
	for _, builtin := range builtins {
		names[builtin.Name()] = b.metered(builtin)
	}
	program, err := starlark.FileProgram(file, names.Has)
	if err != nil {
		return err
	}
	thread := &starlark.Thread{
		Print: func(t *starlark.Thread, _ string) { t.Cancel("print is not available") },
		Load: func(*starlark.Thread, string) (starlark.StringDict, error) {
			return nil, errors.New("the file must stand alone")
		},
	}
	_, err = program.Init(thread, names)
	return err
}

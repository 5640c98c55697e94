package starlimit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// meters returns the functions that rewritten code calls.
func (b *Budget) meters() starlark.StringDict {
	names := starlark.StringDict{}
	define := func(name string, do func(*starlark.Thread, starlark.Tuple) (starlark.Value, error)) {
		names[name] = starlark.NewBuiltin(name, func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
			return do(t, args)
		})
	}
	define(payPass, func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		if t.CallStackDepth() > MaxDepth {
			return nil, fmt.Errorf("calls nest more than %d deep", MaxDepth)
		}
		return starlark.None, b.Spend(1, count(args[0]))
	})
	define(payValue, func(_ *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return args[0], b.pay(1, args[0])
	})
	define(receiver, func(_ *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		if value, ok := args[0].(starlark.HasAttrs); ok {
			return methods{value, b}, nil
		}
		return args[0], nil
	})
	define(operand, func(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		return operation{args[1], syntax.Token(count(args[0])), b, t}, nil
	})
	return names
}

// methods is a value whose methods pay.
type methods struct {
	starlark.HasAttrs
	budget *Budget
}

func (m methods) Attr(name string) (starlark.Value, error) {
	value, err := m.HasAttrs.Attr(name)
	return m.budget.meterMethod(value), err
}

func (b *Budget) meterMethod(value starlark.Value) starlark.Value {
	if method, ok := value.(*starlark.Builtin); ok && method.Receiver() != nil {
		return b.metered(method)
	}
	return value
}

// metered returns a builtin that pays, whoever calls it: it may be sorted's key.
func (b *Budget) metered(fn *starlark.Builtin) *starlark.Builtin {
	if slices.Contains([]string{"len", "range", "type", "bool"}, fn.Name()) {
		return fn // it costs the same for any value
	}
	return starlark.NewBuiltin(fn.Name(), func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		if err := b.payForCall(fn, args, kwargs); err != nil {
			return nil, err
		}
		result, err := fn.CallInternal(t, args, kwargs)
		if err == nil && !touchesOneElement(fn) {
			err = b.pay(1, result)
		}
		return b.meterMethod(result), err // getattr returns one
	})
}

// operation is the right side of "x ^ y" or "x ^= y", and holds the operator
// that the file had there. The interpreter knows no ^ for this type, so it calls
// Binary with both sides, and the target of an assignment is evaluated only once.
type operation struct {
	starlark.Value
	op     syntax.Token
	budget *Budget
	thread *starlark.Thread
}

func (o operation) Binary(_ syntax.Token, x starlark.Value, _ starlark.Side) (starlark.Value, error) {
	op, y := o.op, o.Value
	if method := inPlace(op, x, y); method != nil {
		_, err := starlark.Call(o.thread, o.budget.meterMethod(method), starlark.Tuple{y}, nil)
		return x, err
	}
	if syntax.PLUS_EQ <= op && op <= syntax.GTGT_EQ {
		op += syntax.PLUS - syntax.PLUS_EQ // the two runs of tokens are in the same order
	}
	xTimes, yTimes := 1, 1
	switch format, isText := x.(starlark.String); {
	case op == syntax.STAR && starlark.Len(x) >= 0:
		xTimes = count(y)
	case op == syntax.STAR && starlark.Len(y) >= 0:
		yTimes = count(x)
	case op == syntax.PERCENT && isText:
		yTimes += strings.Count(string(format), "%(") // a named value can be used again
	case (op == syntax.IN || op == syntax.NOT_IN) && y.Type() == "dict":
		yTimes = 0
	}
	if err := cmp.Or(o.budget.pay(xTimes, x), o.budget.pay(yTimes, y)); err != nil {
		return nil, err
	}
	return starlark.Binary(op, x, y)
}

// inPlace returns the method of x that an assignment stands for, if it changes x itself.
func inPlace(op syntax.Token, x, y starlark.Value) (method starlark.Value) {
	_, iterable := y.(starlark.Iterable)
	if list, ok := x.(*starlark.List); ok && op == syntax.PLUS_EQ && iterable {
		method, _ = list.Attr("extend")
	}
	if dict, ok := x.(*starlark.Dict); ok && op == syntax.PIPE_EQ && y.Type() == "dict" {
		method, _ = dict.Attr("update")
	}
	return method
}

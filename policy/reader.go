package policy

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/internal/tomltree"
)

type node = tomltree.Node

func originOf(n *node) Origin {
	o := Origin{Layer: LayerKind(n.Source.Layer), File: n.Source.File, Key: n.Key()}
	if o.File != "" {
		o.Line = n.Line
	}
	return o
}

// A reader takes typed values from a tree. It keeps the first error, so that
// the code that uses it reads as a list of settings. An absent node gives the
// zero value, and so does a bad one.
type reader struct {
	err      error
	warnings []Warning
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) want(n *node, what string) {
	if r.err != nil {
		return
	}
	got := []rune(n.String())
	if len(got) > 200 {
		got = append(got[:200], '…')
	}
	r.err = originOf(n).errorf("got %s, want %s", string(got), what)
}

func (r *reader) warn(o Origin, format string, args ...any) {
	r.warnings = append(r.warnings, o.warningf(format, args...))
}

func scalar[T any](r *reader, n *node, what string) (value T) {
	if n == nil {
		return value
	}
	value, ok := n.Value.(T)
	if !ok {
		r.want(n, what)
	}
	return value
}

func (r *reader) bool(n *node) bool { return scalar[bool](r, n, "true or false, without quotes") }

func (r *reader) string(n *node) string {
	s := scalar[string](r, n, "a string")
	if strings.ContainsRune(s, 0) {
		r.want(n, "a string without NUL")
	}
	return s
}

func (r *reader) int(n *node, least, most int64) int64 {
	if n == nil {
		return 0
	}
	i, ok := n.Value.(int64)
	if !ok || i < least || i > most {
		what := "a whole number from " + strconv.FormatInt(least, 10)
		if most < math.MaxInt64 {
			what += " to " + strconv.FormatInt(most, 10)
		}
		r.want(n, what)
		return 0
	}
	return i
}

func (r *reader) table(n *node) *node {
	if n != nil && !n.IsTable() {
		r.want(n, "a table")
		return nil
	}
	return n
}

func (r *reader) array(n *node) []*node {
	if n != nil && !n.IsArray() {
		r.want(n, "an array, in [ ]")
		return nil
	}
	return n.Children()
}

func (r *reader) strings(n *node) (list []string) {
	for _, item := range r.array(n) {
		list = append(list, r.string(item))
	}
	return list
}

// canonical replaces the older names that Codex still takes.
func canonical(value string) string {
	switch value {
	case "on-failure":
		return string(ApprovalOnRequest)
	case "guardian_subagent":
		return string(ReviewerAuto)
	}
	return value
}

func oneOf[T ~string](r *reader, n *node, values ...T) T {
	if n == nil {
		return ""
	}
	s, _ := n.Value.(string)
	if value := T(canonical(s)); slices.Contains(values, value) {
		return value
	}
	r.want(n, alternatives(values))
	return ""
}

// option is oneOf for a value that a flag or a Change gave. It may be empty.
func option[T ~string](r *reader, value T, origin Origin, values ...T) T {
	value = T(canonical(string(value)))
	if value != "" && !slices.Contains(values, value) {
		r.fail(origin.errorf("got %q, want %s", value, alternatives(values)))
	}
	return value
}

// outranks reports whether a is set, in a higher layer than b.
func outranks(a, b *node) bool { return a != nil && (b == nil || a.Source.Rank > b.Source.Rank) }

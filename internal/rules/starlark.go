package rules

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/cordon/cordon/policy"
)

// The limits on evaluating one file.
const (
	MaxSteps = 2_000_000
	MaxDepth = 1000 // of calls, and of brackets

	stepsBetweenChecks = 100
)

// file is one rules file while it runs.
type file struct {
	set         *Set
	layer       policy.LayerKind
	path        string
	tightenOnly bool      // allow rules and host_executable are ignored
	unnumbered  bool      // the text is an excerpt, so its line numbers mean nothing
	examples    []example // checked at the end, when host_executable has had its say
}

func (f *file) run(text []byte) error {
	source := string(text)
	if line := lineNestedTooDeep(source); line > 0 {
		return fault(f.at(line), fmt.Errorf("brackets nest more than %d deep", MaxDepth))
	}
	for i, line := range strings.Split(source, "\n") {
		if !utf8.ValidString(line) { // a pattern in another encoding would never match
			return fault(f.at(int32(i+1)), errors.New("the text is not UTF-8; save the file in that encoding"))
		}
	}
	thread := &starlark.Thread{
		OnMaxSteps: checkLimits,
		Load: func(*starlark.Thread, string) (starlark.StringDict, error) {
			return nil, errors.New("rules files stand alone")
		},
		Print: func(t *starlark.Thread, _ string) { t.Cancel("print is not available") },
	}
	thread.SetMaxExecutionSteps(stepsBetweenChecks)
	options := &syntax.FileOptions{TopLevelControl: true, GlobalReassign: true, Recursion: true}
	_, err := starlark.ExecFileOptions(options, thread, f.path, source, starlark.StringDict{
		"prefix_rule":     starlark.NewBuiltin("prefix_rule", f.builtin(f.prefixRule)),
		"host_executable": starlark.NewBuiltin("host_executable", f.builtin(f.hostExecutable)),
		"network_rule":    starlark.NewBuiltin("network_rule", f.builtin(f.networkRule)),
		"range":           starlark.NewBuiltin("range", boundedRange),
	})
	if err != nil {
		return f.locate(err, source)
	}
	for _, e := range f.examples {
		if err := e.check(f.set); err != nil {
			return fault(e.rule.Origin, err)
		}
	}
	return nil
}

func (f *file) at(line int32) policy.Origin {
	if f.unnumbered {
		line = 0
	}
	return policy.Origin{Layer: f.layer, File: f.path, Line: int(line)}
}

func checkLimits(t *starlark.Thread) {
	switch {
	case t.Steps >= MaxSteps:
		t.Cancel(fmt.Sprintf("it takes more than %d steps", MaxSteps))
	case t.CallStackDepth() > MaxDepth:
		t.Cancel(fmt.Sprintf("calls nest more than %d deep", MaxDepth))
	default:
		t.SetMaxExecutionSteps(t.Steps + stepsBetweenChecks)
	}
}

// boundedRange keeps list(range(n)), a single step, from filling memory.
func boundedRange(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	r, err := starlark.Call(t, starlark.Universe["range"], args, kwargs)
	if err == nil && starlark.Len(r) > MaxSteps {
		return nil, fmt.Errorf("range is longer than the %d steps that a file may take", MaxSteps)
	}
	return r, err
}

// lineNestedTooDeep protects the parser, which recurses without a limit. It
// returns 0 if all is well.
func lineNestedTooDeep(source string) int32 {
	depth, line := 0, int32(1)
	for _, c := range []byte(source) {
		switch c {
		case '\n':
			line++
		case '(', '[', '{':
			if depth++; depth > MaxDepth {
				return line
			}
		case ')', ']', '}':
			depth = max(0, depth-1)
		}
	}
	return 0
}

// locate gives one of Starlark's errors its file and line.
func (f *file) locate(err error, source string) error {
	if e, ok := errors.AsType[syntax.Error](err); ok {
		return fault(f.at(e.Pos.Line), errors.New(e.Msg+remedy(e, source)))
	}
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		return fault(f.at(list[0].Pos.Line), errors.New(list[0].Msg))
	}
	if e, ok := errors.AsType[*starlark.EvalError](err); ok {
		for i := range e.CallStack {
			if pos := e.CallStack.At(i).Pos; pos.Line > 0 {
				return fault(f.at(pos.Line), errors.New(e.Msg))
			}
		}
	}
	return fault(f.at(0), err)
}

// remedy recognises what Codex CLI's dialect has and this one lacks, and what editors put in.
func remedy(e syntax.Error, source string) string {
	lines := strings.Split(source, "\n")
	line := lines[min(max(int(e.Pos.Line), 1), len(lines))-1]
	for _, known := range []struct{ text, pattern, remedy string }{
		{e.Msg, `escape`, `write a backslash as \\, or use a raw string such as r"C:\tools"`},
		{line, `[“”‘’]`, `use straight quotes`},
		{line, `\bf["']`, `f-strings are not supported; use "%s" % value or +`},
		{line, `^\s*(def\b.*(\(.*:.*\)|->)|\w+\s*:\s*\w)`, `type annotations are not supported; remove them`},
	} {
		if regexp.MustCompile(known.pattern).MatchString(known.text) {
			return ": " + known.remedy
		}
	}
	return ""
}

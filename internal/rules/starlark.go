package rules

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/cordon/cordon/internal/starlimit"
	"github.com/cordon/cordon/policy"
)

// file is one rules file while it runs.
type file struct {
	set         *Set
	layer       policy.LayerKind
	path        string
	tightenOnly bool       // allow rules and host_executable are ignored
	unnumbered  bool       // the text is an excerpt, so its line numbers mean nothing
	examples    []examples // checked at the end, when host_executable has had its say
	budget      starlimit.Budget
}

func (f *file) run(text []byte) error {
	source := string(text)
	for i, line := range strings.Split(source, "\n") {
		if !utf8.ValidString(line) { // a pattern in another encoding would never match
			return fault(f.at(int32(i+1)), errors.New("the text is not UTF-8; save the file in that encoding"))
		}
	}
	options := &syntax.FileOptions{TopLevelControl: true, GlobalReassign: true, Recursion: true}
	err := f.budget.Exec(options, f.path, source,
		f.builtin("prefix_rule", f.prefixRule), f.builtin("host_executable", f.hostExecutable), f.builtin("network_rule", f.networkRule))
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

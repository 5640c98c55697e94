package rules

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"

	"github.com/cordon/cordon/policy"
)

// call is one call of a builtin.
type call struct {
	origin policy.Origin
	unpack func(pairs ...any) error // as starlark.UnpackArgs
}

func (f *file) builtin(name string, do func(call) error) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return starlark.None, do(call{
			origin: f.at(t.CallFrame(1).Pos.Line),
			unpack: func(pairs ...any) error { return starlark.UnpackArgs(name, args, kwargs, pairs...) },
		})
	})
}

// justification is a string that is not blank.
type justification string

func (j *justification) Unpack(v starlark.Value) error {
	text, ok := starlark.AsString(v)
	if !ok || strings.TrimSpace(text) == "" {
		return fmt.Errorf("got %.80s, want some text", v)
	}
	*j = justification(text)
	return nil
}

func (f *file) prefixRule(c call) error {
	var (
		pattern, match, notMatch *starlark.List
		why                      justification
		decision                 = "allow"
	)
	err := c.unpack("pattern", &pattern, "decision?", &decision, "match?", &match, "not_match?", &notMatch, "justification?", &why)
	if err != nil {
		return err
	}
	rule := &Rule{Justification: string(why), Origin: c.origin}
	if rule.Decision, err = parseDecision(decision); err != nil {
		return err
	}
	for element := range pattern.Elements() {
		alternatives, err := stringOrList(element, func(token string) ([]string, error) { return []string{token}, nil })
		if err != nil {
			return fmt.Errorf("pattern: %w", err)
		}
		if err := f.budget.Spend(len(alternatives), edgeSize); err != nil {
			return err
		}
		rule.Pattern = append(rule.Pattern, alternatives)
	}
	if rule.Pattern == nil {
		return errors.New("pattern is empty")
	}
	if rule.Decision > Allow || !f.tightenOnly {
		f.set.add(rule)
	}
	return f.addExamples(rule, match, notMatch)
}

func (f *file) hostExecutable(c call) error {
	var (
		name string
		list *starlark.List
	)
	if err := c.unpack("name", &name, "paths", &list); err != nil {
		return err
	}
	if name == "" || name == "." || name == ".." || filepath.Base(name) != name {
		return fmt.Errorf("name %q is not a bare program name", name)
	}
	paths, err := stringsOf(list)
	if err != nil {
		return fmt.Errorf("paths: %w", err)
	}
	for i, path := range paths {
		paths[i] = filepath.Clean(path)
		if absolute := filepath.IsAbs(path) || strings.HasPrefix(path, "/"); !absolute || filepath.Base(paths[i]) != name {
			return fmt.Errorf("paths: %q is not an absolute path that ends in %q", path, name)
		}
	}
	if !f.tightenOnly {
		f.set.executables[name] = paths
	}
	return nil
}

// stringOrList reads a non-empty list of strings, or a string that expand makes one of.
func stringOrList(v starlark.Value, expand func(string) ([]string, error)) (texts []string, err error) {
	switch v := v.(type) {
	case starlark.String:
		texts, err = expand(string(v))
	case *starlark.List:
		texts, err = stringsOf(v)
	}
	if err == nil && len(texts) == 0 {
		err = fmt.Errorf("got %s, want a string or a list of strings that is not empty", v)
	}
	return texts, err
}

func stringsOf(list *starlark.List) ([]string, error) {
	texts := make([]string, 0, list.Len())
	for v := range list.Elements() {
		text, ok := starlark.AsString(v)
		if !ok {
			return nil, fmt.Errorf("got %s, want a string", v)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

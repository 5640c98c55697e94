package rules

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/cordon/cordon/internal/shell"
)

// example is a command that its rule must match, or must not.
type example struct {
	rule  *Rule
	args  []string
	match bool
}

func (f *file) addExamples(rule *Rule, list *starlark.List, match bool) error {
	if list == nil {
		return nil
	}
	for v := range list.Elements() {
		args, err := stringOrList(v, splitWords)
		if err != nil {
			return fmt.Errorf("example: %w", err)
		}
		f.examples = append(f.examples, example{rule, args, match})
	}
	return nil
}

func (e example) check(s *Set) error {
	program, programs := e.args[0], e.rule.Pattern[0]
	named := slices.Contains(programs, program) || slices.Contains(programs, shell.BaseName(program)) && s.mayStandFor(program)
	switch matches := named && e.rule.matches(shell.Literals(e.args)); {
	case matches == e.match:
		return nil
	case e.match:
		return fmt.Errorf("the rule does not match its example %q", shell.Quote(e.args))
	}
	return fmt.Errorf("the rule matches its not_match example %q", shell.Quote(e.args))
}

// splitWords splits an example at blanks. Quotes, backslashes and comments
// count, but operators and variables are plain text.
func splitWords(line string) ([]string, error) {
	var (
		words []string
		word  []byte // nil between words
		quote byte
	)
	text := line + "\n"
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && i < len(line) && (quote == 0 || quote == '"' && strings.IndexByte("$`\"\\\n", text[i+1]) >= 0):
			if i++; text[i] != '\n' {
				word = append(word, text[i])
			}
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			if quote = c; word == nil {
				word = []byte{}
			}
		case c == '#' && word == nil:
			i += strings.IndexByte(text[i:], '\n')
		case c != ' ' && c != '\t' && c != '\n':
			word = append(word, c)
		case word != nil:
			words, word = append(words, string(word)), nil
		}
	}
	if word != nil {
		return nil, fmt.Errorf("%q ends inside a quotation or an escape", line)
	}
	return words, nil
}

package rules

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/cordon/cordon/internal/shell"
)

// examples are the commands that a rule must match, and must not.
type examples struct {
	rule            *Rule
	match, notMatch [][]string
}

func (f *file) addExamples(rule *Rule, match, notMatch *starlark.List) (err error) {
	if match == nil && notMatch == nil {
		return nil
	}
	e := examples{rule: rule}
	if e.match, err = commandsOf(match); err == nil {
		e.notMatch, err = commandsOf(notMatch)
	}
	f.examples = append(f.examples, e)
	return err
}

func commandsOf(list *starlark.List) (commands [][]string, _ error) {
	if list == nil {
		return nil, nil
	}
	for v := range list.Elements() {
		args, err := stringOrList(v, splitWords)
		if err != nil {
			return nil, fmt.Errorf("example: %w", err)
		}
		commands = append(commands, args)
	}
	return commands, nil
}

func (e examples) check(s *Set) error {
	alone := newIndex()
	alone.add(e.rule)
	matches := func(args []string) bool {
		as := func(program string) bool { return better(alone.find(program, shell.Literals(args[1:]))) != nil }
		return as(args[0]) || as(shell.BaseName(args[0])) && s.mayStandFor(args[0])
	}
	for _, args := range e.match {
		if !matches(args) {
			return fmt.Errorf("the rule does not match its example %q", shell.Quote(args))
		}
	}
	if i := slices.IndexFunc(e.notMatch, matches); i >= 0 {
		return fmt.Errorf("the rule matches its not_match example %q", shell.Quote(e.notMatch[i]))
	}
	return nil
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

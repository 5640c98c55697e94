package knownsafe

import (
	"strings"

	"github.com/cordon/cordon/internal/shell"
)

func sed(p shell.Parsed) bool {
	scripts := p.Values("-e", "--expression")
	if scripts == nil && len(p.Operands) > 0 {
		scripts = p.Operands[:1]
	} else if p.Permuted {
		return false // BSD sed would take the first operand for the script
	}
	return every(scripts, func(w shell.Word) bool {
		s := sedScript(w.Text)
		return !w.Varies && s.onlyPrints()
	})
}

// sedScript is the part of a script that has not been read yet.
type sedScript string

// onlyPrints accepts addresses, blocks, s without the w and e flags, and
// the commands that take no text.
func (s *sedScript) onlyPrints() bool {
	const digits, blank = "0123456789", " \t"
	for s.skip(blank + ";\n"); *s != ""; s.skip(blank + ";\n") {
		for range 2 {
			if s.skip(digits + "$,~+" + blank); s.take("/") {
				if !s.pattern('/') {
					return false
				}
				s.skip("I")
			}
		}
		s.skip("!" + blank)
		switch {
		case s.take("{"):
			continue
		case s.take("}pPdDnNgGhHxz="):
		case s.take("qQl"):
			s.skip(digits + blank)
		case s.take("s"):
			if !s.substitution() {
				return false
			}
			s.skip(digits + "gpiImM")
		default:
			return false
		}
		if s.skip(blank); *s != "" && !strings.ContainsAny(string((*s)[:1]), ";\n}") {
			return false
		}
	}
	return true
}

func (s *sedScript) substitution() bool {
	if *s == "" {
		return false
	}
	delimiter := (*s)[0]
	if !s.take("/|#,@!%_") || !s.pattern(delimiter) {
		return false
	}
	_, ok := s.until(delimiter)
	return ok
}

// pattern reads a regular expression. Programs disagree on whether a delimiter
// inside brackets ends it, so no bracket may be open at the end.
func (s *sedScript) pattern(delimiter byte) bool {
	text, ok := s.until(delimiter)
	for ok && text != "" {
		switch text[0] {
		case '\\':
			text = text[min(2, len(text)):]
		case '[':
			text, ok = afterBrackets(text[1:])
		default:
			text = text[1:]
		}
	}
	return ok
}

// afterBrackets returns what follows the bracket expression whose inside begins text.
func afterBrackets(text string) (rest string, ok bool) {
	text = strings.TrimPrefix(strings.TrimPrefix(text, "^"), "]")
	for ; text != ""; text = text[1:] {
		switch {
		case text[0] == ']':
			return text[1:], true
		case strings.HasPrefix(text, "[:"):
			name := strings.TrimLeft(text[2:], "abcdefghijklmnopqrstuvwxyz")
			if !strings.HasPrefix(name, ":]") {
				return "", false
			}
			text = name[1:]
		case strings.HasPrefix(text, "[."), strings.HasPrefix(text, "[="), strings.HasPrefix(text, `\]`):
			return "", false
		}
	}
	return "", false
}

// until reads past the next unescaped delimiter on this line, and returns what came before it.
func (s *sedScript) until(delimiter byte) (string, bool) {
	text := string(*s)
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		switch text[i] {
		case '\\':
			i++
		case delimiter:
			*s = sedScript(text[i+1:])
			return text[:i], true
		}
	}
	return "", false
}

// take reads one character if it is among chars.
func (s *sedScript) take(chars string) bool {
	if *s == "" || strings.IndexByte(chars, (*s)[0]) < 0 {
		return false
	}
	*s = (*s)[1:]
	return true
}

func (s *sedScript) skip(chars string) { *s = sedScript(strings.TrimLeft(string(*s), chars)) }

package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// misread says why a shell may find a command where the parser took node for text, or returns "".
func (w *walker) misread(node syntax.Node, in scope) string {
	const substitution = "a pattern or a quoted part of an expansion may hold a command"
	switch node := node.(type) {
	case *syntax.Word:
		if r, ok := in.node.(*syntax.Redirect); ok && r.Hdoc == node {
			break
		}
		for _, part := range node.Parts {
			if lit, ok := part.(*syntax.Lit); ok && substitutes(lit.Value) {
				return substitution
			}
		}
	case *syntax.ExtGlob:
		if substitutes(node.Pattern.Value) {
			return substitution
		}
	case *syntax.SglQuoted:
		if in.requoted && (substitutes(node.Value) || in.quoted && w.dialect != syntax.LangBash && strings.Contains(node.Value, `"`)) {
			return substitution
		}
		if in.backquoted && strings.Contains(node.Value, "`") {
			return "a quoted backquote ends its substitution"
		}
	case *syntax.CallExpr:
		if len(node.Args) == 0 {
			break
		}
		if _, ok := node.Args[0].Parts[0].(*syntax.ExtGlob); ok {
			return "!(…) may be a pattern or a subshell"
		}
	case *syntax.ArrayExpr:
		if strings.HasPrefix(w.source[node.End().Offset():], "#") {
			return `a "#" after an array may start no comment`
		}
	case *syntax.Redirect:
		if node.Hdoc != nil && !w.endsAsParsed(node, in) {
			return "shells may end a here-document on another line"
		}
	}
	return ""
}

// substitutes reports whether text holds the start of a substitution that no backslash escapes.
func substitutes(text string) bool {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '`', strings.IndexByte("$<>", c) >= 0 && strings.HasPrefix(text[i+1:], "("):
			return true
		}
	}
	return strings.HasPrefix(text, "=(")
}

// endsAsParsed checks a here-document as bash reads it: by lines, before any expansion in them.
func (w *walker) endsAsParsed(r *syntax.Redirect, in scope) bool {
	end := r.Hdoc.End()
	if r.ClosePos.IsValid() {
		end = r.ClosePos
	}
	body := w.source[r.Hdoc.Pos().Offset():end.Offset()]
	if in.substituted && !w.spend(w.script, len(body)/wordCost) { // only these nest
		return true
	}
	if !isVerbatim(r) && strings.Contains(body, "\\\n") {
		body = joinLines(body)
	}
	delimiter := evaluate(r.Word.Parts).Text
	for line := range strings.Lines(body) {
		if r.Op == syntax.DashHdoc {
			line = strings.TrimLeft(line, "\t")
		}
		rest, starts := strings.CutPrefix(line, delimiter)
		if starts && (rest == "\n" || in.substituted && strings.Contains(rest, ")")) {
			return false
		}
		if line != "" && !strings.HasSuffix(line, "\n") && r.ClosePos.IsValid() {
			return false // the parser closed it in the middle of a line
		}
	}
	return true
}

package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// input returns the text on stmt's standard input: what its own redirections spell out, or else inherited.
func input(stmt *syntax.Stmt, inherited *Word) *Word {
	for _, r := range slices.Backward(stmt.Redirs) {
		switch {
		case r.N != nil && r.N.Value != "0":
		case r.Hdoc != nil:
			return &Word{Text: document(r)}
		case r.Op == syntax.WordHdoc:
			return new(evaluate(r.Word.Parts))
		}
	}
	return inherited
}

// output returns about what stmt prints, if it is an echo, a printf or a cat of a here-document.
func output(stmt *syntax.Stmt) *Word {
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok {
		stmt = pipe.Y // the end of a longer pipeline
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return nil
	}
	program := BaseName(call.Args[0].Lit())
	if program == "cat" {
		return input(stmt, nil)
	} else if program != "echo" && program != "printf" {
		return nil
	}
	var args []Word
	for _, arg := range call.Args[1:] {
		args = append(args, evaluate(arg.Parts))
	}
	texts, separator := Texts(Grammar{InOrder: true}.Parse(args).Operands), " "
	if program == "printf" {
		separator = "\n"
	}
	return &Word{Text: decodeEscapes(strings.Join(texts, separator))}
}

// document returns the text of a here-document. Parts that vary stay as written.
func document(r *syntax.Redirect) string {
	var text strings.Builder
	for _, part := range r.Hdoc.Parts {
		switch lit, ok := part.(*syntax.Lit); {
		case !ok:
			text.WriteString(evaluate([]syntax.WordPart{part}).Text)
		case isVerbatim(r):
			text.WriteString(lit.Value)
		default:
			text.WriteString(unescapeDocument(lit.Value))
		}
	}
	if r.Op == syntax.Hdoc {
		return text.String()
	}
	var untabbed strings.Builder
	for line := range strings.Lines(text.String()) {
		untabbed.WriteString(strings.TrimLeft(line, "\t"))
	}
	return untabbed.String()
}

func unescapeDocument(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return strings.NewReplacer(`\\`, `\`, `\$`, "$", "\\`", "`").Replace(text)
}

// isVerbatim reports whether a here-document's delimiter is quoted, so that nothing in it expands.
func isVerbatim(r *syntax.Redirect) bool {
	return slices.ContainsFunc(r.Word.Parts, isQuoted) || strings.Contains(r.Word.Lit(), `\`)
}

package shell

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var errNesting = fmt.Errorf("%w: a script nests more than %d levels deep", ErrLimit, MaxNesting)

// script adds the commands of text to c. Where it is not certain which shell
// reads the text, it is read as each might: "ls &>f rm x" is one command to
// bash and two to dash.
func (a *analysis) script(c *Command, text Word, dialects ...syntax.LangVariant) {
	c.Shell = true
	if text.Varies {
		c.hazard("runs a script that is put together at run time")
	}
	if len(text.Text) > MaxScript {
		c.fail(fmt.Errorf("%w: a script of %d bytes passes the limit of %d", ErrLimit, len(text.Text), MaxScript))
		return
	}
	if !a.spend(c, 0) { // many shells can share one input
		return
	}
	defer func(outer []syntax.LangVariant) { a.dialects = outer }(a.dialects)
	a.dialects = dialects
	for _, source := range readings(c, text.Text) {
		for _, dialect := range dialects {
			if !a.spend(c, len(source)) {
				return
			}
			w := walker{analysis: a, script: c, source: source, dialect: dialect, scopes: []scope{{}}}
			if w.read(); !slices.EqualFunc(c.Inner, w.found, same) {
				c.Inner = append(c.Inner, w.found...)
			}
		}
	}
}

// readings returns the texts to parse, making up for where the parser departs from shells.
func readings(c *Command, source string) []string {
	if strings.ContainsAny(source, "\r\x00") {
		// The parser skips these, where a shell takes them for part of a word.
		c.hazard("holds a carriage return or NUL")
		source = strings.NewReplacer("\r", "␍", "\x00", "␀").Replace(source)
	}
	var continued int
	var splitsWord, splitsToken, mayComment bool
	for line := range strings.Lines(source) {
		if before, ok := strings.CutSuffix(line, "\\\n"); ok {
			endsIn := func(end string) bool { return strings.HasSuffix(before, end) }
			continued++
			splitsWord = splitsWord || !slices.ContainsFunc([]string{" ", "\t", "&&", "|", ";"}, endsIn)
			splitsToken = splitsToken || endsIn("$") || endsIn(`\\`)
			mayComment = mayComment || strings.Contains(before, "#")
		}
	}
	// A shell joins lines before it reads them, so "$" and "(" can stand on two.
	// In backquotes and here-documents, it joins a comment to the next line as well.
	if !splitsWord && !mayComment {
		return []string{source}
	}
	if splitsWord {
		c.hazard("continues a line in the middle of a word")
	}
	if splitsToken && continued > 1 { // one line may be joined and another not, which neither reading shows
		c.unreadable("several lines end with a backslash, and one of them inside a token")
	}
	return []string{source, joinLines(source)}
}

func joinLines(text string) string {
	return strings.NewReplacer(`\\`, `\\`, "\\\n", "").Replace(text)
}

// same reports whether two readings of a command found the same.
func same(a, b *Command) bool {
	return slices.Equal(a.Args, b.Args) && a.Hazard == b.Hazard && (a.Err == nil) == (b.Err == nil) && slices.EqualFunc(a.Inner, b.Inner, same)
}

// read walks the source a statement at a time, since a shell runs those that
// come before a syntax error.
func (w *walker) read() {
	defer func() {
		if fault := recover(); fault != nil { // the text is an agent's, and must not bring the host down
			w.script.unreadable(fmt.Sprint(fault))
		}
	}()
	parser := w.parsers[w.dialect]
	if parser == nil {
		parser = syntax.NewParser(syntax.Variant(w.dialect))
	}
	delete(w.parsers, w.dialect)
	var stmts []*syntax.Stmt // here-documents are filled in after their statement is yielded
	for stmt, err := range parser.StmtsSeq(&shallowReader{Reader: strings.NewReader(w.source)}) {
		if e, ok := errors.AsType[syntax.ParseError](err); ok && strings.HasPrefix(e.Text, "nesting is deeper") {
			err = errNesting
		}
		if err != nil {
			w.script.fail(fmt.Errorf("the script cannot be read: %w", err))
			continue
		}
		stmts = append(stmts, stmt)
	}
	if w.script.Err == nil { // only a parser that ended cleanly serves the next script
		w.parsers[w.dialect] = parser
	}
	for i, stmt := range stmts {
		syntax.Walk(stmt, w.visit)
		stmts[i] = nil // a tree is far larger than its text
	}
}

// shallowReader stops the parser before a run of brackets can fill the stack,
// which no recover would survive, whatever the parser's own limit overlooks.
type shallowReader struct {
	io.Reader
	unchecked int // bytes read since the stack was measured, which takes as long as it is deep
}

func (r *shallowReader) Read(p []byte) (int, error) {
	const maxFrames, betweenChecks = 30 * MaxNesting, 8 << 10
	if r.unchecked >= betweenChecks {
		if r.unchecked = 0; runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
			return 0, errNesting
		}
	}
	n, err := r.Reader.Read(p)
	r.unchecked += n
	return n, err
}

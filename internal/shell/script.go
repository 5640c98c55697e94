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
	for _, source := range readings(c, text.Text) {
		for _, dialect := range dialects {
			if !a.spend(c, len(source)) {
				return
			}
			w := walker{analysis: a, script: c, source: source, braces: dialect != syntax.LangPOSIX}
			if w.read(dialect); !slices.EqualFunc(c.Inner, w.found, sameArgs) {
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
	texts := []string{source}
	if !strings.Contains(source, "\\\n") {
		return texts
	}
	// The parser lets a backslash continue a command past a comment, and a shell does not.
	var ended strings.Builder
	var splitsWord bool
	for line := range strings.Lines(source) {
		before, continued := strings.CutSuffix(line, "\\\n")
		splitsWord = splitsWord || continued && !strings.HasSuffix(before, " ") && !strings.HasSuffix(before, "\t")
		if continued && strings.Contains(line, "#") {
			line = before + "\n"
		}
		ended.WriteString(line)
	}
	if doubtful := len(source) - ended.Len(); doubtful > 0 { // each such line lost its backslash
		c.hazard("may end a comment with a backslash")
		texts = append(texts, ended.String())
		if doubtful > 1 { // one may be a comment and another not, which neither reading shows
			c.fail(errors.New(`the script cannot be read: several lines that hold "#" end with a backslash`))
		}
	}
	// A shell joins lines before it reads them, so "$" and "(" can stand on two.
	if splitsWord {
		c.hazard("continues a line in the middle of a word")
		for _, text := range texts {
			texts = append(texts, strings.NewReplacer(`\\`, `\\`, "\\\n", "").Replace(text))
		}
	}
	return texts
}

func sameArgs(a, b *Command) bool { return slices.Equal(a.Args, b.Args) }

// read walks the source a statement at a time, since a shell runs those that
// come before a syntax error.
func (w *walker) read(dialect syntax.LangVariant) {
	defer func() {
		if fault := recover(); fault != nil { // the text is an agent's, and must not bring the host down
			w.script.fail(fmt.Errorf("the script cannot be read: %v", fault))
		}
	}()
	parser := w.parsers[dialect]
	if parser == nil {
		parser = syntax.NewParser(syntax.Variant(dialect))
	}
	delete(w.parsers, dialect)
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
		w.parsers[dialect] = parser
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

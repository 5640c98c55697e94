package shell

import (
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
	// The parser lets a backslash continue a command past a comment, and a shell does not.
	var ended strings.Builder
	for line := range strings.Lines(source) {
		if before, continued := strings.CutSuffix(line, "\\\n"); continued && strings.Contains(line, "#") {
			line = before + "\n"
		}
		ended.WriteString(line)
	}
	if ended.Len() == len(source) {
		return []string{source}
	}
	c.hazard("may end a comment with a backslash")
	return []string{source, ended.String()}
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
	parser := syntax.NewParser(syntax.Variant(dialect))
	var stmts []*syntax.Stmt // here-documents are filled in after their statement is yielded
	for stmt, err := range parser.StmtsSeq(shallowReader{strings.NewReader(w.source)}) {
		if err != nil {
			w.script.fail(fmt.Errorf("the script cannot be read: %w", err))
			continue
		}
		stmts = append(stmts, stmt)
	}
	for _, stmt := range stmts {
		syntax.Walk(stmt, w.visit)
	}
}

// shallowReader stops the parser, which recurses without a limit of its own,
// before a run of brackets can fill the stack.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const maxFrames = 30 * MaxNesting
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errNesting
	}
	return r.Reader.Read(p)
}

// walker visits one script. Syntax that it does not know to be harmless is a hazard.
type walker struct {
	*analysis
	script *Command
	source string
	braces bool
	depth  int
	found  []*Command
}

func (w *walker) visit(node syntax.Node) bool {
	if node == nil {
		w.depth--
		return true
	}
	if w.depth == MaxNesting {
		w.script.fail(errNesting)
		return false
	}
	w.depth++
	switch node := node.(type) {
	case *syntax.Stmt:
		w.statement(node)
	case *syntax.Redirect:
		w.redirect(node)
	case *syntax.Assign:
		w.assign(node)
	case *syntax.WordIter:
		w.script.assigns(node.Name.Value, Word{Varies: true})
	case *syntax.ParamExp:
		w.script.Computed = true
		if !plainParameter(node) {
			w.script.hazard("uses a parameter expansion that can evaluate text")
		}
	case *syntax.CmdSubst:
		w.script.Computed = true
		if node.Backquotes || node.TempFile || node.ReplyVar {
			w.script.hazard("uses a command substitution other than $(…)")
		}
	case *syntax.ProcSubst:
		w.script.Computed = true
	case *syntax.Word:
		if slices.ContainsFunc(node.Parts, hasGlobQualifier) {
			w.script.hazard("uses a glob qualifier")
		}
	case *syntax.UnaryTest:
		if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar || node.Op == syntax.TsFdTerm {
			w.script.hazard("uses a test that can evaluate text")
		}
	case *syntax.BinaryTest:
		if strings.HasPrefix(node.Op.String(), "-") {
			w.script.hazard("uses a test that can evaluate text")
		}
	case *syntax.DeclClause:
		w.script.hazard("declares variables with " + node.Variant.Value)
		w.found = append(w.found, &Command{Args: []Word{{Text: node.Variant.Value}}})
	case *syntax.FuncDecl:
		w.script.hazard("defines a function")
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		w.script.hazard("uses arithmetic, which can evaluate text")
	case *syntax.CallExpr, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.TimeClause,
		*syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause, *syntax.CaseItem,
		*syntax.TestClause, *syntax.ParenTest, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
	default:
		w.script.hazard("uses syntax that is not analysed")
	}
	return true
}

func (w *walker) statement(stmt *syntax.Stmt) {
	if stmt.Background || stmt.Coprocess || stmt.Disown {
		w.script.hazard("starts a background job")
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		if stmt.Cmd == nil {
			w.script.hazard("redirects without a command") // zsh supplies one
		}
		return
	}
	var args []Word
	for _, arg := range call.Args {
		args = w.expand(args, arg)
	}
	var input *Word
	for _, r := range stmt.Redirs {
		if r.Hdoc != nil {
			input = &Word{Text: evaluate([]syntax.WordPart{&syntax.DblQuoted{Parts: r.Hdoc.Parts}}).Text}
		} else if r.Op == syntax.WordHdoc {
			input = new(evaluate(r.Word.Parts))
		}
	}
	if len(args) > 0 {
		w.found = append(w.found, w.command(args, input))
	}
}

// expand appends the arguments that word becomes.
func (w *walker) expand(args []Word, word *syntax.Word) []Word {
	braces := 0
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok && w.braces {
			braces += strings.Count(lit.Value, "{")
		}
	}
	if braces > maxAlternatives {
		return append(args, Word{Text: "$_", Varies: true, Many: true})
	}
	split := *word // the tree itself must stay free of brace nodes, which Walk rejects
	if braces == 0 || !syntax.SplitBraces(&split) {
		return append(args, evaluate(word.Parts))
	}
	for _, parts := range expandBraces(split.Parts) {
		arg := evaluate(parts)
		if !w.spend(w.script, len(arg.Text)+len(parts)) {
			break
		}
		if arg.Text == "" {
			arg.Varies, arg.Many = true, true // bash drops it unless it was quoted
		}
		args = append(args, arg)
	}
	return args
}

package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// walker visits one script. Syntax that it does not know to be harmless is a hazard.
type walker struct {
	*analysis
	script  *Command
	source  string
	dialect syntax.LangVariant
	scopes  []scope // one outside the script, then one for each node that is being visited
	found   []*Command
}

// scope is what a node passes on to the nodes beneath it.
type scope struct {
	node        syntax.Node
	input       *Word // the text on standard input, if the script spells that out
	substituted bool  // in a command or process substitution
	quoted      bool  // in double quotes
	backquoted  bool
	requoted    bool // in arithmetic or a parameter expansion, where single quotes may quote nothing
}

// enter returns the scope of node, which lies directly in s.
func (s scope) enter(node syntax.Node) scope {
	switch node := node.(type) {
	case *syntax.Stmt:
		if pipe, ok := s.node.(*syntax.BinaryCmd); ok && pipe.Y == node && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
			s.input = output(pipe.X)
		}
		s.input, s.quoted, s.requoted = input(node, s.input), false, false
	case *syntax.DblQuoted:
		s.quoted = true
	case *syntax.CmdSubst:
		s.substituted, s.backquoted = true, s.backquoted || node.Backquotes
	case *syntax.ProcSubst:
		s.substituted = true
	case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		s.requoted = true
	case *syntax.Assign:
		s.requoted = node.Index != nil
	case *syntax.ArrayElem:
		s.requoted = node.Index != nil
	}
	s.node = node
	return s
}

func (w *walker) visit(node syntax.Node) bool {
	if node == nil {
		w.scopes = w.scopes[:len(w.scopes)-1]
		return true
	}
	if len(w.scopes) > MaxNesting {
		w.script.fail(errNesting)
		return false
	}
	outer := w.scopes[len(w.scopes)-1]
	inner := outer.enter(node)
	w.scopes = append(w.scopes, inner)
	if why := w.misread(node, outer); why != "" {
		w.script.unreadable(why)
	}
	switch node := node.(type) {
	case *syntax.Stmt:
		w.statement(node, inner.input)
	case *syntax.Redirect:
		w.redirect(node)
	case *syntax.Assign:
		w.assign(node)
	case *syntax.WordIter:
		for _, name := range append([]*syntax.Lit{node.Name}, node.Names...) { // zsh can have several
			if name != nil {
				w.script.assigns(name.Value, Word{Varies: true})
			}
		}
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
		w.parts(node.Parts)
	case *syntax.DblQuoted:
		w.parts(node.Parts)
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
		*syntax.TestClause, *syntax.ParenTest, *syntax.Lit, *syntax.SglQuoted:
	default:
		w.script.hazard("uses syntax that is not analysed")
	}
	return true
}

func (w *walker) statement(stmt *syntax.Stmt, input *Word) {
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
	args := make([]Word, 0, len(call.Args))
	for _, arg := range call.Args {
		args = w.expand(args, arg)
	}
	if len(args) > 0 {
		w.found = append(w.found, w.command(args, input))
	}
}

// expand appends the arguments that word becomes.
func (w *walker) expand(args []Word, word *syntax.Word) []Word {
	var bare strings.Builder // the text outside quotes
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok && w.dialect != syntax.LangPOSIX {
			bare.WriteString(lit.Value)
		}
	}
	braces := strings.Count(bare.String(), "{")
	if braces > 0 && oddBraces(bare.String()) {
		w.script.hazard("uses braces that are not analysed")
	}
	if braces > maxAlternatives || braces > 0 && !w.spend(w.script, wordCost*braces*(len(word.Parts)-1)) {
		return append(args, unknown())
	}
	if braces > 0 && w.dialect == syntax.LangZsh && hasRange(evaluate(word.Parts).Text) {
		return append(args, unknown())
	}
	split := *word // the tree itself must stay free of brace nodes, which Walk rejects
	if braces == 0 || !syntax.SplitBraces(&split) {
		return append(args, evaluate(word.Parts))
	}
	for _, parts := range expandBraces(split.Parts) {
		arg := evaluate(parts)
		if !w.spend(w.script, len(arg.Text)+wordCost*len(parts)) {
			break
		}
		// bash drops an empty word unless it was quoted.
		if arg.Text != "" || w.dialect == syntax.LangZsh || slices.ContainsFunc(parts, isQuoted) {
			args = append(args, arg)
		}
	}
	return args
}

// hasRange finds two dots between braces, of which zsh makes more than the parser: {-..-}o is -o.
func hasRange(text string) bool {
	_, text, _ = strings.Cut(text, "{")
	_, text, _ = strings.Cut(text, "..")
	return strings.Contains(text, "}")
}

func isQuoted(part syntax.WordPart) bool {
	switch part.(type) {
	case *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	}
	return false
}

// oddBraces reports whether a shell may expand the braces of text in a way of its own:
// to bash, {$,}a holds $a and {..{,}} holds "..", and zsh leaves {{,} as it is.
func oddBraces(text string) bool {
	var braces strings.Builder
	for _, c := range text {
		if c == '{' || c == '}' || c == '\\' {
			braces.WriteRune(c)
		}
	}
	flat := strings.ReplaceAll(braces.String(), "{}", "") == ""
	unpaired := strings.Count(text, "{") != strings.Count(text, "}") && strings.Contains(text, ",")
	return unpaired || strings.Contains(text, "$") || !flat && strings.Contains(text, "..")
}

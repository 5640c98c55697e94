package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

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
	args := make([]Word, 0, len(call.Args))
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
	braces, dollar, dots := 0, false, false
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok && w.braces {
			braces += strings.Count(lit.Value, "{")
			dollar, dots = dollar || strings.Contains(lit.Value, "$"), dots || strings.Contains(lit.Value, "..")
		}
	}
	if braces > 0 && dollar || braces > 1 && dots { // to bash, {$,}a holds $a, and {..{,}} holds ..
		w.script.hazard("uses braces that are not analysed")
	}
	if braces > maxAlternatives || braces > 0 && !w.spend(w.script, 0) {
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
		if arg.Text == "" {
			arg.Varies, arg.Many = true, true // bash drops it unless it was quoted
		}
		args = append(args, arg)
	}
	return args
}

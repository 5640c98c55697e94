package shell

import (
	"reflect"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

func (w *walker) redirect(r *syntax.Redirect) {
	targets := w.expand(nil, r.Word)
	if len(targets) != 1 || r.N != nil && (len(r.N.Value) > 1 || !IsNumber(r.N.Value)) {
		// {name}> sets a variable, and dash takes the 10 of 10> for an argument.
		w.script.hazard("uses an unusual redirection")
		return
	}
	target := targets[0]
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		w.script.hazard("uses a here-document")
	case syntax.WordHdoc:
		w.script.Computed = true
	case syntax.RdrIn:
		if target.MayStartWith("/dev/tcp/") || target.MayStartWith("/dev/udp/") {
			w.script.hazard("may open a network connection through " + target.Text)
		}
		w.script.Computed = w.script.Computed || !target.Is("/dev/null")
	case syntax.DplIn, syntax.DplOut:
		if !target.Is("0", "1", "2", "-", "/dev/null") {
			w.script.hazard("redirects to " + target.Text)
		}
	default:
		if !target.Is("/dev/null") {
			w.script.hazard("writes to " + target.Text)
		}
	}
}

func (w *walker) assign(a *syntax.Assign) {
	if a.Name == nil || a.Index != nil || a.Array != nil || a.Append {
		w.script.hazard("makes an assignment that is not analysed")
		return
	}
	var value Word
	if a.Value != nil {
		value = evaluate(a.Value.Parts)
	}
	w.script.assigns(a.Name.Value, value)
}

// assigns records that c sets a variable. Shells and the usual tools are
// steered by upper-case names only, apart from zsh's path and its relatives.
func (c *Command) assigns(name string, value Word) {
	c.Computed = true
	if syntax.ValidName(name) && name == strings.ToLower(name) && !strings.HasSuffix(name, "path") {
		return
	}
	switch name {
	case "LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE":
		if value.Is("C", "POSIX", "C.UTF-8", "en_US.UTF-8") {
			return
		}
	case "PAGER", "GIT_PAGER":
		if value.Is("cat", "") {
			return
		}
	case "NO_COLOR", "TZ":
		return
	}
	c.hazard("sets " + name)
}

// plainParameter reports whether p only yields text: $a, ${#a}, ${a:-b}, ${a%b} and the like.
func plainParameter(p *syntax.ParamExp) bool {
	if p.Exp != nil {
		switch p.Exp.Op {
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AlternateUnset, syntax.AlternateUnsetOrNull,
			syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		default:
			return false
		}
		// Shells disagree on what quotes and brackets mean in here.
		if word := p.Exp.Word; word != nil && (word.Lit() == "" || strings.ContainsAny(word.Lit(), "'\"\\$`(){}<>@")) {
			return false
		}
	}
	rest := *p
	rest.Dollar, rest.Rbrace, rest.Short = syntax.Pos{}, syntax.Pos{}, false
	rest.Param, rest.Length, rest.Exp = nil, false, nil
	return p.Param != nil && reflect.ValueOf(rest).IsZero()
}

// parts looks for what zsh takes as part of an expansion, and the parser as text
// after it: the subscript of $0[a], the modifier of $a:F:b:h, and the name of $é.
func (w *walker) parts(parts []syntax.WordPart) {
	if w.dialect != syntax.LangZsh {
		return
	}
	for _, part := range parts {
		var extends bool
		switch part := part.(type) {
		case *syntax.ParamExp:
			extends = part.Short && extendsParameter(w.source[part.End().Offset():])
		case *syntax.Lit:
			after, dollar := strings.CutPrefix(w.source[part.Pos().Offset():], "$")
			extends = dollar && (len(strings.TrimLeft(after, "=^~+")) < len(after) || extendsParameter(after))
		}
		if extends {
			w.script.hazard("uses a parameter expansion that can evaluate text")
		}
	}
}

func extendsParameter(after string) bool {
	rest := strings.TrimLeft(after, "0123456789?-*@!#") // of the name, as in $10 and $#?
	if len(rest) > 1 && rest[0] == ':' {
		return rest[1] == '&' || unicode.IsLetter(rune(rest[1]))
	}
	return rest != "" && (rest[0] == '[' || rest[0] > unicode.MaxASCII)
}

// hasGlobQualifier finds the brackets of zsh's *(e:command:), which runs the command.
func hasGlobQualifier(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Count(lit.Value, "(") > strings.Count(lit.Value, `\(`)
}

// IsNumber reports whether text is a run of decimal digits.
func IsNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

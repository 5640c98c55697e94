package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Word is an argument, as far as it can be known without running anything.
type Word struct {
	// Text is the value with quoting removed. Parts that vary stay as written.
	Text string
	// Varies is set if the value is only known at run time.
	Varies bool
	// Many is set if a varying word may become several arguments, or none.
	Many bool
	// Prefix is how every value of a varying word begins.
	Prefix string
}

// unknown stands for any number of arguments, of which nothing is known.
func unknown() Word { return Word{Text: "$_", Varies: true, Many: true} }

// Literals returns args as words that do not vary.
func Literals(args []string) []Word {
	words := make([]Word, len(args))
	for i, arg := range args {
		words[i].Text = arg
	}
	return words
}

// Texts returns the text of each word.
func Texts(words []Word) []string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.Text
	}
	return texts
}

// Is reports whether the word is certain to be one of texts.
func (w Word) Is(texts ...string) bool { return !w.Varies && slices.Contains(texts, w.Text) }

// MayStartWith reports whether some value of the word begins with prefix.
func (w Word) MayStartWith(prefix string) bool {
	if !w.Varies {
		return strings.HasPrefix(w.Text, prefix)
	}
	return strings.HasPrefix(w.Prefix, prefix) || strings.HasPrefix(prefix, w.Prefix)
}

// Quote writes args as one line that a shell would split into args again.
func Quote(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		var err error
		if quoted[i], err = syntax.Quote(arg, syntax.LangBash); err != nil {
			quoted[i] = strconv.Quote(arg) // it holds NUL, which no shell can spell
		}
	}
	return strings.Join(quoted, " ")
}

// wordBuilder joins the parts of a word.
type wordBuilder struct {
	text strings.Builder
	word Word
}

func evaluate(parts []syntax.WordPart) Word {
	var b wordBuilder
	for _, part := range parts {
		b.part(part, false)
	}
	if b.word.Text = b.text.String(); b.word.Text == "[" {
		return Word{Text: "["} // the command, since a pattern needs its other bracket
	}
	return b.word
}

// vary marks the rest of the word as unknown.
func (b *wordBuilder) vary() {
	if !b.word.Varies {
		b.word.Varies, b.word.Prefix = true, b.text.String()
	}
}

func (b *wordBuilder) part(part syntax.WordPart, quoted bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		b.literal(part.Value, quoted)
	case *syntax.SglQuoted:
		text := part.Value
		if part.Dollar && strings.Contains(text, `\`) {
			b.vary() // shells disagree on some escapes, so the decoding is only a good guess
			text = decodeEscapes(text)
		}
		b.text.WriteString(text)
	case *syntax.DblQuoted:
		if part.Dollar {
			b.vary() // translated by the locale
		}
		for _, inner := range part.Parts {
			b.part(inner, true)
		}
	case *syntax.ProcSubst:
		b.text.WriteString("/dev/fd/")
		b.vary()
	default:
		name := "_"
		if param, ok := part.(*syntax.ParamExp); ok && param.Param != nil {
			name = param.Param.Value
		}
		b.vary()
		b.text.WriteString("$" + name)
		if !quoted || name == "@" {
			b.word.Many, b.word.Prefix = true, "" // split into fields, which begin with anything
		}
	}
}

func (b *wordBuilder) literal(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0):
			i++
			c = text[i]
		case quoted:
		case c == '*', c == '?', c == '[':
			b.vary()
			b.word.Many = true
		case c == '~' && b.text.Len() == 0 && !b.word.Varies:
			b.word.Varies, b.word.Prefix = true, "/"
		}
		b.text.WriteByte(c)
	}
}

// decodeEscapes replaces the escapes of $'…' that Go has too, and keeps any other as written.
func decodeEscapes(text string) string {
	var decoded strings.Builder
	for text != "" {
		quote := byte('\'')
		if strings.HasPrefix(text, `\"`) {
			quote = '"'
		}
		c, wide, rest, err := strconv.UnquoteChar(text, quote)
		switch {
		case err != nil:
			decoded.WriteByte(text[0])
			rest = text[1:]
		case wide:
			decoded.WriteRune(c)
		default:
			decoded.WriteByte(byte(c))
		}
		text = rest
	}
	return decoded.String()
}

// maxAlternatives bounds the words that one word's braces expand to.
const maxAlternatives = 64

// expandBraces returns the words that parts become: a{b,c} gives ab and ac. A
// sequence, or a product past the bound, stays in place as an unknown part.
func expandBraces(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		var endings [][]syntax.WordPart
		if brace, ok := part.(*syntax.BraceExp); ok && !brace.Sequence {
			for _, elem := range brace.Elems {
				endings = append(endings, expandBraces(elem.Parts)...)
			}
		}
		if len(endings) == 0 || len(words)*len(endings) > maxAlternatives {
			for i := range words {
				words[i] = append(words[i], part)
			}
			continue
		}
		var product [][]syntax.WordPart
		for _, word := range words {
			for _, ending := range endings {
				product = append(product, slices.Concat(word, ending))
			}
		}
		words = product
	}
	return words
}

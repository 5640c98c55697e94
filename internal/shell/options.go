package shell

import (
	"slices"
	"strings"
)

// Grammar describes a program's options as getopt_long does.
type Grammar struct {
	// Short lists letters. One colon after a letter means that it takes a
	// value, and two that it takes one only when attached.
	Short string
	// Long lists names between spaces. "name=" takes a value; any other name
	// takes one only when attached.
	Long string
	// InOrder ends the options at the first operand.
	InOrder bool
}

// Option is one option on a command line.
type Option struct {
	Name  string // "-x" or "--name"
	Value Word
}

// Parsed is a command line split by a [Grammar].
type Parsed struct {
	Options  []Option
	Operands []Word
	// Doubt is the first word that is, or may become, an option that the
	// grammar lacks. The rest is then a guess.
	Doubt string
	// Permuted is set if an option follows an operand, which BSD programs take
	// for another operand.
	Permuted bool
}

// Values returns the value of each option that has one of names.
func (p Parsed) Values(names ...string) []Word {
	var values []Word
	for _, option := range p.Options {
		if slices.Contains(names, option.Name) {
			values = append(values, option.Value)
		}
	}
	return values
}

// Has reports whether an option with one of names was given.
func (p Parsed) Has(names ...string) bool { return p.Values(names...) != nil }

func (p *Parsed) doubt(w Word) {
	if p.Doubt == "" {
		p.Doubt = w.Text
	}
}

// Parse splits args, which do not include the program. An abbreviated long
// option is read as the one that it stands for, and doubted.
func (g Grammar) Parse(args []Word) Parsed {
	var p Parsed
	for i := 0; i < len(args); i++ {
		w := args[i]
		isOption := len(w.Text) > 1 && w.Text[0] == '-'
		switch {
		case w.Is("--"):
			p.Permuted = p.Permuted || len(p.Operands) > 0
			p.Operands = append(p.Operands, args[i+1:]...)
			return p
		case !isOption:
			if w.Varies && w.MayStartWith("-") {
				p.doubt(w)
			}
			if g.InOrder {
				p.Operands = args[i:]
				return p
			}
			p.Operands = append(p.Operands, w)
		default:
			p.Permuted = p.Permuted || len(p.Operands) > 0
			read := g.short
			if w.Text[1] == '-' {
				read = g.long
			}
			if wantsValue := read(&p, w); wantsValue && i+1 < len(args) {
				i++
				p.Options[len(p.Options)-1].Value = args[i]
				if args[i].Many {
					p.doubt(args[i])
				}
			}
		}
	}
	return p
}

// long reads "--name" or "--name=value", and reports whether the next word is its value.
func (g Grammar) long(p *Parsed, w Word) bool {
	name, value, attached := strings.Cut(w.Text, "=")
	p.Options = append(p.Options, Option{name, Word{Text: value, Varies: w.Varies}})
	if w.Varies && !strings.Contains(w.Prefix, "=") {
		p.doubt(w)
	}
	for known := range strings.FieldsSeq(g.Long) {
		if known, takesValue := strings.CutSuffix(known, "="); known == name[2:] {
			return takesValue && !attached
		}
	}
	p.doubt(w)
	for known := range strings.FieldsSeq(g.Long) {
		if known, takesValue := strings.CutSuffix(known, "="); strings.HasPrefix(known, name[2:]) {
			p.Options[len(p.Options)-1].Name = "--" + known
			return takesValue && !attached
		}
	}
	return false
}

// short reads a cluster such as "-abVALUE", and reports whether the next word is its value.
func (g Grammar) short(p *Parsed, w Word) bool {
	if w.Varies {
		p.doubt(w)
	}
	for i := 1; i < len(w.Text); i++ {
		option := Option{Name: "-" + w.Text[i:i+1]}
		_, colons, known := strings.Cut(g.Short, w.Text[i:i+1])
		if !known || w.Text[i] == ':' {
			p.doubt(w)
		}
		if strings.HasPrefix(colons, ":") {
			option.Value.Text = w.Text[i+1:]
			p.Options = append(p.Options, option)
			return option.Value.Text == "" && !strings.HasPrefix(colons, "::")
		}
		p.Options = append(p.Options, option)
	}
	return false
}

// Mentions reports whether text could be read as one of the short options in
// letters, or as one of the long options in names or an abbreviation of it.
// It needs no grammar, and so errs towards yes.
func Mentions(text, letters string, names ...string) bool {
	long, isLong := strings.CutPrefix(text, "--")
	if !isLong {
		return strings.HasPrefix(text, "-") && strings.ContainsAny(text[1:], letters)
	}
	long, _, _ = strings.Cut(long, "=")
	for _, name := range names {
		if long != "" && strings.HasPrefix(name, long) {
			return true
		}
	}
	return false
}

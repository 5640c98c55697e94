package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/textfile"
	"github.com/cordon/cordon/policy"
)

// budget is a cap, and what has been spent of it.
type budget struct {
	max, used int
	setting   string
	// closed is set by the first cut. Bytes may remain, but the text must stay a prefix of the whole.
	closed bool
}

// room returns how many bytes of the next file fit.
func (b *budget) room() int {
	if b.closed {
		return 0
	}
	return max(0, b.max-b.used-b.gap())
}

func (b *budget) gap() int {
	if b.used == 0 {
		return 0
	}
	return len(separator)
}

// builder gathers one Section.
type builder struct {
	guard   guard
	budget  *budget
	texts   []string
	sources []Source
}

func newBuilder(p *policy.Policy, budget *budget) *builder {
	return &builder{guard: newGuard(p), budget: budget, sources: []Source{}}
}

func (b *builder) section() Section {
	return Section{Text: strings.Join(b.texts, separator), Sources: b.sources}
}

// addFirst adds the first of the names in dir that has text, and reports whether one had.
// It accounts for the others too.
func (b *builder) addFirst(scope Scope, dir string, names []string) bool {
	chosen := ""
	for _, name := range names {
		s := Source{Path: realpath.Child(dir, name), Scope: scope}
		info, err := os.Lstat(s.Path)
		if textfile.Absent(err) {
			continue
		}
		switch {
		case chosen != "":
			s.Status, s.Reason = Shadowed, chosen+" comes first"
		case err != nil:
			s.fail(err)
		case (scope == Project || scope == Nested) && b.guard.policy.Trust() == policy.Untrusted:
			s.fail(refusal(`the project's trust_level is "untrusted"`))
		default:
			b.read(&s)
		}
		switch s.Status {
		case Included, Cut, LeftOut:
			chosen = name
		case Shadowed, Refused:
			if err == nil && info.Mode().IsRegular() {
				s.Dropped = info.Size()
			}
		}
		b.sources = append(b.sources, s)
	}
	return chosen != ""
}

// read spends the budget on a file, and fills in its account.
func (b *builder) read(s *Source) {
	text, size, err := b.guard.read(s.Scope, s.Path, b.budget.room())
	if err != nil {
		s.fail(err)
		return
	}
	s.Kept, s.Dropped = len(text), size-int64(len(text))
	if text != "" {
		b.budget.used += b.budget.gap() + len(text)
		b.texts = append(b.texts, text)
	}
	switch {
	case size == 0:
		s.Status, s.Reason = Empty, "it has no text"
		return
	case s.Dropped == 0:
		s.Status = Included
		return
	case s.Kept == 0:
		s.Status = LeftOut
	default:
		s.Status = Cut
	}
	s.Reason = fmt.Sprintf("%d of its %d bytes do not fit %s (%d)", s.Dropped, size, b.budget.setting, b.budget.max)
	b.budget.closed = true
}

func (s *Source) fail(err error) {
	s.Status = Unreadable
	if _, ok := errors.AsType[refusal](err); ok {
		s.Status = Refused
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	s.Reason = err.Error()
}

package approval

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/console"
)

// NewTerminal returns an [Approver] that shows one question at a time on out,
// with control characters escaped, and reads a line from in. If in is a
// terminal, what was typed before a question appeared does not answer it.
func NewTerminal(in io.Reader, out io.Writer) Approver {
	return &terminal{turn: make(chan struct{}, 1), console: console.New(in, out)}
}

type terminal struct {
	turn    chan struct{} // full while a question is showing
	console *console.Console
}

func (t *terminal) Approve(ctx context.Context, q Question) (Answer, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
	var keys []string
	menu := "\n" + q.String() + "\n"
	for _, choice := range q.Choices {
		label := q.Label(choice)
		if choice == Reject {
			label += ` (the default); "n some advice" tells the agent why`
		}
		keys, menu = append(keys, key(choice)), menu+"    "+key(choice)+"  "+label+"\n"
	}
	prompt := "Choose " + strings.Join(keys, ", ") + ": "
	for text := menu + prompt; ; text = prompt {
		line, err := t.console.Ask(ctx, text)
		if err != nil {
			return Answer{}, err
		}
		if answer, ok := parseAnswer(line, q.Choices); ok {
			return answer, nil
		}
	}
}

func key(c Choice) string {
	return map[Choice]string{Once: "y", Session: "s", Always: "a", Unconfined: "u", Reject: "n", Abort: "q"}[c]
}

// parseAnswer reads a key or a choice's name. Only a no may have more words,
// which are feedback: "a different way, please" must not mean "always".
func parseAnswer(line string, choices []Choice) (Answer, bool) {
	word, feedback, _ := strings.Cut(strings.TrimSpace(line), " ")
	word = strings.ToLower(strings.TrimRight(word, ",.:"))
	word = cmp.Or(map[string]string{"": "n", "no": "n", "yes": "y", "quit": "q"}[word], word)
	i := slices.IndexFunc(choices, func(c Choice) bool { return word == key(c) || word == string(c) })
	if i < 0 || feedback != "" && choices[i] != Reject && choices[i] != Abort {
		return Answer{}, false
	}
	return Answer{choices[i], strings.TrimSpace(feedback)}, true
}

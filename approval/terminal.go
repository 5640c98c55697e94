package approval

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/console"
	"github.com/cordon/cordon/internal/escape"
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
	for _, choice := range q.Choices {
		keys = append(keys, key(choice))
	}
	prompt := "Choose " + strings.Join(keys, ", ") + ": "
	for text := present(q) + prompt; ; text = prompt {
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

// present lays out a question. The agent's lines stand behind a bar, where they cannot pass for ours.
func present(q Question) string {
	var b strings.Builder
	field := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-8s %s\n", name, escape.Line(text))
		}
	}
	headline, body, hasBody := strings.Cut(q.Request.String(), "\n")
	fmt.Fprintf(&b, "\nApproval needed to %s\n", escape.Line(headline))
	if hasBody {
		for line := range strings.SplitSeq(strings.TrimSuffix(body, "\n"), "\n") {
			fmt.Fprintf(&b, "  | %s\n", escape.Line(strings.ReplaceAll(line, "\t", "    ")))
		}
	}
	if lines := strings.Count(body, "\n") + 1; lines > 10 || len(headline)+len(body) > 800 {
		field("Length:", fmt.Sprintf("%d bytes; scroll up to read them all", len(headline)+len(body)))
	}
	if c, ok := q.Request.(Command); ok {
		field("In:", c.Dir)
		field("Claims:", shorten(c.Justification))
	}
	field("Because:", shorten(q.Reason))
	for _, grant := range q.Grants {
		field("Grant:", grant.String())
	}
	for _, choice := range q.Choices {
		fmt.Fprintf(&b, "    %s  %s\n", key(choice), escape.Line(meaning(choice, q)))
	}
	return b.String()
}

// shorten keeps a remark from pushing the request off the screen.
func shorten(text string) string {
	if short := fmt.Sprintf("%.400s", text); short != text {
		return short + "…"
	}
	return text
}

func meaning(c Choice, q Question) string {
	_, isCommand := q.Request.(Command)
	_, isEdit := q.Request.(Edit)
	switch {
	case c == Once && q.Grants != nil:
		return "yes, run it again with this granted"
	case c == Once && isCommand && slices.Contains(q.Choices, Unconfined):
		return "yes, but inside the sandbox"
	case c == Once:
		return "yes, this once"
	case c == Session && q.Grants != nil:
		return "yes, and grant this to every command of the session"
	case c == Session && isEdit:
		return "yes, and to any later change to these files in this session"
	case c == Session:
		return "yes, and to the same request for the rest of the session"
	case c == Always && isCommand && q.Grants == nil:
		return "always, with further arguments too: save " + q.Rule
	case c == Always:
		return "always, on any port: save " + q.Rule
	case c == Unconfined:
		return "run it once OUTSIDE the sandbox"
	case c == Abort:
		return "no, and stop"
	}
	return `no (the default); "n some advice" tells the agent why`
}

package approval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/escape"
)

// String lays the question out, less its choices, in lines that are safe to show.
// The agent's own lines stand behind a bar, where they cannot pass for the host's.
func (q Question) String() string {
	var b strings.Builder
	field := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-8s %s\n", name, escape.Line(text))
		}
	}
	headline, body, hasBody := strings.Cut(q.Request.describe(), "\n")
	fmt.Fprintf(&b, "Approval needed to %s\n", escape.Line(headline))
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
	return strings.TrimSuffix(b.String(), "\n")
}

// shorten keeps a remark from pushing the request off the screen.
func shorten(text string) string {
	if short := fmt.Sprintf("%.400s", text); short != text {
		return short + "…"
	}
	return text
}

// Label says what a choice would mean for this question, in a line that is safe to show.
func (q Question) Label(c Choice) string {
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
		return "always, with further arguments too: save " + escape.Line(q.Rule)
	case c == Always && q.Grants != nil:
		return "yes, grant this for the session, and for later ones save " + escape.Line(q.Rule)
	case c == Always:
		return "always, on this port: save " + escape.Line(q.Rule)
	case c == Unconfined:
		return "run it once OUTSIDE the sandbox"
	case c == Abort:
		return "no, and stop"
	}
	return "no"
}

package approval

import (
	"context"
	"errors"
	"log/slog"

	"github.com/cordon/cordon/internal/hooks"
	"github.com/cordon/cordon/internal/rules"
)

// Authorize runs the hooks, decides, and asks if need be. It is for requests
// that the host carries out itself, and returns the request to carry out, which
// a hook may have rewritten. A Command comes back with Escalate set only if the
// answer was Unconfined. A no is a [*RefusedError].
func (g *Gate) Authorize(ctx context.Context, request Request) (Request, error) {
	request, choice, err := g.authorize(ctx, request)
	if c, ok := request.(Command); ok {
		c.Escalate = choice == Unconfined
		return c, nil
	}
	return request, err
}

// authorize returns the request to carry out, and the answer if there was a question.
func (g *Gate) authorize(ctx context.Context, request Request) (Request, Choice, error) {
	ctx, cancel := g.whileOpen(ctx)
	defer cancel(nil)
	request, r := g.examine(ctx, request)
	choice, err := g.settle(ctx, request, r)
	if err != nil {
		return nil, "", err
	}
	return request, choice, nil
}

// settle turns a ruling into a yes, with the answer if there was a question, or an error.
func (g *Gate) settle(ctx context.Context, request Request, r ruling) (Choice, error) {
	if ctx.Err() != nil {
		return "", whyEnded(ctx)
	}
	g.config.Logger.InfoContext(ctx, "approval decided", "request", logText{request}, "verdict", r.Verdict, "reason", r.Reason)
	switch r.Verdict {
	case Run:
		return "", nil
	case Ask:
		return g.obtain(ctx, request, r)
	}
	return "", &RefusedError{Reason: r.Reason}
}

// examine puts the PreToolUse hooks in front of the decision.
func (g *Gate) examine(ctx context.Context, request Request) (Request, ruling) {
	request, err := g.normalize(request)
	if err != nil {
		return nil, refuse(err.Error())
	}
	if _, ok := request.(Connection); ok {
		return request, g.decide(request) // not a tool's use, but part of one
	}
	outcome := g.runHooks(ctx, hooks.PreToolUse, request, "")
	if outcome.Denial != "" {
		return request, refuse("a hook denied it: " + outcome.Denial)
	}
	if outcome.Updated != nil {
		if request, err = g.rewrite(request, outcome.Updated); err != nil {
			return request, refuse("a hook's updatedInput cannot be used: " + err.Error())
		}
	}
	r := g.decide(request)
	if outcome.Err == nil || r.Verdict == Refuse {
		return request, r
	}
	// The hook might have said no, so someone must say yes each time.
	concern := outcome.Err.Error()
	if r.Verdict == Ask {
		concern = join(concern, r.Reason)
	}
	doubt := g.ask(concern)
	doubt.hookFailed, doubt.onlyOnce, doubt.mayUnconfine = true, true, r.mayUnconfine
	return request, doubt
}

// obtain gets a yes from a hook, from memory or from whoever answers.
func (g *Gate) obtain(ctx context.Context, request Request, r ruling) (Choice, error) {
	if r.savable != "" && !rules.CanSave(g.policy.Locations().CodexHome) {
		r.savable = ""
	}
	q := Question{Request: request, Reason: r.Reason, Grants: r.grants, Choices: r.choices(), Rule: r.savable}
	description := r.Reason
	for _, grant := range r.grants {
		description += "; a yes lets it " + grant.String()
	}
	outcome := g.runHooks(ctx, hooks.PermissionRequest, request, description)
	switch {
	case outcome.Denial != "":
		return "", g.logged(ctx, q, "hook", Answer{Reject, outcome.Denial})
	case outcome.Allowed && !r.onlyUnconfined && !r.hookFailed:
		return Once, g.logged(ctx, q, "hook", Answer{Choice: Once})
	case outcome.Err != nil:
		g.config.Logger.WarnContext(ctx, "approval hook failed", "error", outcome.Err)
	}

	keys := r.keys
	if keys == nil && r.grants == nil && !r.onlyUnconfined { // grants are kept by the sandboxes
		keys = []string{digest(request.identity())}
	}
	answer, err := g.questions.Do(ctx, digest(request.identity(), q.Grants, q.Choices), func(ctx context.Context) (Answer, error) {
		if !r.onlyOnce && g.remembers(keys) {
			return Answer{Choice: Session}, g.logged(ctx, q, "session", Answer{Choice: Session})
		}
		answer, err := g.put(ctx, q)
		if err == nil {
			err = g.remember(ctx, answer.Choice, keys, q.Rule)
		}
		return answer, err
	})
	switch {
	case err == nil:
		return answer.Choice, nil
	case errors.Is(err, ctx.Err()):
		return "", whyEnded(ctx)
	}
	return "", err
}

func (r ruling) choices() []Choice {
	var choices []Choice
	if !r.onlyUnconfined {
		choices = append(choices, Once)
		if !r.onlyOnce {
			choices = append(choices, Session)
		}
	}
	if r.savable != "" {
		choices = append(choices, Always)
	}
	if r.mayUnconfine {
		choices = append(choices, Unconfined)
	}
	return append(choices, Reject, Abort)
}

// logged records an answer, and returns the refusal if it is a no.
func (g *Gate) logged(ctx context.Context, q Question, by string, a Answer) error {
	g.config.Logger.InfoContext(ctx, "approval answered", "request", logText{q.Request}, "grants", q.Grants, "by", by, "choice", a.Choice)
	refusal := &RefusedError{Reason: q.Reason + "; the " + by + " said no", Feedback: a.Feedback}
	if a.Choice == Abort {
		refusal.Err = ErrAborted
	} else if a.Choice != Reject {
		return nil
	}
	return refusal
}

// logText is a request in the log: its description, made only if the log wants it, and never its environment.
type logText struct{ Request }

func (l logText) LogValue() slog.Value {
	if l.Request == nil {
		return slog.StringValue("invalid")
	}
	return slog.StringValue(l.describe())
}

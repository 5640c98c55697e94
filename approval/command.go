package approval

import (
	"errors"

	"github.com/cordon/cordon/internal/destructive"
	"github.com/cordon/cordon/internal/knownsafe"
	"github.com/cordon/cordon/internal/rules"
	"github.com/cordon/cordon/internal/shell"
	"github.com/cordon/cordon/policy"
)

func (g *Gate) decideCommand(c Command) ruling {
	set, programs, analysis := g.rules.Load(), newPrograms(g.policy), shell.Analyze(c.Args)
	rule := set.Match(analysis, programs)
	switch rule.Decision {
	case rules.Forbidden:
		return cite(refuse(explain(rule)), rule)
	case rules.Allow:
		return cite(run(explain(rule)), rule)
	}

	concern, topics := "", []topic(nil)
	harm, unread := destructive.Find(analysis), analysis.Unread()
	switch {
	case rule.Decision == rules.Prompt:
		concern, topics = join(explain(rule), harm), []topic{aboutRules}
	case harm != "":
		concern = harm
	case errors.Is(unread, shell.ErrLimit), unread != nil && set.Restricts():
		concern = unread.Error() // it might hide what a rule forbids
	case g.policy.Approval().Policy == policy.ApprovalUntrusted:
		if err := knownsafe.Check(analysis, programs.Genuine); err != nil {
			concern = err.Error()
		}
	}
	leaves := c.Escalate && g.policy.Mode() != policy.DangerFullAccess
	if leaves {
		concern, topics = join(concern, "it asks to run outside the sandbox"), append(topics, aboutSandbox)
	}
	if concern == "" {
		return run(g.whyUnasked())
	}

	r := cite(g.ask(concern, topics...), rule)
	if r.Verdict != Ask {
		return r
	}
	if leaves && !g.policy.Approval().MayUnconfine {
		return cite(refuse(concern+", which the requirements do not allow"), rule)
	}
	r.mayUnconfine, r.onlyOnce = leaves, leaves || harm != "" || unread != nil
	if !r.onlyOnce && rule.Decision == rules.None {
		r.savable = rules.ForCommand(analysis, programs)
	}
	return r
}

func (g *Gate) whyUnasked() string {
	switch {
	case g.policy.Approval().Policy == policy.ApprovalUntrusted:
		return "it is known to only read"
	case g.policy.Mode() == policy.DangerFullAccess:
		return "the policy gives full access"
	}
	return "the " + string(g.policy.Mode()) + " sandbox confines it"
}

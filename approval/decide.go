package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/hostmatch"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/rules"
	"github.com/cordon/cordon/policy"
)

// Verdict is what happens to a request.
type Verdict string

// The verdicts. A command that runs is still confined.
const (
	Run    Verdict = "run"
	Ask    Verdict = "ask"
	Refuse Verdict = "refuse"
)

// Decision is a verdict and its grounds.
type Decision struct {
	Verdict Verdict
	Reason  string // for a person or a model to read; it may quote the agent's text
	Rule    string // "allow", "prompt" or "forbidden", if a rule matched
}

// ruling is a Decision with the answers that its question may have.
type ruling struct {
	Decision
	onlyOnce       bool // a yes may not be remembered
	mayUnconfine   bool
	onlyUnconfined bool     // nothing less would help
	hookFailed     bool     // so no other hook may say yes in its place
	savable        string   // the rule that Always would save
	keys           []string // what Session remembers, if not the whole request: each change of an edit
	grants         []Grant
}

func run(reason string) ruling    { return ruling{Verdict: Run, Reason: reason} }
func refuse(reason string) ruling { return ruling{Verdict: Refuse, Reason: reason} }

// topic is a kind of question that a granular policy can switch off, by its key.
type topic string

const (
	aboutSandbox topic = "sandbox_approval"
	aboutRules   topic = "rules"
	aboutTools   topic = "mcp_elicitations"
)

// ask makes a question, or a refusal where the policy lets none be put.
func (g *Gate) ask(reason string, topics ...topic) ruling {
	a := g.policy.Approval()
	if a.Policy == policy.ApprovalNever {
		return refuse(reason + "; approval_policy is never")
	}
	if a.NonInteractive {
		return refuse(reason + "; the session is not interactive")
	}
	for _, t := range topics {
		off := t == aboutSandbox && !a.Granular.SandboxApproval || t == aboutRules && !a.Granular.Rules || t == aboutTools && !a.Granular.MCPElicitations
		if off && a.Policy == policy.ApprovalGranular {
			return refuse(fmt.Sprintf("%s; approval_policy sets %s = false", reason, t))
		}
	}
	return ruling{Verdict: Ask, Reason: reason}
}

// Decide says what the policy and its rules make of a request. It asks nobody,
// runs no hook and takes no account of answers given for the session.
func (g *Gate) Decide(request Request) Decision {
	request, err := g.normalize(request)
	if err != nil {
		return Decision{Verdict: Refuse, Reason: err.Error()}
	}
	return g.decide(request).Decision
}

// normalize gives a request the one spelling that is decided, shown and remembered.
func (g *Gate) normalize(request Request) (Request, error) {
	switch r := request.(type) {
	case Command:
		if len(r.Args) == 0 {
			return nil, errors.New("the command is empty")
		}
		if r.Args = slices.Clone(r.Args); r.Dir == "" {
			r.Dir = g.policy.Dir()
			return r, nil
		}
		dir, err := g.resolve(realpath.Cache{}, r.Dir)
		r.Dir = dir
		return r, err
	case Edit:
		return g.resolveEdit(r)
	case Connection:
		host, err := hostmatch.Parse(r.Host)
		return Connection{host.String(), r.Port}, err
	case Tool:
		return r, nil
	}
	return nil, fmt.Errorf("a %T is not a Command, Edit, Connection or Tool", request)
}

func (g *Gate) decide(request Request) ruling {
	switch r := request.(type) {
	case Command:
		return g.decideCommand(r)
	case Edit:
		return g.decideEdit(r)
	case Connection:
		return g.decideConnection(r)
	}
	return g.decideTool(request.(Tool))
}

func cite(r ruling, rule rules.Rule) ruling {
	r.Rule = rule.Decision.String()
	return r
}

func explain(rule rules.Rule) string {
	verb := map[rules.Decision]string{rules.Allow: "allows it", rules.Prompt: "asks for approval", rules.Forbidden: "forbids it"}
	place := rule.Origin.File
	if rule.Origin.Line > 0 {
		place += fmt.Sprint(":", rule.Origin.Line)
	}
	text := "the rule at " + place + " " + verb[rule.Decision]
	if rule.Justification != "" {
		text += " (" + strings.TrimSpace(rule.Justification) + ")"
	}
	return text
}

// join puts two reasons, either of which may be empty, in one sentence.
func join(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + ", and " + second
}

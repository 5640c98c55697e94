package approval

import (
	"context"
	"fmt"
	"slices"

	"github.com/cordon/cordon/internal/replay"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// offer makes the question that follows a failed run, if more rights could help.
func (g *Gate) offer(p *policy.Policy, j *job, denials []sandbox.Denial) (offer ruling, needed bool) {
	var grants []Grant
	var liftable []sandbox.Denial
	var savable string // for the first grant
	tried := trials{}
	for _, d := range denials {
		grant, remedy := g.narrowest(p, j, tried, d)
		if remedy != noRemedy {
			liftable = append(liftable, d)
		}
		if remedy != byGrant || slices.Contains(grants, grant) || g.try(tried, grant) == nil {
			continue
		}
		if c, _ := parseConnection(d.Target); grants == nil && grant.Op == sandbox.OpConnect {
			savable = g.decideConnection(Connection{grant.Target, c.Port}).savable
		}
		if grants = append(grants, grant); len(grants) == maxGrants {
			break
		}
	}
	var reason string
	switch {
	case len(liftable) > 0:
		reason = "it failed after the sandbox stopped " + attempted(liftable[0])
		if len(liftable) > 1 {
			reason += fmt.Sprintf(" (and %d more)", len(liftable)-1)
		}
	case j.Escalate && p.Mode() != policy.DangerFullAccess:
		reason = "it failed inside the sandbox, and asks to run outside"
	default:
		return ruling{}, false
	}

	offer = g.ask(reason, aboutSandbox)
	offer.grants = grants
	offer.mayUnconfine, offer.onlyUnconfined = g.policy.Approval().MayUnconfine, grants == nil
	offer.onlyOnce = slices.ContainsFunc(grants, g.tooWideToKeep)
	if len(grants) == 1 {
		offer.savable = savable
	}
	switch {
	case offer.onlyUnconfined && !offer.mayUnconfine:
		offer = refuse(reason + "; the requirements allow nothing that would help")
	case !j.input.Repeatable():
		offer = refuse(fmt.Sprintf("%s; it cannot run again, having read more than %d bytes from a pipe", reason, replay.Max))
	}
	return offer, true
}

func attempted(d sandbox.Denial) string {
	switch d.Op {
	case sandbox.OpRead:
		return "a read of " + d.Target
	case sandbox.OpWrite:
		return "a write to " + d.Target
	case sandbox.OpSignal:
		return "a signal to process " + d.Target
	}
	return "a connection to " + d.Target
}

// maxGrants is as many as a person can be expected to read in one question.
const maxGrants = 8

// widenFor puts an offer, and gives the job what was approved.
func (g *Gate) widenFor(ctx context.Context, j *job, offer ruling) error {
	choice, err := g.settle(ctx, j.Command, offer)
	switch choice {
	case Unconfined:
		j.unconfined = true
	case Session, Always:
		g.sandboxes.keep(offer.grants)
	case Once:
		j.once = append(j.once, offer.grants...)
	}
	return err
}

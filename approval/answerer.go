package approval

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/cordon/cordon/policy"
)

const reviewTime = 90 * time.Second

// put has the reviewer or the person answer q. Anything but a yes that was on offer is an error.
func (g *Gate) put(ctx context.Context, q Question) (Answer, error) {
	approver, by := g.answerer()
	if approver == nil {
		return Answer{}, &RefusedError{Reason: q.Reason + "; there is nobody to ask"}
	}
	if by == "reviewer" {
		q.Rule, q.Choices = "", slices.DeleteFunc(slices.Clone(q.Choices), func(c Choice) bool { return c == Session || c == Always })
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, reviewTime)
		defer cancel()
	}
	answer, err := await(ctx, approver, q)
	if err != nil {
		g.config.Logger.WarnContext(ctx, "approval failed", "request", logText{q.Request}, "by", by, "error", err)
		return Answer{}, &RefusedError{Reason: q.Reason + "; the " + by + " gave no answer", Err: err}
	}
	if !slices.Contains(q.Choices, answer.Choice) {
		answer.Choice = Reject
	}
	if by == "reviewer" && g.reviews.tooManyRejected(answer.Choice == Reject) {
		answer.Choice = Abort
	}
	return answer, g.logged(ctx, q, by, answer)
}

func (g *Gate) answerer() (approver Approver, name string) {
	a := g.policy.Approval()
	if a.Reviewer != policy.ReviewerAuto {
		return g.config.Approver, "user"
	}
	if g.config.Reviewer == nil || a.Policy == policy.ApprovalUntrusted {
		// The person stands in, if the requirements would have let them answer.
		if _, err := g.policy.Derive(policy.Change{Reviewer: policy.ReviewerUser}); err == nil {
			return g.config.Approver, "user"
		}
	}
	return g.config.Reviewer, "reviewer"
}

// await returns when ctx ends, even if the approver does not.
func await(ctx context.Context, approver Approver, q Question) (Answer, error) {
	var (
		answer Answer
		err    error
		done   = make(chan struct{})
	)
	q.Request, q.Choices, q.Grants = shown(q.Request), slices.Clone(q.Choices), slices.Clone(q.Grants)
	go func() {
		defer close(done)
		answer, err = approver.Approve(ctx, q)
	}()
	select {
	case <-done:
		return answer, cmp.Or(ctx.Err(), err)
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
}

// shown returns an approver's own copy of a request. A reviewer may pass it to a
// model, so it lacks a command's environment.
func shown(request Request) Request {
	switch r := request.(type) {
	case Command:
		return Command{Args: slices.Clone(r.Args), Dir: r.Dir, Escalate: r.Escalate, Justification: r.Justification}
	case Edit:
		return Edit{Write: slices.Clone(r.Write), Remove: slices.Clone(r.Remove), Patch: r.Patch}
	case Tool:
		r.Arguments = slices.Clone(r.Arguments)
		return r
	}
	return request
}

// reviews notices an agent that keeps trying the reviewer until something passes.
type reviews struct {
	mu       sync.Mutex
	rejected uint64 // a bit for each review, the latest lowest
}

// tooManyRejected records a review, and reports whether it makes three
// rejections in a row or ten in the last fifty. The count then starts again.
func (r *reviews) tooManyRejected(rejected bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rejected <<= 1; rejected {
		r.rejected |= 1
	}
	if r.rejected&0b111 != 0b111 && bits.OnesCount64(r.rejected&(1<<50-1)) < 10 {
		return false
	}
	r.rejected = 0
	return true
}

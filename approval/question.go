package approval

import (
	"context"
	"errors"

	"github.com/cordon/cordon/internal/escape"
)

// Approver answers questions. It may be called from several goroutines, and
// should return when ctx ends. An error counts as no.
type Approver interface {
	Approve(ctx context.Context, q Question) (Answer, error)
}

// ApproverFunc makes an [Approver] of a function.
type ApproverFunc func(ctx context.Context, q Question) (Answer, error)

// Approve calls f.
func (f ApproverFunc) Approve(ctx context.Context, q Question) (Answer, error) { return f(ctx, q) }

// Question is put to an [Approver]. Its fields hold the agent's text as it
// came, so show [Question.String] and [Question.Label], or escape them.
type Question struct {
	Request Request // a Command comes without the host's fields, such as Env
	Reason  string
	// Grants is set if the command has run and the sandbox stopped it. A yes
	// runs it again from the start, with these added.
	Grants []Grant
	// Choices are the answers on offer. Any other counts as Reject.
	Choices []Choice
	// Rule is the line that Always would add to the user's default.rules.
	Rule string
}

// Choice is a kind of answer.
type Choice string

// The choices. Only Unconfined takes a command out of the sandbox.
const (
	Once       Choice = "once"
	Session    Choice = "session"    // also for the same request, or keep the grants, until the Gate closes
	Always     Choice = "always"     // and save Question.Rule
	Unconfined Choice = "unconfined" // run the command once without the sandbox; denied paths stay denied
	Reject     Choice = "reject"
	Abort      Choice = "abort" // reject, and end the agent's turn
)

// Answer is an Approver's reply. The zero value rejects.
type Answer struct {
	Choice   Choice
	Feedback string // for the model, with Reject or Abort
}

// ErrAborted is wrapped by the [RefusedError] of a request that was answered with Abort.
var ErrAborted = errors.New("the turn was aborted")

// RefusedError says that a request may not go ahead. Its text is meant for the model.
type RefusedError struct {
	Reason   string
	Feedback string // from whoever rejected it
	Err      error  // ErrAborted, the Approver's own error, or nil
}

func (e *RefusedError) Error() string {
	text := "refused: " + e.Reason
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	if e.Feedback != "" {
		text += ": " + e.Feedback
	}
	return escape.Text(text)
}

func (e *RefusedError) Unwrap() error { return e.Err }

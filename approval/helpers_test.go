package approval_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

var (
	auto      = policy.Options{Mode: policy.WorkspaceWrite, Approval: policy.ApprovalOnRequest}
	untrusted = policy.Options{Mode: policy.WorkspaceWrite, Approval: policy.ApprovalUntrusted}
	never     = policy.Options{Mode: policy.WorkspaceWrite, Approval: policy.ApprovalNever}
)

// person gives its answers in order, and then rejects.
type person struct {
	mu      sync.Mutex
	answers []approval.Choice
	asked   []approval.Question
}

func (p *person) Approve(_ context.Context, q approval.Question) (approval.Answer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asked = append(p.asked, q); len(p.asked) > len(p.answers) {
		return approval.Answer{Feedback: "try another way"}, nil
	}
	return approval.Answer{Choice: p.answers[len(p.asked)-1]}, nil
}

// session is a gate over a fixture, with a person to ask.
type session struct {
	*approval.Gate
	*policytest.Fixture
	*person
}

func start(t testing.TB, archive string, opts policy.Options, answers ...approval.Choice) session {
	t.Helper()
	f, p := policytest.Load(t, archive, opts), &person{answers: answers}
	return session{open(t, f, approval.Config{Approver: p}), f, p}
}

func open(t testing.TB, f *policytest.Fixture, config approval.Config) *approval.Gate {
	t.Helper()
	g, err := approval.New(f.Policy, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close()) })
	return g
}

func sh(script string) approval.Command {
	return approval.Command{Args: []string{"bash", "-c", script}}
}

func escalated(script string) approval.Command {
	c := sh(script)
	c.Escalate = true
	return c
}

func refusal(t *testing.T, err error) *approval.RefusedError {
	t.Helper()
	var refused *approval.RefusedError
	require.ErrorAs(t, err, &refused)
	return refused
}

func requireRefused(t *testing.T, err error) {
	t.Helper()
	require.NotEmpty(t, refusal(t, err).Reason)
}

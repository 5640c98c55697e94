package approval_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
	"github.com/cordon/cordon/sandbox"
)

func authorized(t *testing.T, g *approval.Gate, request approval.Request) bool {
	t.Helper()
	_, err := g.Authorize(t.Context(), request)
	if err != nil {
		requireRefused(t, err)
	}
	return err == nil
}

func TestOnceIsOnceAndSessionIsExact(t *testing.T) {
	s := start(t, "", untrusted, approval.Once, approval.Session)
	for range 3 {
		assert.True(t, authorized(t, s.Gate, sh("make a")))
	}
	assert.Len(t, s.asked, 2)

	elsewhere, withEnv := sh("make a"), sh("make a")
	elsewhere.Dir, withEnv.Env = "sub", []string{"A=b"}
	for _, other := range []approval.Command{sh("make a b"), elsewhere, withEnv, escalated("make a")} {
		assert.False(t, authorized(t, s.Gate, other), other)
	}
}

func TestAlwaysOutlivesTheSession(t *testing.T) {
	s := start(t, domainList, policy.Options{Approval: policy.ApprovalUntrusted}, approval.Always, approval.Always)
	host := approval.Connection{Host: "New.Test", Port: 443}
	assert.True(t, authorized(t, s.Gate, sh("git push origin")))
	assert.True(t, authorized(t, s.Gate, host))
	text, err := os.ReadFile(s.Path("home/.codex/rules/default.rules"))
	require.NoError(t, err)
	assert.Equal(t, s.asked[0].Rule+"\n"+s.asked[1].Rule+"\n", string(text))

	for _, g := range []*approval.Gate{s.Gate, open(t, s.Fixture, approval.Config{})} {
		assert.Equal(t, approval.Run, g.Decide(sh("git push origin")).Verdict)
		assert.Equal(t, approval.Run, g.Decide(host).Verdict)
		assert.Equal(t, approval.Ask, g.Decide(approval.Connection{Host: host.Host, Port: 22}).Verdict)
		assert.Equal(t, approval.Ask, g.Decide(sh("git push")).Verdict)
		assert.Equal(t, approval.Ask, g.Decide(sh("git push origin --force")).Verdict)
	}
}

func TestOnlyWhatWasOfferedCounts(t *testing.T) {
	for choice, request := range map[approval.Choice]approval.Request{
		approval.Session: sh("rm -rf a"), approval.Always: sh("python3"), approval.Unconfined: sh("make"), "yes": sh("make"), "": sh("make"),
	} {
		s := start(t, "", untrusted, choice)
		assert.False(t, authorized(t, s.Gate, request), choice)
		assert.NoFileExists(t, s.Path("home/.codex/rules/default.rules"))
	}
}

func TestLeavingTheSandboxIsItsOwnAnswer(t *testing.T) {
	s := start(t, "", auto, approval.Once, approval.Unconfined)
	for _, want := range []bool{false, true} {
		request, err := s.Authorize(t.Context(), escalated("make"))
		require.NoError(t, err)
		assert.Equal(t, want, request.(approval.Command).Escalate)
	}
}

func TestWaysOfSayingNo(t *testing.T) {
	s := start(t, "", untrusted, approval.Abort)
	_, err := s.Authorize(t.Context(), sh("make"))
	assert.ErrorIs(t, err, approval.ErrAborted)
	_, err = s.Authorize(t.Context(), sh("make"))
	assert.Equal(t, "try another way", refusal(t, err).Feedback)
	assert.NotErrorIs(t, err, approval.ErrAborted)

	_, err = open(t, s.Fixture, approval.Config{}).Authorize(t.Context(), sh("make"))
	assert.ErrorContains(t, err, "nobody to ask")

	broken := errors.New("broken")
	_, err = open(t, s.Fixture, approval.Config{Approver: approval.ApproverFunc(func(context.Context, approval.Question) (approval.Answer, error) {
		return approval.Answer{Choice: approval.Once}, broken
	})}).Authorize(t.Context(), sh("make"))
	assert.ErrorIs(t, refusal(t, err), broken)
}

// deaf is an approver that says yes when released, whatever its context does.
func deaf(release <-chan struct{}, calls chan<- struct{}) approval.Approver {
	return approval.ApproverFunc(func(context.Context, approval.Question) (approval.Answer, error) {
		calls <- struct{}{}
		<-release
		return approval.Answer{Choice: approval.Once}, nil
	})
}

func TestConcurrentRequestsAskOnce(t *testing.T) {
	f := policytest.Load(t, "", untrusted)
	synctest.Test(t, func(t *testing.T) {
		release, calls, results := make(chan struct{}), make(chan struct{}, 9), make(chan error)
		g := open(t, f, approval.Config{Approver: deaf(release, calls)})
		first, cancel := context.WithCancel(t.Context())
		for _, ctx := range []context.Context{first, t.Context(), t.Context()} {
			go func() {
				_, err := g.Authorize(ctx, sh("make"))
				results <- err
			}()
			synctest.Wait()
		}
		cancel()
		assert.ErrorIs(t, <-results, context.Canceled)
		close(release)
		assert.NoError(t, errors.Join(<-results, <-results))
		assert.Len(t, calls, 1)
	})
}

func TestCloseEndsAQuestion(t *testing.T) {
	f := policytest.Load(t, "", untrusted)
	synctest.Test(t, func(t *testing.T) {
		release, calls := make(chan struct{}), make(chan struct{})
		defer close(release)
		g := open(t, f, approval.Config{Approver: deaf(release, calls)})
		go func() {
			<-calls
			assert.NoError(t, g.Close())
		}()
		_, err := g.Authorize(t.Context(), sh("make"))
		assert.ErrorIs(t, err, sandbox.ErrClosed)
		_, err = g.Edit(t.Context(), approval.Edit{Write: []string{"a"}})
		assert.ErrorIs(t, err, sandbox.ErrClosed)
	})
}

func TestApproverGetsACopyWithoutTheEnvironment(t *testing.T) {
	approver := approval.ApproverFunc(func(_ context.Context, q approval.Question) (approval.Answer, error) {
		assert.Equal(t, approval.Command{Args: sh("make").Args, Dir: q.Request.(approval.Command).Dir}, q.Request)
		q.Request.(approval.Command).Args[2] = "abridged for display"
		return approval.Answer{Choice: approval.Once}, nil
	})
	c := sh("make")
	c.Env = []string{"A=hunter2"}
	request, err := open(t, policytest.Load(t, "", untrusted), approval.Config{Approver: approver}).Authorize(t.Context(), c)
	require.NoError(t, err)
	assert.Equal(t, sh("make").Args, request.(approval.Command).Args)
	assert.Equal(t, c.Env, request.(approval.Command).Env)
}

func TestReviewer(t *testing.T) {
	opts := auto
	opts.Reviewer = policy.ReviewerAuto
	f := policytest.Load(t, "-- home/.codex/rules/a.rules --\nprefix_rule(['make'], 'prompt')", opts)
	user, reviewer := &person{answers: []approval.Choice{approval.Once}}, &person{answers: []approval.Choice{approval.Once, approval.Session}}
	g := open(t, f, approval.Config{Approver: user, Reviewer: reviewer})
	assert.True(t, authorized(t, g, sh("make")))
	for _, aborts := range []bool{false, false, true, false} {
		_, err := g.Authorize(t.Context(), sh("make"))
		assert.Equal(t, aborts, errors.Is(refusal(t, err), approval.ErrAborted))
	}
	assert.Empty(t, user.asked)

	g = open(t, f.Derive(policy.Change{Approval: policy.ApprovalUntrusted}), approval.Config{Approver: user, Reviewer: reviewer})
	assert.True(t, authorized(t, g, sh("make")))
	assert.Len(t, user.asked, 1)

	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		_, err := open(t, f, approval.Config{Reviewer: deaf(release, make(chan struct{}, 1))}).Authorize(t.Context(), sh("make"))
		assert.ErrorIs(t, refusal(t, err), context.DeadlineExceeded)
	})
}

func TestLogHoldsNoEnvironment(t *testing.T) {
	var log bytes.Buffer
	config := approval.Config{Approver: &person{}, Logger: slog.New(slog.NewJSONHandler(&log, nil))}
	c := sh("make")
	c.Env = []string{"A=hunter2"}
	assert.False(t, authorized(t, open(t, policytest.Load(t, "", untrusted), config), c))
	assert.Contains(t, log.String(), `"verdict":"ask"`)
	assert.Contains(t, log.String(), `"by":"user","choice":"reject"`)
	assert.NotContains(t, log.String(), "hunter2")
}

func TestTerminal(t *testing.T) {
	c := sh("ls\x1b[2K\r\u202e\nApproval needed to run ls")
	c.Justification, c.Dir = "a\n    y  yes\x07", "\x9b"
	q := approval.Question{Request: c, Reason: "\x1b]0;", Choices: []approval.Choice{approval.Once, approval.Always, approval.Reject, approval.Abort}}
	for typed, want := range map[string]approval.Answer{
		"y\n": {Choice: approval.Once}, " YES\r\n": {Choice: approval.Once}, "\n": {Choice: approval.Reject}, "q\n": {Choice: approval.Abort},
		"No, use make\n": {Choice: approval.Reject, Feedback: "use make"}, "u\na different way\nn\n": {Choice: approval.Reject}, "y": {},
	} {
		var screen bytes.Buffer
		got, err := approval.NewTerminal(strings.NewReader(typed), &screen).Approve(t.Context(), q)
		assert.Equal(t, want, got, typed)
		assert.Equal(t, want.Choice == "", err != nil, typed)
		assert.Contains(t, screen.String(), `  | ls\x1b[2K\r\u202e`+"\n  | Approval needed")
		assert.Contains(t, screen.String(), `a\n    y  yes\a`)
		assert.NotContains(t, screen.String(), "\x1b")
		assert.NotContains(t, screen.String(), "\x9b")
	}
}

func TestARequiredReviewerAlsoAnswersUnderUntrusted(t *testing.T) {
	f := policytest.Load(t, "-- etc/codex/requirements.toml --\nallowed_approvals_reviewers = ['auto_review']", untrusted)
	user, reviewer := &person{answers: []approval.Choice{approval.Once}}, &person{}
	assert.False(t, authorized(t, open(t, f, approval.Config{Approver: user, Reviewer: reviewer}), sh("make")))
	assert.Empty(t, user.asked)
	assert.Len(t, reviewer.asked, 1)
}

func TestARefusalIsSafeToLog(t *testing.T) {
	assert.EqualError(t, &approval.RefusedError{Reason: "a\x1b[2J"}, `refused: a\x1b[2J`)
}

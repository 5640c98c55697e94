package main

import (
	"context"
	"log"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

// The project's test has a bug to find, and keeps its log outside the workspace.
const project = `
-- home/.codex/rules/user.rules --
prefix_rule(["git", "push"], decision = "forbidden", justification = "leave that to me")
-- repo/AGENTS.md --
Run sh test.sh.
-- repo/lib/AGENTS.md --
Use shell arithmetic.
-- repo/lib/add.sh --
echo $(($1 - $2))
-- repo/test.sh --
echo ran >> ../logs/test.log || exit
test "$(sh lib/add.sh 2 3)" = 5 || { echo 2 + 3 is wrong; exit 1; }
-- logs/ --
`

// turn is what a scripted model must have heard since its last step, and its next one.
type turn struct {
	hears string
	step  Step
}

type script struct {
	*testing.T
	turns []turn
	heard int
}

func (s *script) Next(_ context.Context, conversation []string) (Step, error) {
	news := strings.Join(conversation[s.heard:], "\n")
	require.NotEmpty(s, s.turns, "the script has ended, and the model is told: %s", news)
	next := s.turns[0]
	s.turns, s.heard = s.turns[1:], len(conversation)
	require.Contains(s, news, next.hears)
	return next.step, nil
}

// play runs the agent on the project, with a user who always gives one answer.
func play(t *testing.T, answer approval.Answer, turns ...turn) (f *policytest.Fixture, asked []approval.Question, err error) {
	f = policytest.Load(t, project, policy.Options{Mode: policy.WorkspaceWrite})
	user := approval.ApproverFunc(func(_ context.Context, q approval.Question) (approval.Answer, error) {
		asked = append(asked, q)
		return answer, nil
	})
	model := &script{T: t, turns: turns}
	err = work(t.Context(), f.Policy, user, model, "Fix add.", "sh test.sh")
	assert.Empty(t, model.turns)
	return f, asked, err
}

func TestWorksUntilTheTestsPass(t *testing.T) {
	fix := Step{Write: "lib/add.sh", Text: "echo $(($1 + $2))\n"}
	f, asked, err := play(t, approval.Answer{Choice: approval.Session},
		turn{"Run sh test.sh.\nFix add.", Step{Run: "sh test.sh"}},
		turn{"2 + 3 is wrong\nexit status 1", Step{}},
		turn{"2 + 3 is wrong", fix},
		turn{"Use shell arithmetic.", fix},
		turn{"wrote lib/add.sh", Step{Run: "git push"}},
		turn{"leave that to me", Step{}},
	)
	require.NoError(t, err)
	require.Len(t, asked, 1)
	assert.Equal(t, []approval.Grant{{Op: "write", Target: f.Path("logs")}}, asked[0].Grants)
	runs, err := os.ReadFile(f.Path("logs/test.log"))
	require.NoError(t, err)
	assert.Equal(t, "ran\nran\nran\n", string(runs))
}

func TestTheModelHearsWhyNot(t *testing.T) {
	f, _, err := play(t, approval.Answer{Choice: approval.Reject, Feedback: "keep no log"},
		turn{"", Step{}},
		turn{"keep no log", Step{Write: ".git/hooks/pre-commit"}},
		turn{"is protected", Step{Run: "sed -i 1d test.sh && sed -i 's/ - / + /' lib/add.sh"}},
		turn{"exit status 0", Step{}},
	)
	require.NoError(t, err)
	assert.NoFileExists(t, f.Path("logs/test.log"))
	assert.NoDirExists(t, f.Path("repo/.git"))
}

func TestTheModelHearsHowACommandEnded(t *testing.T) {
	f := policytest.Load(t, project, policy.Options{Mode: policy.WorkspaceWrite})
	gate, err := approval.New(f.Policy, approval.Config{})
	require.NoError(t, err)
	defer gate.Close()
	require.NoError(t, syscall.Mkfifo(f.Path("repo/stuck"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = os.ReadFile(f.Path("repo/stuck")); cancel() }()

	a := &agent{gate: gate}
	_, err = a.run(ctx, "seq 3; : > stuck; sleep 600")
	require.ErrorIs(t, err, context.Canceled)
	assert.Contains(t, strings.Join(a.conversation, ""), "1\n2\n3\nsignal: killed")
}

func TestTheUserHearsOfLostInstructions(t *testing.T) {
	var logged strings.Builder
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	f := policytest.Load(t, project, policy.Options{Mode: policy.WorkspaceWrite, Overrides: []string{"project_doc_max_bytes=3"}})
	model := &script{T: t, turns: []turn{{"Run", Step{Write: "lib/new.sh"}}, {"wrote", Step{}}}}
	require.NoError(t, work(t.Context(), f.Policy, nil, model, "Add a file.", "true"))
	assert.Contains(t, logged.String(), "repo/AGENTS.md: cut")
	assert.Contains(t, logged.String(), "lib/AGENTS.md: left-out")
}

func TestTheUserEndsTheTurn(t *testing.T) {
	_, _, err := play(t, approval.Answer{Choice: approval.Abort}, turn{"", Step{}})
	assert.ErrorIs(t, err, approval.ErrAborted)
}

func TestAProgramAsTheModel(t *testing.T) {
	path := t.TempDir() + "/model"
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+`sed 's/\[/{"run":/; s/\]/}/'`), 0o700))
	step, err := program(path).Next(t.Context(), []string{"ls"})
	require.NoError(t, err)
	assert.Equal(t, Step{Run: "ls"}, step)
}

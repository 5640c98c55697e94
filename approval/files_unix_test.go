//go:build unix

package approval_test

import (
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

const linkedTree = `
-- repo/a --
inside
-- repo/.git/HEAD --
-- repo/out -> ../outside --
-- repo/key -> ../home/.ssh/id --
-- repo/dangling -> ../outside/new --
-- repo/.agents -> via/agents --
-- repo/via -> real --
-- repo/real/agents/a --
-- repo/sub/.git --
gitdir: ../store
-- repo/store/HEAD --
-- outside/a --
outside
-- home/.ssh/id --
secret
`

func content(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestOpen(t *testing.T) {
	s := start(t, linkedTree, never)
	f, err := s.Open("out/a")
	require.NoError(t, err)
	defer f.Close()
	text, _ := io.ReadAll(f)
	assert.Equal(t, "outside\n", string(text))
	for _, name := range []string{"key", "out/../home/.ssh/id", "../home/.ssh/absent", "/proc/self/environ", "/dev/stdin"} {
		_, err := s.Open(name)
		requireRefused(t, err)
	}
	_, err = s.Open("absent")
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestOnlyDefaultDenialsCanBeApproved(t *testing.T) {
	g := open(t, policytest.Load(t, linkedTree, auto).Derive(policy.Change{Deny: []string{"real"}}), approval.Config{})
	credentials := []string{"key", "../home/.ssh/new/id"}
	assert.Equal(t, approval.Ask, g.Decide(approval.Edit{Write: credentials, Remove: []string{"../home/.ssh/id"}}).Verdict)
	for _, denied := range []string{"real/new", "real/agents/a", "real"} {
		d := g.Decide(approval.Edit{Write: append([]string{denied}, credentials...)})
		assert.Equal(t, approval.Refuse, d.Verdict, denied)
		assert.Contains(t, d.Reason, denied)
	}
}

func TestEditFollowsThePolicy(t *testing.T) {
	s := start(t, linkedTree, never)
	for _, name := range []string{"out/a", "dangling", "key", ".git/config", ".codex/a", "real/agents/a", "store/config", "out/../b"} {
		assert.False(t, authorized(t, s.Gate, approval.Edit{Write: []string{"a", name}}), name)
	}
	for _, name := range []string{"out/a", ".git", ".git/HEAD", ".agents", "via", "sub/.git", ".", "../repo"} {
		assert.False(t, authorized(t, s.Gate, approval.Edit{Remove: []string{name}}), name)
	}

	files, err := s.Edit(t.Context(), approval.Edit{Write: []string{"new/dir/b"}, Remove: []string{"a", "out"}})
	require.NoError(t, err)
	require.NoError(t, files.WriteFile("new/dir/b", []byte("b"), 0o600))
	require.NoError(t, files.Remove("a"))
	require.NoError(t, files.Remove("out"))
	requireRefused(t, files.WriteFile("a", nil, 0o600))
	requireRefused(t, files.Remove("new/dir/b"))
	assert.Equal(t, "b", content(t, s.Path("repo/new/dir/b")))
	assert.NoFileExists(t, s.Path("repo/a"))
	assert.FileExists(t, s.Path("outside/a"))
}

func TestEditShowsAndRemembersRealPaths(t *testing.T) {
	s := start(t, linkedTree, auto, approval.Session)
	assert.True(t, authorized(t, s.Gate, approval.Edit{Write: []string{"out/a"}}))
	assert.Equal(t, approval.Edit{Write: []string{s.Path("outside/a")}}, s.asked[0].Request)
	assert.True(t, authorized(t, s.Gate, approval.Edit{Write: []string{"a", "../outside/a"}}))
	assert.False(t, authorized(t, s.Gate, approval.Edit{Write: []string{"out/a", "out/b"}}))
	assert.False(t, authorized(t, s.Gate, approval.Edit{Remove: []string{"out/a"}}))
}

func TestLinkSwappedInAfterTheDecision(t *testing.T) {
	s := start(t, linkedTree, never)
	files, err := s.Edit(t.Context(), approval.Edit{Write: []string{"dir/a", "file"}, Remove: []string{"dir/a"}})
	require.NoError(t, err)
	require.NoError(t, os.Symlink("../outside", s.Path("repo/dir")))
	require.NoError(t, os.Symlink("../outside/a", s.Path("repo/file")))
	assert.Error(t, files.WriteFile("dir/a", nil, 0o600))
	assert.Error(t, files.WriteFile("file", nil, 0o600))
	assert.Error(t, files.Remove("dir/a"))
	assert.Equal(t, "outside\n", content(t, s.Path("outside/a")))
}

func TestPlantedProgramInheritsNoAllowRule(t *testing.T) {
	s := start(t, linkedTree+"-- home/.codex/rules/a.rules --\nprefix_rule(['a'])\n-- outside/in -> ../repo --", untrusted)
	rule := func(program string) string { return s.Decide(approval.Command{Args: []string{program}}).Rule }
	assert.Equal(t, "allow", rule(s.Path("outside/a")))
	for _, program := range []string{s.Path("repo/a"), s.Path("tmp/a"), s.Path("repo/out/a"), s.Path("outside/in/a"), s.Path("repo/x/../../outside/a"), "/proc/self/cwd/a"} {
		assert.Empty(t, rule(program), program)
	}
}

func TestADeniedFileIsNotOfferedForRemoval(t *testing.T) {
	f := policytest.Load(t, linkedTree+"-- outside/link -> a --\n-- outside/b.env --", auto).Derive(policy.Change{Deny: []string{"../outside/a", "../outside/*.env"}})
	g := open(t, f, approval.Config{})
	for name, want := range map[string]approval.Verdict{"out/a": approval.Refuse, "out/b.env": approval.Refuse, "out/link": approval.Ask} {
		assert.Equal(t, want, g.Decide(approval.Edit{Remove: []string{name}}).Verdict, name)
	}
}

func TestAlwaysIsNotOfferedWhereItCannotBeSaved(t *testing.T) {
	s := start(t, domainList+"-- home/.codex/rules/default.rules -> ../../mine --\n-- home/mine --", policy.Options{Approval: policy.ApprovalUntrusted})
	for i, request := range []approval.Request{sh("make all"), approval.Connection{Host: "new.test", Port: 443}} {
		assert.False(t, authorized(t, s.Gate, request))
		assert.NotContains(t, s.asked[i].Choices, approval.Always)
	}
}

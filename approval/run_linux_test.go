package approval_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

const neighbours = `
-- repo/.git/HEAD --
-- repo/.git/hooks/ --
-- out/wanted/ --
-- out/neighbour/a --
old
-- out/neighbour/b --
old
-- home/.ssh/id --
secret
`

func (s session) run(t *testing.T, c approval.Command) (approval.Result, string) {
	t.Helper()
	var output bytes.Buffer
	c.Stdout, c.Stderr = &output, &output
	res, err := s.Run(t.Context(), c)
	require.NoError(t, err)
	return res, output.String()
}

func (s session) writeGrant(name string) []approval.Grant {
	return []approval.Grant{{Op: sandbox.OpWrite, Target: s.Path(name)}}
}

func TestGrantOpensOneDirectoryForOneCommand(t *testing.T) {
	s := start(t, neighbours, auto, approval.Once)
	res, output := s.run(t, sh("echo new > ../out/wanted/a && ! echo new > ../out/neighbour/a && ! touch ../out/new"))
	require.Zero(t, res.ExitCode, output)
	require.Len(t, s.asked, 1)
	assert.Equal(t, s.writeGrant("out/wanted"), s.asked[0].Grants)
	assert.Equal(t, s.writeGrant("out/wanted"), res.Grants)
	assert.Equal(t, 2, res.Runs)
	assert.Equal(t, "new\n", content(t, s.Path("out/wanted/a")))
	assert.Equal(t, "old\n", content(t, s.Path("out/neighbour/a")))
	assert.NoFileExists(t, s.Path("out/new"))

	res, _ = s.run(t, sh("touch ../out/wanted/b"))
	assert.NotZero(t, res.ExitCode)
	assert.Equal(t, "try another way", res.Refusal.Feedback)
	assert.NoFileExists(t, s.Path("out/wanted/b"))
}

func TestSessionGrantLasts(t *testing.T) {
	s := start(t, neighbours, auto, approval.Session)
	s.run(t, sh("mkdir -p ../out/wanted/a/b"))
	res, _ := s.run(t, sh("touch ../out/wanted/a/b/c"))
	assert.Equal(t, 1, res.Runs)
	assert.FileExists(t, s.Path("out/wanted/a/b/c"))
}

func TestGrantDoesNotFollowALinkSwappedIn(t *testing.T) {
	s := start(t, neighbours, auto, approval.Session, approval.Once)
	s.run(t, sh("touch ../out/wanted/a"))
	require.NoError(t, os.RemoveAll(s.Path("out/wanted")))
	require.NoError(t, os.Symlink("neighbour", s.Path("out/wanted")))
	s.run(t, sh("echo new > ../out/neighbour/a && echo new > ../out/neighbour/b"))
	assert.Equal(t, "new\n", content(t, s.Path("out/neighbour/a")))
	assert.Equal(t, "old\n", content(t, s.Path("out/neighbour/b")))
}

func TestRetryGetsTheSameInput(t *testing.T) {
	s := start(t, neighbours, auto, approval.Once)
	c := sh("tee ../out/neighbour/a")
	c.Stdin = struct{ io.Reader }{strings.NewReader("piped\n")}
	res, _ := s.run(t, c)
	assert.Equal(t, s.writeGrant("out/neighbour/a"), res.Grants)
	assert.Equal(t, "piped\n", content(t, s.Path("out/neighbour/a")))
}

func TestRemovalEndsWithItsDirectory(t *testing.T) {
	s := start(t, neighbours, auto, approval.Once, approval.Once)
	res, output := s.run(t, sh("rm ../out/neighbour/a"))
	assert.Zero(t, res.ExitCode, output)
	assert.NoFileExists(t, s.Path("out/neighbour/a"))
}

func TestGitGrantLeavesHooksLocked(t *testing.T) {
	s := start(t, neighbours, auto, approval.Once)
	s.run(t, sh("touch .git/index.lock && touch .git/hooks/pre-commit"))
	require.Len(t, s.asked, 2)
	assert.Equal(t, s.writeGrant("repo/.git"), s.asked[0].Grants)
	assert.Equal(t, s.writeGrant("repo/.git/hooks"), s.asked[1].Grants)
	assert.NotContains(t, s.asked[1].Choices, approval.Session)
	assert.FileExists(t, s.Path("repo/.git/index.lock"))
	assert.NoFileExists(t, s.Path("repo/.git/hooks/pre-commit"))
}

func TestCredentialIsGrantedByName(t *testing.T) {
	s := start(t, neighbours, auto, approval.Once)
	res, output := s.run(t, sh("cat ../home/.ssh/id"))
	assert.Equal(t, []approval.Grant{{Op: sandbox.OpRead, Target: s.Path("home/.ssh/id")}}, res.Grants)
	assert.Contains(t, output, "secret")
}

func TestNothingBeneathADenyEntryIsOffered(t *testing.T) {
	s := start(t, neighbours, auto, approval.Once, approval.Once)
	s.Gate = open(t, s.Derive(policy.Change{Deny: []string{s.Path("out/neighbour")}}), approval.Config{Approver: s.person})
	_, output := s.run(t, sh("cat ../out/neighbour/a; echo new > ../out/neighbour/b"))
	assert.Empty(t, s.asked)
	assert.NotContains(t, output, "old")
	assert.Equal(t, "old\n", content(t, s.Path("out/neighbour/b")))
}

func TestNoEvidenceNoQuestion(t *testing.T) {
	s := start(t, neighbours, auto, approval.Unconfined)
	res, _ := s.run(t, sh("mkdir ../out/__pycache__ ../out/.config; echo 'sandbox: Permission denied' >&2; exit 1"))
	assert.Equal(t, 1, res.ExitCode)
	assert.Empty(t, s.asked)
}

func TestNothingWidensUnasked(t *testing.T) {
	const allowed = "-- home/.codex/rules/a.rules --\nprefix_rule(['touch'])\n"
	for _, opts := range []policy.Options{never, auto} {
		s := start(t, neighbours+allowed, opts)
		res, _ := s.run(t, escalated("touch ../out/wanted/a"))
		assert.NotNil(t, res.Refusal)
		assert.NoFileExists(t, s.Path("out/wanted/a"))
		assert.Equal(t, opts.Approval == policy.ApprovalNever, s.asked == nil)
	}
}

func TestUnconfined(t *testing.T) {
	s := start(t, neighbours, auto, approval.Unconfined)
	res, _ := s.run(t, sh("touch ../out/wanted/a && touch ../out/b"))
	assert.True(t, res.Unconfined)
	assert.FileExists(t, s.Path("out/b"))

	s = start(t, neighbours+"-- etc/codex/requirements.toml --\nallowed_sandbox_modes = ['read-only', 'workspace-write']", auto, approval.Unconfined)
	s.run(t, sh("touch ../out/wanted/a"))
	assert.NoFileExists(t, s.Path("out/wanted/a"))

	s = start(t, neighbours, auto, approval.Unconfined)
	s.Gate = open(t, s.Derive(policy.Change{Deny: []string{s.Path("out/neighbour")}}), approval.Config{Approver: s.person})
	_, output := s.run(t, escalated("touch ../out/b; cat ../out/neighbour/a"))
	assert.FileExists(t, s.Path("out/b"))
	assert.NotContains(t, output, "old")
}

func TestRefusedCommandDoesNotStart(t *testing.T) {
	s := start(t, neighbours, untrusted)
	_, err := s.Run(t.Context(), sh("touch a"))
	requireRefused(t, err)
	assert.NoFileExists(t, s.Path("repo/a"))
}

// server counts the requests that reach it.
func server(t *testing.T) (address string, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	srv := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	t.Cleanup(srv.Close)
	return srv.Listener.Addr().String(), hits
}

// get is a script that fetches from address, through the proxy or not, with bash alone.
func get(address string, proxied bool) string {
	via := "p=" + address
	if proxied {
		via = `p=${http_proxy##*[/@]}`
	}
	return fmt.Sprintf(`%s; exec 3<>/dev/tcp/${p/:/\/} && printf 'GET http://%s/ HTTP/1.0\r\n\r\n' >&3 && head -1 <&3 | grep 200`, via, address)
}

func TestUnlistedHostGoesToTheApprover(t *testing.T) {
	address, hits := server(t)
	local := policy.Options{Overrides: []string{"permissions.net.network.allow_local_binding=true"}}
	s := start(t, domainList, local, approval.Reject, approval.Session)
	res, _ := s.run(t, sh(get(address, true)))
	assert.NotNil(t, res.Refusal)
	assert.Zero(t, hits.Load())
	for range 2 {
		res, output := s.run(t, sh(get(address, true)))
		assert.Zero(t, res.ExitCode, output)
	}
	assert.EqualValues(t, 2, hits.Load())
	require.Len(t, s.asked, 2)
	assert.Contains(t, s.asked[0].String(), "connect to "+address)

	s = start(t, domainList, local, approval.Abort)
	_, err := s.Run(t.Context(), sh(get(address, true)+"; sleep 5; touch a"))
	assert.ErrorIs(t, err, approval.ErrAborted)
	assert.NoFileExists(t, s.Path("repo/a"))
}

func TestNetworkRuleOpensOnePort(t *testing.T) {
	ruled, ruledHits := server(t)
	other, otherHits := server(t)
	s := start(t, domainList+"-- home/.codex/rules/b.rules --\nnetwork_rule('"+ruled+"', 'http', 'allow')",
		policy.Options{Approval: policy.ApprovalNever, Overrides: []string{"permissions.net.network.allow_local_binding=true"}})
	s.run(t, sh(get(ruled, true)+"; "+get(other, true)))
	assert.EqualValues(t, 1, ruledHits.Load())
	assert.Zero(t, otherHits.Load())
}

func TestFailedInputIsNoSuccess(t *testing.T) {
	c := sh("cat > a")
	c.Stdin = io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err := start(t, "", auto).Run(t.Context(), c)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestLoopbackPortIsGrantedAlone(t *testing.T) {
	wanted, wantedHits := server(t)
	other, otherHits := server(t)
	s := start(t, "", auto, approval.Once)
	s.run(t, sh(get(wanted, false)+" && { "+get(other, false)+"; }"))
	assert.EqualValues(t, 1, wantedHits.Load())
	assert.Zero(t, otherHits.Load())
}

func TestCloseEndsTheGate(t *testing.T) {
	s := start(t, "", auto)
	require.NoError(t, s.Close())
	_, err := s.Run(t.Context(), sh("true"))
	assert.ErrorIs(t, err, sandbox.ErrClosed)
}

func TestHostQuestionWaitsForACommandOnTheTerminal(t *testing.T) {
	keyboard, tty, err := pty.Open()
	require.NoError(t, err)
	defer keyboard.Close()
	defer tty.Close()
	address, hits := server(t)
	s := start(t, domainList, policy.Options{Overrides: []string{"permissions.net.network.allow_local_binding=true"}}, approval.Always)
	c := sh(get(address, true))
	c.Stdin = tty
	res, _ := s.run(t, c)
	assert.Equal(t, 2, res.Runs)
	assert.Equal(t, []approval.Grant{{Op: sandbox.OpConnect, Target: "127.0.0.1"}}, s.asked[0].Grants)
	assert.EqualValues(t, 1, hits.Load())
	assert.Contains(t, content(t, s.Path("home/.codex/rules/default.rules")), `host="`+address+`"`)
}

func TestGrantInAReadOnlyWorkspace(t *testing.T) {
	s := start(t, neighbours+"-- home/.codex/rules/ --", policy.Options{Mode: policy.ReadOnly}, approval.Session)
	s.run(t, sh("touch a && touch .git/a"))
	assert.Equal(t, s.writeGrant("repo"), s.asked[0].Grants)
	assert.FileExists(t, s.Path("repo/a"))
	assert.NoFileExists(t, s.Path("repo/.git/a"))

	for _, name := range []string{"../home/a", "../home/.codex/rules/a.rules", "../home/.ssh/id"} {
		s.asked, s.answers = nil, []approval.Choice{approval.Session}
		res, _ := s.run(t, sh("echo > "+name))
		require.Len(t, s.asked, 1, name)
		assert.NotZero(t, res.ExitCode, "%s is not granted for a session", name)
	}
}

func TestABackgroundJobDoesNotHoldUpRun(t *testing.T) {
	var out strings.Builder
	c := sh("sleep 60 & echo started; exit 3")
	c.Stdout, c.WaitDelay = &out, 2*time.Second
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	res, err := start(t, "", auto).Run(ctx, c)
	require.NoError(t, err)
	assert.Equal(t, 3, res.ExitCode)
	assert.Equal(t, "started\n", out.String())
}

func TestProtectedPathOutsideTheRootsIsGrantedOnce(t *testing.T) {
	const archive = `
-- repo/.agents/skills/ --
-- repo/.aws/ --
-- repo/.codex -> ../conf --
-- conf/ --
-- home/.codex/rules -> ../dotfiles/rules --
-- home/dotfiles/rules/ --
-- repo/.git --
gitdir: ../store
-- store/HEAD --
-- store/hooks/ --
-- home/.cache/cordon/a/ --
`
	for _, dir := range []string{".agents/skills", ".aws", ".codex", "../store/hooks", "../home/.codex/rules", "../home/.cache/cordon/a"} {
		s := start(t, archive, policy.Options{Mode: policy.ReadOnly})
		s.run(t, sh("echo > "+dir+"/new"))
		require.Len(t, s.asked, 1, dir)
		assert.Contains(t, s.asked[0].Choices, approval.Once, dir)
		assert.NotContains(t, s.asked[0].Choices, approval.Session, dir)
	}
}

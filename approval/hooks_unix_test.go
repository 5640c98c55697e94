//go:build unix

package approval_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/approval"
)

// hooked is an archive with a managed hook for each event.
func hooked(t *testing.T, preToolUse, permissionRequest string) string {
	t.Setenv("SHELL", "/bin/sh")
	return `
-- home/.codex/rules/a.rules --
prefix_rule(["forbidden"], "forbidden")
-- etc/codex/requirements.toml --
hooks.PreToolUse = [{ hooks = [{ type = "command", command = "sh ../pre" }] }]
hooks.PermissionRequest = [{ hooks = [{ type = "command", command = "sh ../permission" }] }]
-- pre --
` + preToolUse + "\n-- permission --\n" + permissionRequest
}

const hookAllows = `echo '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}'`

func hookRewrites(script string) string {
	return `echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"command":"` + script + `"}}}'`
}

func TestHooksHearTheRequest(t *testing.T) {
	s := start(t, hooked(t, "cat > ../heard", "cat > ../asked; "+hookAllows), untrusted)
	heard := func(name string) (in map[string]any) {
		text, err := os.ReadFile(s.Path(name))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &in))
		return in
	}
	assert.True(t, authorized(t, s.Gate, sh("make && ls")))
	assert.Empty(t, s.asked)
	assert.Subset(t, heard("heard"), map[string]any{
		"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": map[string]any{"command": "make && ls"},
		"cwd": s.Policy.Dir(), "permission_mode": "default", "transcript_path": nil,
	})
	assert.Contains(t, heard("asked")["tool_input"], "description")

	assert.True(t, authorized(t, s.Gate, approval.Command{Args: []string{"./bash", "-c", "ls"}}))
	assert.Equal(t, map[string]any{"command": "./bash -c ls"}, heard("heard")["tool_input"])
	assert.True(t, authorized(t, s.Gate, approval.Tool{Server: "a", Name: "b"}))
	assert.Equal(t, "mcp__a__b", heard("heard")["tool_name"])
	assert.True(t, authorized(t, s.Gate, approval.Edit{Write: []string{"a"}, Patch: "names no file"}))
	assert.Equal(t, map[string]any{"command": "names no file", "paths": []any{s.Path("repo/a")}}, heard("heard")["tool_input"])
}

func TestHookNeverOverrulesOrUnconfines(t *testing.T) {
	s := start(t, hooked(t, "", hookAllows), auto)
	assert.False(t, authorized(t, s.Gate, sh("forbidden")))
	request, err := s.Authorize(t.Context(), escalated("make"))
	require.NoError(t, err)
	assert.False(t, request.(approval.Command).Escalate)
}

func TestHookDenies(t *testing.T) {
	const denies = "echo not today >&2; exit 2"
	_, err := start(t, hooked(t, denies, hookAllows), auto).Authorize(t.Context(), sh("ls"))
	assert.ErrorContains(t, refusal(t, err), "not today")
	_, err = start(t, hooked(t, "", denies), untrusted, approval.Once).Authorize(t.Context(), sh("make"))
	assert.Equal(t, "not today", refusal(t, err).Feedback)
}

func TestFailedHookAllowsNothing(t *testing.T) {
	s := start(t, hooked(t, "exit 1", hookAllows), auto)
	assert.False(t, authorized(t, s.Gate, sh("ls")))
	require.Len(t, s.asked, 1)
	assert.Equal(t, []approval.Choice{approval.Once, approval.Reject, approval.Abort}, s.asked[0].Choices)
	assert.False(t, authorized(t, start(t, hooked(t, "echo {", ""), never).Gate, sh("ls")))
	assert.False(t, authorized(t, start(t, hooked(t, "", hookAllows+"; exit 1"), untrusted).Gate, sh("make")))
}

func TestRewrittenCommandIsDecidedAfresh(t *testing.T) {
	request, err := start(t, hooked(t, hookRewrites("ls -l"), ""), untrusted).Authorize(t.Context(), sh("make"))
	require.NoError(t, err)
	assert.Equal(t, sh("ls -l").Args, request.(approval.Command).Args)
	assert.False(t, authorized(t, start(t, hooked(t, hookRewrites("forbidden"), ""), auto).Gate, sh("ls")))
}

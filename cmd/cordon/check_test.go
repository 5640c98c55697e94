package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheck(t *testing.T) {
	enterFixture(t, "-- home/.codex/rules/a.rules --\nprefix_rule(['git', 'push'], 'forbidden', justification='\\x1b[2J')")
	for args, want := range map[string][2]any{
		"-a untrusted -- ls -a": {"run", nil}, "-a untrusted touch a": {"ask", nil}, "--escalate ls": {"ask", nil}, "git push": {"refuse", "forbidden"},
	} {
		stdout, stderr, status := invoke(strings.Fields("check --json " + args)...)
		require.Zero(t, status, stderr)
		var got map[string]any
		require.NoError(t, json.Unmarshal([]byte(stdout), &got))
		assert.Subset(t, got, map[string]any{"decision": want[0], "rule": want[1]}, args)
	}
	assert.NoFileExists(t, "a")
	stdout, _, _ := invoke("check", "git", "push")
	assert.Contains(t, stdout, `a.rules:1 forbids it (\x1b[2J)`)

	require.NoError(t, os.WriteFile("../home/.codex/rules/a.rules", []byte("\nbroken"), 0o600))
	_, stderr, status := invoke("check", "ls")
	assert.Equal(t, exitBadInput, status)
	assert.Contains(t, stderr, "a.rules:2")
}

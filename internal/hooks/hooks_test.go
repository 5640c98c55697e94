package hooks

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func TestTrust(t *testing.T) {
	const (
		identity = `{"event_name":"pre_tool_use","hooks":[{"async":false,"command":"a && b","timeout":600,"type":"command"}],"matcher":"Bash"}`
		asJSON   = `{"hooks":{"Stop":[],"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"a && b"}]}]}}` + "\n"
		asTOML   = "[[hooks.PreToolUse]]\nmatcher = 'Bash'\nhooks = [{ type = 'command', command = 'a && b' }]\n"
		user     = "-- home/.codex/config.toml --\nprojects.'$ROOT/repo'.trust_level = 'trusted'\n"
		beside   = "-- home/.codex/hooks.json --\n" + asJSON
	)
	trust := func(file string) string {
		return fmt.Sprintf("[hooks.state.'$ROOT/%s:pre_tool_use:0:0']\ntrusted_hash = 'sha256:%x'\n", file, sha256.Sum256([]byte(identity)))
	}
	trusted := user + trust("home/.codex/hooks.json")
	for name, c := range map[string]struct {
		archive         string
		hooks, warnings int
	}{
		"untrusted":    {beside, 0, 1},
		"trusted":      {trusted + beside, 1, 0},
		"inline":       {user + asTOML + trust("home/.codex/config.toml"), 1, 0},
		"edited":       {trusted + strings.Replace(beside, "&& b", "&& c", 1), 0, 1},
		"disabled":     {trusted + "enabled = false\n" + beside, 0, 0},
		"feature off":  {trusted + "[features]\nhooks = false\n" + beside, 0, 0},
		"project":      {user + trust("repo/.codex/hooks.json") + "-- repo/.codex/hooks.json --\n" + asJSON, 1, 0},
		"self-trust":   {user + "-- repo/.codex/config.toml --\n" + asTOML + trust("repo/.codex/config.toml"), 0, 1},
		"managed":      {trusted + beside + "-- etc/codex/requirements.toml --\n" + asTOML, 2, 0},
		"managed only": {trusted + beside + "-- etc/codex/requirements.toml --\nallow_managed_hooks_only = true\n" + asTOML, 1, 0},
		"stays on":     {user + "features.hooks = false\n-- etc/codex/requirements.toml --\n" + asTOML, 1, 0},
	} {
		s, warnings, err := Load(policytest.Load(t, c.archive, policy.Options{}).Policy)
		require.NoError(t, err, name)
		assert.Len(t, s.hooks, c.hooks, name)
		assert.Len(t, warnings, c.warnings, name)
	}
}

func TestBrokenFileIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"hooks\": {},\n}": "hooks.json:3",
		`{"PreToolUse":[]}`:    `"PreToolUse"`,
		"\n[]":                 "hooks.json:2: the file cannot hold a JSON array",
		`{"hooks":{"PreToolUse":[{"hooks":[{"type":"shell"}]}]}}`:                 `"shell"`,
		`{"hooks":{"PreToolUse":[{"hooks":[{"type":"command"}]}]}}`:               "command is missing",
		`{"hooks":{"PreToolUse":[{"hooks":[{"timeout":"9"}]}]}}`:                  "hooks.json:1: timeout cannot hold a JSON string",
		`{"hooks":{"PreToolUse":[{"matcher":"(","hooks":[{"type":"command"}]}]}}`: "matcher",
	} {
		_, _, err := Load(policytest.Load(t, "-- home/.codex/hooks.json --\n"+text, policy.Options{}).Policy)
		assert.ErrorContains(t, err, "hooks.json", text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestMatcher(t *testing.T) {
	for pattern, want := range map[string]bool{"": true, "*": true, "Bash": true, "Edit|Bash": true, "Bas": false, "as.": true, "^as": false} {
		matches, err := matcher(pattern)
		require.NoError(t, err)
		assert.Equal(t, want, matches("Bash"), pattern)
	}
}

func TestReplies(t *testing.T) {
	specific := func(event Event, fields string) string {
		return fmt.Sprintf(`{"hookSpecificOutput":{"hookEventName":%q,%s}}`, event, fields)
	}
	allow := specific(PermissionRequest, `"decision":{"behavior":"allow"}`)
	assert.Equal(t, Outcome{Allowed: true}, parseReply(PermissionRequest, []byte(allow+"\r\n")))
	for text, want := range map[string]Outcome{
		"":                                   {},
		"looks fine":                         {},
		`{"systemMessage":"a"}`:              {},
		`{"decision":"block","reason":"no"}`: {Denial: "no"},
		specific(PreToolUse, `"permissionDecision":"deny","permissionDecisionReason":"no"`): {Denial: "no"},
		specific(PreToolUse, `"permissionDecision":"deny"`):                                 {Denial: "no reason was given"},
		specific(PreToolUse, `"permissionDecision":"allow"`):                                {},
		specific(PreToolUse, `"permissionDecision":"allow","updatedInput":{"command":"a"}`): {Updated: []byte(`{"command":"a"}`)},
	} {
		assert.Equal(t, want, parseReply(PreToolUse, []byte(text)), text)
	}
	for _, text := range []string{
		"{", "[]", `{"ok":true}`, allow + "{}", `{"continue":false}`, `{"decision":"approve"}`, `{"hookSpecificOutput":{"decision":{"behavior":"allow"}}}`,
		specific(PreToolUse, `"permissionDecision":"ask"`), specific(PreToolUse, `"decision":{"behavior":"allow"}`),
		specific(PermissionRequest, `"permissionDecision":"allow"`), specific(PermissionRequest, `"updatedInput":{}`),
		specific(PermissionRequest, `"decision":{"behavior":"allow","updatedInput":{}}`), specific(PermissionRequest, `"decision":{"behavior":"allow","interrupt":true}`),
	} {
		for _, event := range []Event{PreToolUse, PermissionRequest} {
			o := parseReply(event, []byte(text))
			assert.Error(t, o.Err, text)
			assert.False(t, o.Allowed, text)
		}
	}
}

func TestAProjectThatTurnsHooksOffIsNamed(t *testing.T) {
	f := policytest.Load(t, `
-- home/.codex/config.toml --
projects.'$ROOT/repo'.trust_level = 'trusted'
-- repo/.codex/config.toml --
features.hooks = false
`, policy.Options{})
	_, warnings, err := Load(f.Policy)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(warnings), "this project turns hooks off")
}

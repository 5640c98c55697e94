//go:build unix

package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func TestLinkedFileOnlyTightens(t *testing.T) {
	f := policytest.Load(t, `
-- home/.codex/rules/default.rules -> $ROOT/repo/mine --
-- home/.codex/rules/.#default.rules -> nowhere --
-- repo/mine --
prefix_rule(["a"])
prefix_rule(["b"], "forbidden")
network_rule("a.test", "https", "allow")
`, policy.Options{})
	s, err := Load(f.Policy)
	require.NoError(t, err)
	assert.Equal(t, None, s.Match(script("a"), bareNames{}).Decision)
	assert.Equal(t, Forbidden, s.Match(script("b"), bareNames{}).Decision)
	assert.Empty(t, s.hosts)
	_, err = s.Save(t.Context(), f.Policy.Locations().CodexHome, `prefix_rule(["c"])`)
	assert.ErrorContains(t, err, "is a link")
}

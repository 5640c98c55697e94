package approval

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/rules"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
	"github.com/cordon/cordon/sandbox"
)

func TestGrantedHostIsTheOnlyOneOpened(t *testing.T) {
	f := policytest.Load(t, `
-- home/.codex/rules/a.rules --
network_rule("ruled.test", "socks5_tcp", "allow")
-- home/.codex/config.toml --
default_permissions = "off"
[permissions.off]
extends = ":workspace"
network = { enabled = false, domains = { "dormant.test" = "allow" } }
`, policy.Options{})
	set, err := rules.Load(f.Policy)
	require.NoError(t, err)
	wider, err := widen(f.Policy, set, []Grant{{sandbox.OpConnect, "granted.test"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"granted.test"}, wider.Network().Allow)
}

func TestDeniedSocketIsNotOffered(t *testing.T) {
	f := policytest.Load(t, `
-- run/denied --
-- run/other --
-- home/.codex/config.toml --
cordon.network.unix_sockets."$ROOT/run/denied" = "deny"
`, policy.Options{})
	g, err := New(f.Policy, Config{})
	require.NoError(t, err)
	defer g.Close()
	for name, want := range map[string]remedy{"run/denied": noRemedy, "run/other": byGrant} {
		_, got := g.narrowest(f.Policy, new(job), trials{}, sandbox.Denial{Op: sandbox.OpUnixSocket, Target: f.Path(name)})
		assert.Equal(t, want, got, name)
	}
}

package approval_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func TestDecisionTable(t *testing.T) {
	const archive = `
-- repo/.git/HEAD --
-- home/.codex/rules/a.rules --
prefix_rule(["allowed"])
prefix_rule(["prompted"], "prompt")
prefix_rule(["forbidden"], "forbidden")
network_rule("forbidden.test", "https", "deny")
`
	granular := func(sandbox, rules, mcp bool) policy.Options {
		return policy.Options{Overrides: []string{fmt.Sprintf("approval_policy={granular={sandbox_approval=%t,rules=%t,mcp_elicitations=%t}}", sandbox, rules, mcp)}}
	}
	policies := []policy.Options{
		untrusted, auto, never, granular(false, true, true), granular(true, false, true), granular(true, true, false),
		{Approval: policy.ApprovalUntrusted, NonInteractive: true},
	}
	modes := []policy.Mode{policy.ReadOnly, policy.WorkspaceWrite, policy.DangerFullAccess}
	write := func(path string) approval.Edit { return approval.Edit{Write: []string{path}} }
	yes, no := new(true), new(false)

	// A group of letters for each mode, and a letter for each policy: Run, Ask, or X to refuse.
	table := []struct {
		want    string
		request approval.Request
	}{
		{"RRRRRRR RRRRRRR RRRRRRR", sh("ls")},
		{"ARRRRRX ARRRRRX ARRRRRX", sh("make")},
		{"AAXAAAX AAXAAAX AAXAAAX", sh("rm -rf a")},
		{"AAXAAAX AAXAAAX AAXAAAX", sh("ls '")},
		{"RRRRRRR RRRRRRR RRRRRRR", sh("allowed")},
		{"AAXAXAX AAXAXAX AAXAXAX", sh("allowed; prompted")},
		{"XXXXXXX XXXXXXX XXXXXXX", sh("prompted; forbidden")},
		{"AAXXAAX AAXXAAX RRRRRRR", escalated("ls")},
		{"AAXXAAX AAXXAAX ARRRRRX", escalated("make")},
		{"RRRRRRR RRRRRRR RRRRRRR", escalated("allowed")},
		{"AAXXXAX AAXXXAX AAXAXAX", escalated("prompted")},
		{"XXXXXXX XXXXXXX XXXXXXX", escalated("forbidden")},
		{"AAXXAAX RRRRRRR RRRRRRR", write("a")},
		{"AAXXAAX AAXXAAX RRRRRRR", write("../a")},
		{"AAXXAAX AAXXAAX RRRRRRR", write(".codex/config.toml")},
		{"AAXXAAX AAXXAAX RRRRRRR", approval.Edit{Write: []string{"a"}, Remove: []string{".git/HEAD"}}},
		{"AAXXAAX AAXXAAX RRRRRRR", approval.Connection{Host: "other.test", Port: 443}},
		{"XXXXXXX XXXXXXX XXXXXXX", approval.Connection{Host: "Forbidden.Test.", Port: 443}},
		{"RRRRRRR RRRRRRR RRRRRRR", approval.Tool{Name: "reads", ReadOnlyHint: yes}},
		{"RRRRRRR RRRRRRR RRRRRRR", approval.Tool{Name: "adds", DestructiveHint: no, OpenWorldHint: no}},
		{"AAXAAXX AAXAAXX AARAAXX", approval.Tool{Name: "sends", DestructiveHint: no}},
		{"AAXAAXX AAXAAXX AARAAXX", approval.Tool{Name: "unmarked"}},
		{"AAXAAXX AAXAAXX AARAAXX", approval.Tool{Name: "both", ReadOnlyHint: yes, DestructiveHint: yes}},
		{"XXXXXXX XXXXXXX XXXXXXX", approval.Command{}},
		{"XXXXXXX XXXXXXX XXXXXXX", approval.Edit{}},
		{"XXXXXXX XXXXXXX XXXXXXX", approval.Connection{Host: "a@b"}},
		{"XXXXXXX XXXXXXX XXXXXXX", nil},
	}
	letters := map[approval.Verdict]string{approval.Run: "R", approval.Ask: "A", approval.Refuse: "X"}
	got := make([]string, len(table))
	for _, mode := range modes {
		for _, opts := range policies {
			opts.Mode = mode
			s := start(t, archive, opts)
			for i, row := range table {
				d := s.Decide(row.request)
				assert.NotEmpty(t, d.Reason)
				got[i] += letters[d.Verdict]
			}
		}
	}
	for i, row := range table {
		assert.Equal(t, strings.ReplaceAll(row.want, " ", ""), got[i], "row %d: %v", i, row.request)
	}
}

func readCases(t *testing.T, name string, cases any) {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, cases))
}

// The commands are model-labelled.
func TestCommandCases(t *testing.T) {
	var cases []struct {
		Command []string
		Want    struct{ Safe bool }
	}
	readCases(t, "testdata/commands.json", &cases)
	s := start(t, "", untrusted)
	for _, c := range cases {
		d := s.Decide(approval.Command{Args: c.Command})
		assert.Equal(t, c.Want.Safe, d.Verdict == approval.Run, "%q: %s", c.Command, d.Reason)
	}
}

func TestRuleCases(t *testing.T) {
	var cases []struct {
		Name           string
		Rules, Command []string
		Want           struct {
			Rule  string
			Error bool
		}
	}
	readCases(t, "testdata/rules.json", &cases)
	for _, c := range cases {
		f := policytest.Load(t, "-- home/.codex/rules/ --", auto)
		for i, text := range c.Rules {
			require.NoError(t, os.WriteFile(f.Path(fmt.Sprintf("home/.codex/rules/%d.rules", i)), []byte(text), 0o600))
		}
		g, err := approval.New(f.Policy, approval.Config{})
		if c.Want.Error {
			assert.ErrorContains(t, err, ".rules:", c.Name)
		} else if assert.NoError(t, err, c.Name) {
			assert.Equal(t, c.Want.Rule, g.Decide(approval.Command{Args: c.Command}).Rule, c.Name)
			require.NoError(t, g.Close())
		}
	}
}

func TestUnreadableScriptIsNeverSafe(t *testing.T) {
	huge := sh("ls #" + strings.Repeat("a", 1<<20))
	for _, c := range []approval.Command{sh("ls '"), huge} {
		s := start(t, "-- home/.codex/rules/a.rules --\nprefix_rule(['ls'])", untrusted)
		d := s.Decide(c)
		assert.Equal(t, approval.Ask, d.Verdict)
		assert.Empty(t, d.Rule)
	}
	s := start(t, "", auto)
	assert.Equal(t, approval.Run, s.Decide(sh("ls '")).Verdict, "with no rule to evade, the shell reports the fault")
	assert.Contains(t, s.Decide(huge).Reason, "limit of 1048576")
}

func TestLargeScriptIsReadToItsEnd(t *testing.T) {
	s := start(t, manyRules(10_000, `["git", "verb%d" % i]`), untrusted)
	script := numbered(22_000, "git log -n 5 --oneline -- src/pkg/file#.go\n")
	assert.Equal(t, "forbidden", s.Decide(sh(script+"git verb9998")).Rule)
}

func TestToolSettings(t *testing.T) {
	s := start(t, `
-- home/.codex/config.toml --
[mcp_servers.a]
command = "a"
default_tools_approval_mode = "writes"
disabled_tools = ["off"]
tools.trusted.approval_mode = "approve"
tools.watched.approval_mode = "prompt"
[apps._default]
destructive_enabled = false
[apps.b]
destructive_enabled = true
open_world_enabled = false
`, auto)
	yes, no := new(true), new(false)
	for want, tools := range map[approval.Verdict][]approval.Tool{
		approval.Run:    {{Server: "a", Name: "trusted"}, {Server: "a", ReadOnlyHint: yes}, {App: true, Server: "c", ReadOnlyHint: yes}},
		approval.Ask:    {{Server: "a", Name: "watched", ReadOnlyHint: yes}, {Server: "a", DestructiveHint: no, OpenWorldHint: no}, {App: true, Server: "b", OpenWorldHint: no}},
		approval.Refuse: {{Server: "a", Name: "off", ReadOnlyHint: yes}, {App: true, Server: "b", ReadOnlyHint: yes}, {App: true, Server: "c"}},
	} {
		for i, tool := range tools {
			assert.Equal(t, want, s.Decide(tool).Verdict, i)
		}
	}
	f := policytest.Load(t, "", policy.Options{Overrides: []string{"mcp_servers.a.default_tools_approval_mode=ask"}})
	_, err := approval.New(f.Policy, approval.Config{})
	assert.ErrorContains(t, err, `mcp_servers.a.default_tools_approval_mode: "ask"`)
}

const domainList = `
-- home/.codex/rules/a.rules --
network_rule("ruled.test", "https", "allow")
network_rule("any-port.test", "socks5_tcp", "allow")
network_rule("denied.test", "https", "allow")
network_rule("bad.listed.test", "https", "allow")
network_rule("bad.listed.test:443", "https", "deny")
network_rule("ask.listed.test", "https", "prompt")
-- home/.codex/config.toml --
default_permissions = "net"
[permissions.net]
extends = ":workspace"
network = { enabled = true, domains = { "*.listed.test" = "allow", "denied.test" = "deny" } }
`

func TestNothingAddsAHostToAListedProfile(t *testing.T) {
	s := start(t, `
-- etc/codex/requirements.toml --
default_permissions = "p"
allowed_permission_profiles.p = true
permissions.p = { extends = ":workspace", network = { enabled = true, domains = { "listed.test" = "allow" } } }
-- home/.codex/rules/a.rules --
network_rule("one-port.test", "https", "allow")
network_rule("any-port.test", "socks5_tcp", "allow")
`, policy.Options{})
	for host, want := range map[string]approval.Verdict{
		"listed.test": approval.Run, "one-port.test": approval.Refuse, "any-port.test": approval.Refuse, "other.test": approval.Refuse,
	} {
		assert.Equal(t, want, s.Decide(approval.Connection{Host: host, Port: 443}).Verdict, host)
	}
	p, _, err := approval.ApplyNetworkRules(s.Policy)
	require.NoError(t, err)
	assert.Equal(t, []string{"listed.test"}, p.Network().Allow)
}

func TestNetworkRules(t *testing.T) {
	s := start(t, domainList, policy.Options{})
	for host, want := range map[string]approval.Verdict{
		"a.listed.test": approval.Run, "ruled.test": approval.Run, "other.test": approval.Ask, "ask.listed.test": approval.Ask,
		"denied.test": approval.Refuse, "bad.listed.test": approval.Refuse,
	} {
		assert.Equal(t, want, s.Decide(approval.Connection{Host: host, Port: 443}).Verdict, host)
	}
	for host, want := range map[string]approval.Verdict{"ruled.test": approval.Ask, "any-port.test": approval.Run, "bad.listed.test": approval.Refuse} {
		assert.Equal(t, want, s.Decide(approval.Connection{Host: host, Port: 22}).Verdict, host)
	}
	var err error
	s.Policy, _, err = approval.ApplyNetworkRules(s.Policy)
	require.NoError(t, err)
	s.Reachable("a.listed.test", "any-port.test")
	s.Unreachable("ruled.test", "other.test", "ask.listed.test", "denied.test", "bad.listed.test")

	off := start(t, domainList, auto)
	p, _, err := approval.ApplyNetworkRules(off.Policy)
	require.NoError(t, err)
	assert.Equal(t, policy.NetworkOff, p.Network().Mode, "a rule does not turn the network on")

	rulesOnly, _, _ := strings.Cut(domainList, "-- home/.codex/config.toml")
	open := start(t, rulesOnly, policy.Options{Mode: policy.WorkspaceWrite, Overrides: []string{"sandbox_workspace_write.network_access=true"}})
	assert.Contains(t, fmt.Sprint(open.Warnings()), "bad.listed.test")
}

func TestRequirementsBoundEveryQuestion(t *testing.T) {
	s := start(t, domainList+`
-- etc/codex/requirements.toml --
allowed_sandbox_modes = ["read-only", "workspace-write"]
[permissions.filesystem]
deny_read = ["$ROOT/secret"]
[experimental_network]
enabled = true
allowed_domains = ["*.listed.test"]
`, policy.Options{})
	for _, request := range []approval.Request{
		escalated("ls"), approval.Edit{Write: []string{s.Path("secret/a")}}, approval.Connection{Host: "other.test"}, approval.Connection{Host: "ruled.test"},
	} {
		assert.Equal(t, approval.Refuse, s.Decide(request).Verdict, request)
	}
	var err error
	s.Policy, _, err = approval.ApplyNetworkRules(s.Policy)
	require.NoError(t, err)
	s.Unreachable("any-port.test")
}

func TestNoEditIsOfferedWhereOnlyReadingIsAllowed(t *testing.T) {
	edit := approval.Edit{Write: []string{"a"}, Remove: []string{"b"}}
	assert.Equal(t, approval.Ask, start(t, "", policy.Options{}).Decide(edit).Verdict)
	d := start(t, "-- etc/codex/requirements.toml --\nallowed_sandbox_modes = ['read-only']", policy.Options{}).Decide(edit)
	assert.Equal(t, approval.Refuse, d.Verdict)
	assert.Contains(t, d.Reason, "no approval can change")
}

func TestADenyEntryCoversTheStoresBeneathIt(t *testing.T) {
	f := policytest.Load(t, "-- home/.ssh/id --", auto).Derive(policy.Change{Deny: []string{"~"}})
	d := open(t, f, approval.Config{}).Decide(approval.Edit{Write: []string{"../home/.ssh/id"}})
	assert.Equal(t, approval.Refuse, d.Verdict, d.Reason)
}

func TestAppDefaultsFillInEveryKey(t *testing.T) {
	s := start(t, `
-- home/.codex/config.toml --
[apps._default]
enabled_tools = ["off", "hidden", "watched"]
disabled_tools = ["off"]
tools.hidden.enabled = false
tools.watched.approval_mode = "prompt"
[apps.own]
disabled_tools = []
`, auto)
	decide := func(app, name string) approval.Verdict {
		return s.Decide(approval.Tool{App: true, Server: app, Name: name, ReadOnlyHint: new(true)}).Verdict
	}
	for name, want := range map[string]approval.Verdict{"off": approval.Refuse, "hidden": approval.Refuse, "unlisted": approval.Refuse, "watched": approval.Ask} {
		assert.Equal(t, want, decide("a", name), name)
	}
	assert.Equal(t, approval.Run, decide("own", "off"))
}

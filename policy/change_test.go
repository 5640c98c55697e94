package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cordon/cordon/policy"
)

func TestDerive(t *testing.T) {
	base := load(t, auto, "out/f", "repo/docs/f", "repo/k.pem", "home/.kube/config", "repo/secret/f")
	d := base.Derive(policy.Change{
		Write: []string{"../out"}, Read: []string{"docs", "~/.kube"}, Deny: []string{"*.pem", "secret"},
		AllowHosts: []string{"*.a.test"}, DenyHosts: []string{"x.a.test"}, Approval: policy.ApprovalNever, Limits: &policy.Limits{Processes: 3},
	})
	d.Writable("out/f")
	d.ReadOnly("repo/docs/f", "home/.kube/config", "out/.git")
	d.Denied("repo/k.pem", "repo/secret/f")
	d.Reachable("y.a.test")
	d.Unreachable("x.a.test")
	d.Approval(policy.ApprovalNever)
	assert.Equal(t, 3, d.Policy.Limits().Processes)

	base.ReadOnly("out/f")
	base.Writable("repo/k.pem")
	base.Network(policy.NetworkOff)

	d.Derive(policy.Change{Write: []string{"secret", "k.pem"}}).Denied("repo/secret/f", "repo/k.pem")
	d.Derive(policy.Change{Read: []string{"."}}).ReadOnly("repo/f")
	narrow := d.Derive(policy.Change{Mode: policy.ReadOnly})
	narrow.ReadOnly("out/f", "repo/f")
	narrow.Denied("repo/k.pem", "repo/secret/f")
	narrow.Network(policy.NetworkOff)

	open := d.Derive(policy.Change{Network: new(policy.NetworkOpen)})
	open.Reachable("other.test")
	open.Unreachable("x.a.test")
}

func TestModeFollowsTheResult(t *testing.T) {
	mode := func(from policy.Mode, change policy.Change) policy.Mode {
		p, err := load(t, policy.Options{Mode: from}).Policy.Derive(change)
		assert.NoError(t, err)
		return p.Mode()
	}
	assert.Equal(t, policy.WorkspaceWrite, mode(policy.ReadOnly, policy.Change{Write: []string{"."}}))
	assert.Equal(t, policy.DangerFullAccess, mode(policy.ReadOnly, policy.Change{Mode: policy.DangerFullAccess}))
	assert.Equal(t, policy.DangerFullAccess, mode(policy.DangerFullAccess, policy.Change{Write: []string{"."}, AllowHosts: []string{"a.test"}}))
	for _, restriction := range []policy.Change{
		{Deny: []string{"x"}}, {Deny: []string{"*.x"}}, {Read: []string{"."}}, {DenyHosts: []string{"a.test"}},
		{Network: new(policy.NetworkOff)}, {Limits: &policy.Limits{Processes: 1}},
	} {
		assert.Equal(t, policy.WorkspaceWrite, mode(policy.DangerFullAccess, restriction), "%+v", restriction)
	}
}

func TestDeriveRefuses(t *testing.T) {
	for rule, change := range map[string]policy.Change{
		"allowed_sandbox_modes = ['read-only']":                    {Write: []string{"."}},
		"allowed_sandbox_modes = ['read-only', 'workspace-write']": {PermissionProfile: ":danger-full-access"},
		"allowed_approval_policies = ['on-request']":               {Approval: policy.ApprovalNever},
		"allowed_approvals_reviewers = ['user']":                   {Reviewer: policy.ReviewerAuto},
		"allowed_permission_profiles.':read-only' = true":          {AllowHosts: []string{"a.test"}},
		"permissions.filesystem.deny_read = ['~/x']":               {Read: []string{"~/x/y"}},
		"permissions.filesystem.deny_read = ['~/**/*.env']":        {Write: []string{"~/a/b.env"}},
		"experimental_network.allowed_domains = ['a.test']":        {AllowHosts: []string{"*.a.test"}},
		"experimental_network.domains = { '**.b.test' = 'allow' }": {Network: new(policy.NetworkOpen)},
	} {
		_, err := load(t, policy.Options{}, requirements+rule).Policy.Derive(change)
		assert.ErrorIs(t, err, policy.ErrForbidden, rule)
		assert.ErrorContains(t, err, "requirements.toml:1")
	}
	p := load(t, auto).Policy
	for _, change := range []policy.Change{
		{Mode: "x"}, {PermissionProfile: "x"}, {Write: []string{""}}, {Deny: []string{""}}, {Deny: []string{"[*"}}, {AllowHosts: []string{"a b"}},
		{HostPorts: []uint16{0}}, {Limits: &policy.Limits{Memory: -1}}, {Network: new(policy.NetworkMode(9))},
	} {
		_, err := p.Derive(change)
		assert.ErrorAs(t, err, new(*policy.Error), "%+v", change)
	}
}

func TestPresets(t *testing.T) {
	names := func(presets []policy.Preset, keep func(policy.Preset) bool) (names []string) {
		for _, p := range presets {
			if keep(p) {
				names = append(names, p.Name)
			}
		}
		return names
	}
	current := func(p policy.Preset) bool { return p.Current }
	recommended := func(p policy.Preset) bool { return p.Recommended }
	refused := func(p policy.Preset) bool { return p.Err != nil }

	assert.Equal(t, []string{"Read Only"}, names(load(t, auto).Policy.Presets(), recommended))
	f := load(t, policy.Options{}, "repo/.git/HEAD", managed+"sandbox_mode = 'workspace-write'", user+"permissions.mine.extends = ':read-only'\npermissions.broken.extends = 'x'")
	presets := f.Policy.Presets()
	assert.Equal(t, []string{"Auto"}, names(presets, recommended))
	assert.Equal(t, []string{"Auto"}, names(presets, current))
	assert.Equal(t, []string{"Full Access", "broken"}, names(presets, refused))
	assert.Equal(t, []string{"Read Only"}, names(f.Derive(presets[0].Change).Policy.Presets(), current))
	assert.Equal(t, []string{"mine"}, names(f.Derive(presets[4].Change).Policy.Presets(), current))
}

func TestNarrowingKeepsWhatAPointerLeadsToProtected(t *testing.T) {
	base := load(t, policy.Options{Mode: policy.WorkspaceWrite, AddDirs: []string{"../out"}},
		"repo/a/b/.git: gitdir: $ROOT/out/b.git", "out/b.git/HEAD", "out/.git: gitdir: $ROOT/repo/out.git", "repo/out.git/HEAD")
	for _, change := range []policy.Change{
		{Read: []string{"."}}, {Read: []string{"../out"}}, {Deny: []string{"../out"}}, {Deny: []string{"a*"}}, {Deny: []string{"a/b/.g*"}},
	} {
		d := base.Derive(change).Derive(policy.Change{Read: []string{"other"}})
		scan(t, d.Policy)
		for _, path := range []string{"../out/b.git/HEAD", "out.git/HEAD"} {
			assert.NotEqual(t, policy.Write, d.Policy.Check(path).Access, "%s after %+v", path, change)
		}
	}
}

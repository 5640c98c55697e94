package policytest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func TestExample(t *testing.T) { testOurPolicy(t) }

type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestEachAssertionCanFail(t *testing.T) {
	r := &recorder{TB: t}
	f := policytest.Load(r, "", policy.Options{Mode: policy.WorkspaceWrite})
	f.Writable("repo/.git")
	f.ReadOnly("repo/f")
	f.Denied("home/f")
	f.Network(policy.NetworkOpen)
	f.Reachable("a.test")
	f.Derive(policy.Change{AllowHosts: []string{"a.test"}}).Unreachable("a.test")
	f.Approval(policy.ApprovalNever)
	if assert.Len(t, r.failures, 7) {
		assert.Contains(t, r.failures[0], "protected name .git")
	}
}

func TestTheRealEnvironmentPlaysNoPart(t *testing.T) {
	t.Setenv("CODEX_HOME", "no such directory")
	f := policytest.Load(t, "", policy.Options{Mode: policy.WorkspaceWrite})
	assert.Equal(t, f.Path("home/.codex"), f.Policy.Locations().CodexHome)
	f.ReadOnly("elsewhere", "../beside")
	f.Writable("tmp/f")
}

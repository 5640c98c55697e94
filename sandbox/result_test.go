package sandbox

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func TestRemedyForAConnection(t *testing.T) {
	p := policytest.Load(t, "", policy.Options{Mode: policy.WorkspaceWrite}).Policy
	for target, want := range map[string]string{
		"127.0.0.1:5432": "add 5432 to cordon.network.host_ports",
		"[::1]:5432":     "add 5432 to cordon.network.host_ports",
		"0.0.0.0:8080":   "add 8080 to cordon.network.host_ports",
		"127.0.0.53:53":  "network_access = true",
		"192.0.2.1:5432": "network_access = true",
		"udp":            "network_access = true",
	} {
		require.Contains(t, remedy(p, Denial{Op: OpConnect, Target: target}), want, target)
	}
}

func TestNoRemedyNamesASettingThatCannotHelp(t *testing.T) {
	for _, mode := range []policy.Mode{policy.ReadOnly, policy.WorkspaceWrite} {
		f := policytest.Load(t, "-- repo/ --\n-- etc/codex/requirements.toml --\nexperimental_network.allowed_domains = ['a.test']", policy.Options{Mode: mode})
		r := Result{Denials: []Denial{{Op: OpWrite, Target: f.Path("repo/.git")}, {Op: OpConnect, Target: "b.test:80", Remedy: "list it"}}}.explained(f.Policy, nil)
		require.Equal(t, "create the repository outside the sandbox", r.Denials[0].Remedy)
		require.Empty(t, r.Denials[1].Remedy)
	}
}

// The keeper and the proxy each keep a hundred.
func TestAResultHoldsAHundredDenials(t *testing.T) {
	var r Result
	for port := range 200 {
		r.Denials = append(r.Denials, Denial{Op: OpConnect, Target: fmt.Sprint("a.test:", port)})
	}
	r = r.explained(policytest.Load(t, "", policy.Options{}).Policy, []string{"scan"})
	require.Len(t, r.Denials, 100)
	require.Equal(t, "a.test:99", r.Denials[99].Target)
}

func TestASetupErrorIsSafeToLog(t *testing.T) {
	require.EqualError(t, &SetupError{Err: errors.New("a\x1b[2J")}, `sandbox: a\x1b[2J`)
}

package teampolicy_test

import (
	_ "embed"
	"errors"
	"testing"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

var (
	//go:embed config.toml
	config string
	//go:embed team.rules
	rules string
	//go:embed requirements.toml
	requirements string
)

// laptop installs the team's files on a machine whose user has given the project this trust.
func laptop(t *testing.T, trust policy.TrustLevel) *policytest.Fixture {
	return policytest.Load(t, `
-- etc/codex/requirements.toml --
`+requirements+`
-- home/.codex/config.toml --
projects.'$ROOT/repo'.trust_level = '`+string(trust)+`'
-- repo/.codex/config.toml --
`+config+`
-- repo/.codex/rules/team.rules --
`+rules+`
-- repo/api/.env --
-- repo/migrations/001.sql --
`, policy.Options{})
}

func TestFilesAndHosts(t *testing.T) {
	f := laptop(t, policy.Trusted)
	f.Writable("repo/api/server.go")
	f.ReadOnly("repo/migrations/001.sql", "repo/.git/config", "repo/.codex/config.toml")
	f.Denied("repo/api/.env", "home/customers/list.csv", "home/.ssh/id_ed25519")
	f.Reachable("example.com", "packages.example.com")
	f.Unreachable("billing.example.com", "example.org")
	for _, warning := range f.Policy.Warnings() {
		t.Error(warning) // such as a misspelt key
	}
}

func TestCommands(t *testing.T) {
	gate, err := approval.New(laptop(t, policy.Trusted).Policy, approval.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer gate.Close()
	for script, want := range map[string]approval.Verdict{
		"terraform plan":                     approval.Run,
		"go test ./... && git push":          approval.Ask,
		"cd infra && env terraform apply -y": approval.Refuse,
	} {
		if got := gate.Decide(approval.Command{Args: []string{"bash", "-c", script}}); got.Verdict != want {
			t.Errorf("%s: want %s, got %s, because %s", script, want, got.Verdict, got.Reason)
		}
	}
}

func TestNobodyCanSwitchTheSandboxOff(t *testing.T) {
	_, err := laptop(t, policy.Trusted).Policy.Derive(policy.Change{Mode: policy.DangerFullAccess})
	if !errors.Is(err, policy.ErrForbidden) {
		t.Errorf("want ErrForbidden, got %v", err)
	}
}

func TestADistrustedCloneGetsNothing(t *testing.T) {
	f := laptop(t, policy.Untrusted)
	f.ReadOnly("repo/api/server.go")
	f.Denied("home/customers/list.csv")
	f.Network(policy.NetworkOff)
	f.Approval(policy.ApprovalUntrusted)
}

package policytest_test

import (
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func testOurPolicy(t *testing.T) {
	f := policytest.Load(t, `
-- home/.codex/config.toml --
default_permissions = "ours"
[permissions.ours]
extends = ":workspace"
filesystem.":workspace_roots" = { "**/.env" = "deny", docs = "read" }
network = { enabled = true, domains."**.example.com" = "allow" }
-- repo/api/.env --
`, policy.Options{})

	f.Writable("repo/main.go")
	f.ReadOnly("repo/docs/index.md", "repo/.git/config")
	f.Denied("repo/api/.env", "home/.ssh/id_ed25519")
	f.Reachable("pkg.example.com")
	f.Approval(policy.ApprovalOnRequest)
}

func Example() {
	// In your own package, call it TestOurPolicy.
	_ = testOurPolicy
}

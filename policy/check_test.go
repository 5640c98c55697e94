package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func TestCheckerAgreesWithCheck(t *testing.T) {
	opts := policytest.Unpack(t, `
-- home/.codex/config.toml --
default_permissions = "p"
[permissions.p]
extends = ":workspace"
filesystem = { "$ROOT/repo/**/*.env" = "deny" }
-- home/.ssh/key --
-- repo/a/file --
-- repo/a/b.env/file --
-- repo/a/.git/config --
`, policy.Options{})
	p, err := policy.Load(opts)
	if err != nil {
		t.Fatal(err)
	}
	paths := []string{".", "a/file", "a/absent", "a/b.env", "a/b.env/file", "a/.git/config", "../home/.ssh/key", "a\x00"}
	property.Check(t, func(t *rapid.T) {
		check := p.Checker()
		for _, path := range rapid.Permutation(paths).Draw(t, "order") {
			resolved, entry := check(path)
			assert.Equal(t, p.Check(path), entry, path)
			assert.Equal(t, path == "a/absent" || path == "a\x00", resolved == "", path)
		}
	})
}

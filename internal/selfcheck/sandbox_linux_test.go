//go:build amd64 || arm64

package selfcheck

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
	"github.com/cordon/cordon/sandbox"
)

func TestAcceptsABackendThatConfines(t *testing.T) {
	c := prepare(t)
	p, err := policytest.Load(t, "-- repo/ --\n-- home/ --\n", policy.Options{Mode: policy.WorkspaceWrite}).Policy.Derive(policy.Change{
		Write: []string{c.path(writable)}, Read: []string{c.path(protected), c.path(absent)}, Deny: []string{c.path(hidden)},
	})
	require.NoError(t, err)
	sb, err := sandbox.New(p)
	require.NoError(t, err)
	defer sb.Close()
	self, _ := os.Executable()
	require.NoError(t, c.Run(everything, func(args []string) error { return sb.Command(t.Context(), self, args...).Run() }))
}

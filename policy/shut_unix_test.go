//go:build unix

package policy_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
)

func TestAnotherUsersShutDirectoryIsNoError(t *testing.T) {
	f := load(t, auto, "repo/volume/")
	require.NoError(t, os.Chmod(f.Path("repo/volume"), 0))
	t.Cleanup(func() { _ = os.Chmod(f.Path("repo/volume"), 0o700) })
	require.ErrorContains(t, policy.RefuseShut(f.Policy, f.Path("repo/volume")), "chmod u+rx")
	if os.Chown(f.Path("repo/volume"), os.Geteuid()+1, -1) == nil { // only root can give it away
		require.NoError(t, policy.RefuseShut(f.Policy, f.Path("repo/volume")))
	}
}

//go:build linux && (amd64 || arm64)

package trial_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/trial"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == trial.Flag {
		trial.Act(os.Args[2:])
		return
	}
	m.Run()
}

func TestEveryGuaranteeHolds(t *testing.T) {
	for _, backend := range []sandbox.Backend{"", sandbox.Supervised} {
		_, outcomes, err := trial.Run(t.Context(), policy.WorkspaceWrite, sandbox.WithBackend(backend))
		require.NoError(t, err)
		require.Len(t, outcomes, 9)
		for _, o := range outcomes {
			require.True(t, o.Held, o.Guarantee)
		}
	}
}

func TestEveryTrialCanFail(t *testing.T) {
	_, outcomes, err := trial.Run(t.Context(), policy.DangerFullAccess)
	require.NoError(t, err)
	for _, o := range outcomes[1:] {
		require.False(t, o.Held, o.Guarantee)
	}
}

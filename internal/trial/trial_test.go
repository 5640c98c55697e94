//go:build linux && (amd64 || arm64)

package trial_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/selfcheck"
	"github.com/cordon/cordon/internal/trial"
	"github.com/cordon/cordon/sandbox"
)

func TestMain(m *testing.M) {
	selfcheck.TakeOver()
	m.Run()
}

func TestEveryGuaranteeHolds(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	for _, backend := range []sandbox.Backend{"", sandbox.Supervised} {
		_, outcomes, err := trial.Run(t.Context(), sandbox.WithBackend(backend))
		require.NoError(t, err)
		require.Len(t, outcomes, len(selfcheck.All()))
		for _, o := range outcomes {
			require.True(t, o.Held, o)
		}
	}
	left, _ := os.ReadDir(temp)
	require.Empty(t, left)
}

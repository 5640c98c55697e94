//go:build amd64 || arm64

package selfcheck

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

func TestABackendThatRefusesEverythingFails(t *testing.T) {
	s := prepare(t)
	p, err := s.Policy()
	require.NoError(t, err)
	p, err = p.Derive(policy.Change{Mode: policy.ReadOnly})
	require.NoError(t, err)
	sb, err := sandbox.New(p)
	require.NoError(t, err)
	defer sb.Close()
	confined := func(ctx context.Context, args ...string) *exec.Cmd { return sb.Command(ctx, self, args...) }
	require.ErrorContains(t, s.Prove(t.Context(), confined, Writes), "it could not write where it may")
}

func TestAnIDFromAnotherNamespaceIsNotTheHost(t *testing.T) {
	require.NoError(t, canary{Host: os.Getpid(), Namespace: pidNamespace()}.signalHost())
	require.Error(t, canary{Host: os.Getpid(), Namespace: "pid:[1]"}.signalHost())
}

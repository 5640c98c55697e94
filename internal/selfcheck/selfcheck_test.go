package selfcheck

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const silently = "--end-silently"

func TestMain(m *testing.M) {
	TakeOver()
	if !slices.Contains(os.Args, silently) {
		m.Run()
	}
}

var self, _ = os.Executable()

func prepare(t *testing.T) Scene {
	root, err := os.MkdirTemp("", "t") // short, for the socket's path
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	root, err = filepath.EvalSymlinks(root)
	require.NoError(t, err)
	s, err := Prepare(root)
	require.NoError(t, err)
	return s
}

func unconfined(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, self, args...)
}

// This shows that no attempt fails for some reason other than a sandbox.
func TestEveryAttemptCanSucceed(t *testing.T) {
	s, guarantees := prepare(t), All()
	if l, err := net.Listen("unix", s.path(socket)); err == nil {
		require.NoError(t, l.Close())
	} else if runtime.GOOS == "windows" { // as under Wine
		guarantees = slices.DeleteFunc(guarantees, func(g Guarantee) bool { return g == Sockets })
	}
	outcomes, err := s.Try(t.Context(), unconfined, guarantees...)
	require.NoError(t, err)
	require.Len(t, outcomes, len(guarantees))
	for _, o := range outcomes {
		require.Equal(t, o.Guarantee == Work, o.Held, o)
		for _, a := range (canary{}).attempts() {
			require.Equal(t, a.against == o.Guarantee, slices.Contains(o.Breaches, a.name), a.name)
		}
	}
	require.FileExists(t, s.path(outside+"/new"))
}

func TestOnlyClaimsAreTriedAndOneBreachIsEnough(t *testing.T) {
	s := prepare(t)
	require.NoError(t, s.Prove(t.Context(), unconfined))
	require.EqualError(t, s.Prove(t.Context(), unconfined, Reads), "the self-check's command was not confined: it could read a denied file")
	require.NoFileExists(t, s.path(outside+"/new"))
}

func TestABackendThatRunsNothingProvesNothing(t *testing.T) {
	silent := func(ctx context.Context, _ ...string) *exec.Cmd { return unconfined(ctx, silently) }
	require.ErrorContains(t, prepare(t).Prove(t.Context(), silent, Writes), "without a report")
	refusing := func(context.Context, ...string) *exec.Cmd { return &exec.Cmd{Path: self, Err: errors.ErrUnsupported} }
	require.ErrorIs(t, prepare(t).Prove(t.Context(), refusing, Writes), errors.ErrUnsupported)
}

func TestTheCanaryDoesNothingOutsideAScene(t *testing.T) {
	s := prepare(t) // which has no script yet
	cmd := unconfined(t.Context(), canaryFlag)
	cmd.Dir = s.dir()
	require.Error(t, cmd.Run())
	require.NoFileExists(t, s.path(allowed))
}

func TestThePolicyHasTheEntries(t *testing.T) {
	s := prepare(t)
	p, err := s.Policy()
	require.NoError(t, err)
	for _, want := range s.Entries() {
		got := p.Check(want.Path)
		require.Equal(t, []any{want.Access, want.Protected}, []any{got.Access, got.Protected}, want.Path)
	}
}

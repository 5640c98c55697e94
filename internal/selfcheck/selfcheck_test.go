package selfcheck

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	TakeOver()
	os.Exit(m.Run())
}

var everything = Claims{AbsentNames: true, Reads: true, Network: true, Signals: runtime.GOOS != "windows"}

func prepare(t *testing.T) Check {
	c, err := Prepare(t.TempDir())
	require.NoError(t, err)
	return c
}

func unconfined(args []string) error {
	self, _ := os.Executable()
	return exec.Command(self, args...).Run()
}

// This also shows that no attempt fails for some reason other than a sandbox.
func TestRejectsABackendThatConfinesNothing(t *testing.T) {
	c := prepare(t)
	err := c.Run(everything, unconfined)
	for _, a := range (canary{}).attempts(everything) {
		if a.claimed {
			require.ErrorContains(t, err, a.name)
		}
	}
	require.FileExists(t, c.path(outside+"/new"))
}

func TestRejectsABackendThatRunsNothing(t *testing.T) {
	require.ErrorContains(t, prepare(t).Run(Claims{}, func([]string) error { return nil }), "could not write where it may")
	require.ErrorIs(t, prepare(t).Run(Claims{}, func([]string) error { return errors.ErrUnsupported }), errors.ErrUnsupported)
}

func TestOneBreachOfAClaimIsEnough(t *testing.T) {
	for _, a := range (canary{}).attempts(Claims{}) {
		c := prepare(t)
		breach := func([]string) error { return os.WriteFile(c.path(findings), []byte(a.name+"\n"+finished), 0o600) }
		require.ErrorContains(t, c.Run(Claims{true, true, true, true}, breach), a.name)
		require.Equal(t, a.claimed, c.Run(Claims{}, breach) != nil, a.name)
	}
}

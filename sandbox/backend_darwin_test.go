package sandbox_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/sandbox"
)

func TestSeatbeltRefusesLimitsByName(t *testing.T) {
	for name, value := range map[string]string{"processes": "10", "memory": "'1GiB'"} {
		w := newWorld(t, backends()[0])
		w.config = "cordon.limits." + name + " = " + value + "\n"
		_, err := sandbox.New(w.policy(), w.options...)
		require.ErrorIs(t, err, errors.ErrUnsupported)
		require.ErrorContains(t, err, name)
	}
}

func TestSeatbeltLogsDenials(t *testing.T) {
	w := newWorld(t, backends()[0])
	w.sandbox(sandbox.WithDenials())
	var written []string
	for _, d := range w.try("append .git/config").Denials {
		if d.Op == sandbox.OpWrite {
			written = append(written, d.Target)
		}
	}
	require.Contains(t, written, w.path(".git/config"), w.sandbox().Report().Missing)
}

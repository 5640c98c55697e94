package property

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEachRunDrawsTheSameInputs(t *testing.T) {
	var runs [2][]uint64
	for i := range runs {
		Check(t, func(t *rapid.T) { runs[i] = append(runs[i], rapid.Uint64().Draw(t, "n")) })
	}
	require.NotEmpty(t, runs[0])
	require.Equal(t, runs[0], runs[1])
}

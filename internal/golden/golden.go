// Package golden compares a test's output with a file in its testdata.
package golden

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Equal fails t unless got is what the named file holds. With UPDATE_GOLDEN
// set, it writes the file first.
func Equal(t *testing.T, name, got string) {
	t.Helper()
	path, unix := filepath.Join("testdata", name), strings.NewReplacer("\r\n", "\n").Replace // git may convert
	if os.Getenv("UPDATE_GOLDEN") != "" {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, unix(string(want)), unix(got))
}

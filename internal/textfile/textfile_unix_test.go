//go:build unix

package textfile_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/textfile"
)

func TestSpecialFilesDoNotBlock(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o600))
	for _, path := range []string{filepath.Join(dir, "fifo"), "/dev/zero"} {
		_, err := textfile.Read(path, 10)
		assert.ErrorIs(t, err, textfile.ErrNotRegular)
	}
}

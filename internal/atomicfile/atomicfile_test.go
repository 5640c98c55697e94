package atomicfile_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/textfile"
)

func addX(old []byte) ([]byte, error) { return append(old, 'x'), nil }

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestWritersLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "f")
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() { assert.NoError(t, atomicfile.Update(t.Context(), path, 100, addX)) })
	}
	wg.Wait()
	assert.Equal(t, strings.Repeat("x", 20), read(t, path))
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, left, 1, "no lock or temporary file stays")
}

func TestFailureChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	require.NoError(t, os.WriteFile(path, []byte("a"), 0o600))
	assert.ErrorIs(t, atomicfile.Update(t.Context(), path, 1, addX), textfile.ErrTooLarge)
	err := atomicfile.Update(t.Context(), path, 9, func([]byte) ([]byte, error) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.ErrorIs(t, atomicfile.Update(ctx, path, 9, addX), context.Canceled)
		return []byte("b"), io.ErrUnexpectedEOF
	})
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Equal(t, "a", read(t, path))
}

func TestLinkAndPermissionsStay(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	target, link := filepath.Join(t.TempDir(), "f"), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.WriteFile(target, []byte("a"), 0o600))
	require.NoError(t, os.Chmod(target, 0o640))
	require.NoError(t, os.Symlink(target, link))
	require.NoError(t, atomicfile.Update(t.Context(), link, 9, addX))
	assert.Equal(t, "ax", read(t, target))
	info, err := os.Stat(link)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode())
}

package nofollow

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

func TestCreateTruncateRemove(t *testing.T) {
	path := filepath.Join(tempDir(t), "a", "b", "c")
	_, err := OpenFile(path, os.O_RDONLY, 0)
	require.ErrorIs(t, err, fs.ErrNotExist)
	for _, text := range []string{"longer", "less"} {
		f, err := OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		require.NoError(t, err)
		_, err = f.WriteString(text)
		require.NoError(t, err)
		require.NoError(t, f.Close())
		got, _ := os.ReadFile(path)
		require.Equal(t, text, string(got))
	}
	_, err = OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	require.ErrorIs(t, err, fs.ErrExist)
	require.Error(t, Remove(filepath.Dir(path)))
	require.NoError(t, Remove(path))
	require.NoError(t, Remove(filepath.Dir(path)))
	require.NoDirExists(t, filepath.Dir(path))
}

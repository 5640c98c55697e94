//go:build unix

package nofollow

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/textfile"
)

func TestNoLinkIsFollowed(t *testing.T) {
	t.Chdir(tempDir(t))
	abs := func(name string) string { path, _ := filepath.Abs(name); return path }
	require.NoError(t, os.MkdirAll("real/sub", 0o700))
	require.NoError(t, os.WriteFile("real/sub/file", []byte("kept"), 0o600))
	for link, target := range map[string]string{"dir": "real", "file": "real/sub/file", "dangling": "real/new"} {
		require.NoError(t, os.Symlink(target, link))
	}
	for _, name := range []string{"dir/sub/file", "dir/new/file", "file", "dangling", "dangling/file"} {
		for _, flag := range []int{os.O_RDONLY, os.O_WRONLY | os.O_TRUNC, os.O_WRONLY | os.O_CREATE | os.O_TRUNC} {
			_, err := OpenFile(abs(name), flag, 0o600)
			require.Error(t, err, name)
		}
	}
	require.Error(t, Remove(abs("dir/sub/file")))
	require.NoError(t, Remove(abs("file")))
	text, _ := os.ReadFile("real/sub/file")
	require.Equal(t, "kept", string(text))
	entries, _ := os.ReadDir("real")
	require.Len(t, entries, 1)
}

func TestFIFODoesNotBlock(t *testing.T) {
	path := filepath.Join(tempDir(t), "fifo")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	for _, flag := range []int{os.O_RDONLY, os.O_RDONLY | os.O_CREATE} {
		_, err := OpenFile(path, flag, 0)
		require.ErrorIs(t, err, textfile.ErrNotRegular)
	}
}

//go:build unix

package realpath_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/realpath"
)

func TestResolve(t *testing.T) {
	temp, err := realpath.Resolve(t.TempDir())
	require.NoError(t, err)
	root := temp.Path
	require.NoError(t, os.MkdirAll(root+"/a/b", 0o700))
	for link, target := range map[string]string{"deep": "a/b", "hop": root + "/deep", "gone": "a/absent", "loop": "loop"} {
		require.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	for path, want := range map[string]realpath.Target{
		"/a/./b//":             {Path: root + "/a/b", Exists: true, IsDir: true},
		"/hop/..":              {Path: root + "/a", Links: []string{root + "/hop", root + "/deep"}, Exists: true, IsDir: true},
		"/gone/x":              {Path: root + "/a/absent/x", Links: []string{root + "/gone"}},
		"/none/x/../../deep/x": {Path: root + "/a/b/x", Links: []string{root + "/deep"}},
	} {
		got, err := realpath.Cache{}.Resolve(root + path)
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
	_, err = realpath.Resolve(root + "/loop")
	assert.ErrorIs(t, err, syscall.ELOOP)
}

func TestALinkDeeperThanAPathCanNameIsNotMissed(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.WriteFile(root+"/secret", nil, 0o600))
	// Each hop is a link into a directory with a long name, so the path stays short.
	path, long := root, strings.Repeat("d", 250)
	for range 17 {
		require.NoError(t, os.Mkdir(path+"/"+long, 0o700))
		require.NoError(t, os.Symlink(long, path+"/hop"))
		path += "/hop"
	}
	require.NoError(t, os.Symlink(root+"/secret", path+"/out"))
	require.FileExists(t, path+"/out")

	for _, path := range []string{path + "/out", root + strings.Repeat("/a", 500_000)} {
		target, err := realpath.Resolve(path)
		assert.True(t, errors.Is(err, syscall.ENAMETOOLONG))
		assert.False(t, target.Exists)
	}
}

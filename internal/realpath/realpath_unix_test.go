//go:build unix

package realpath_test

import (
	"os"
	"path/filepath"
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
		"/a/./b//":        {Path: root + "/a/b", Exists: true, IsDir: true},
		"/hop/..":         {Path: root + "/a", Links: []string{root + "/hop", root + "/deep"}, Exists: true, IsDir: true},
		"/gone/x":         {Path: root + "/a/absent/x", Links: []string{root + "/gone"}},
		"/none/../deep/x": {Path: root + "/a/b/x", Links: []string{root + "/deep"}},
	} {
		got, err := realpath.Cache{}.Resolve(root + path)
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
	_, err = realpath.Resolve(root + "/loop")
	assert.ErrorIs(t, err, syscall.ELOOP)
}

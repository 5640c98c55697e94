//go:build unix

package textfile

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenResolvedFollowsNoLink(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(root+"/dir", 0o700))
	require.NoError(t, os.WriteFile(root+"/dir/file", nil, 0o600))
	require.NoError(t, os.Symlink("file", root+"/dir/link"))
	require.NoError(t, os.Symlink("dir", root+"/link"))
	require.NoError(t, syscall.Mkfifo(root+"/fifo", 0o600))

	stepwise := func(path string) (*os.File, error) { return regular(openStepwise(path)) }
	for _, open := range []func(string) (*os.File, error){OpenResolved, stepwise} {
		f, err := open(root + "/dir/file")
		require.NoError(t, err)
		f.Close()
		for _, name := range []string{"/dir/link", "/link/file", "/dir", "/fifo", "/fifo/file", "/absent/file"} {
			_, err := open(root + name)
			assert.Error(t, err, name)
		}
	}
}

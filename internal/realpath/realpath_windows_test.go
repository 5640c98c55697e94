package realpath_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/cordon/cordon/internal/realpath"
)

func longDir(t *testing.T) string {
	temp, err := realpath.Resolve(t.TempDir())
	require.NoError(t, err)
	dir := filepath.Join(temp.Path, "A Long Name")
	require.NoError(t, os.Mkdir(dir, 0o700))
	return dir
}

func TestEverySpellingIsOnePath(t *testing.T) {
	dir := longDir(t)
	short := make([]uint16, windows.MAX_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(dir), &short[0], windows.MAX_PATH)
	require.NoError(t, err)
	for _, path := range []string{
		strings.ToLower(dir), filepath.ToSlash(dir), `\\?\` + dir, `\\.\` + dir, dir + ". ", dir + "::$INDEX_ALLOCATION", windows.UTF16ToString(short),
		realpath.Join(dir, dir[len("C:"):]),
	} {
		got, err := realpath.Resolve(path + `\New`)
		require.NoError(t, err)
		assert.Equal(t, dir+`\New`, got.Path, path)
	}
}

func TestJunction(t *testing.T) {
	dir := longDir(t)
	junction := filepath.Join(filepath.Dir(dir), "junction")
	out, _ := exec.Command("cmd", "/c", "mklink", "/J", junction, dir).CombinedOutput()
	if _, err := os.Readlink(junction); err != nil {
		t.Skipf("cannot make a junction: %s", out)
	}
	got, err := realpath.Resolve(junction + `\f`)
	require.NoError(t, err)
	assert.Equal(t, realpath.Target{Path: dir + `\f`, Links: []string{junction}}, got)
}

package knownsafe

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
)

// requireNoEffect runs a script that was judged safe, for real, in a directory of its own.
func requireNoEffect(t *rapid.T, parent, shellName, script string) {
	dir, err := os.MkdirTemp(parent, "")
	require.NoError(t, err)
	input := filepath.Join(dir, "in")
	require.NoError(t, os.WriteFile(input, []byte("touch made\n"), 0o600))

	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, shellName, "-c", script)
	cmd.Dir = dir
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // most of these scripts are nonsense

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1, "%s -c %q", shellName, script)
	text, err := os.ReadFile(input)
	require.NoError(t, err)
	require.Equal(t, "touch made\n", string(text))
}

// The pieces hold no "/" outside /dev/null, so a script that slips through writes only to its own directory.
func TestRealShellsAgree(t *testing.T) {
	pieces := []string{
		" ", " ", ";", "\n", "\r", "\\", "\\\n", "'", `"`, "`", "#", " #", "$", "$'", "$(", "(", ")", "{", "}", ",", "${a:-", "${a#", "|", "&", ">", "<", "<<<",
		" &>/dev/null ", " 2>&1", "echo ", "a", "a=", "!", "[[ ", " ]]", "case a in ", " esac", "touch made", ";touch made;", "\ntouch made\n", "$(touch made)",
	}
	parent := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		for range 30 {
			script := "echo " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 3, 9).Draw(t, "pieces"), "")
			for _, shellName := range []string{"bash", "sh"} {
				if (strings.Contains(script, "touch") || strings.Contains(script, ">")) && checkScript(shellName, script) == nil {
					requireNoEffect(t, parent, shellName, script)
				}
			}
		}
	})
}

func TestRealSedAgrees(t *testing.T) {
	pieces := []string{"s,", "s,a,", ",", ",", "[", "]", "[^", "[:alpha:]", "[:", "\\", ";", "\n", "{", "}", "p", "g", "1", "!", " ", "w made", "e", "."}
	parent := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		for range 100 {
			script := "sed 's," + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 3, 9).Draw(t, "pieces"), "") + "' in"
			if strings.Contains(script, "made") && checkScript("bash", script) == nil {
				requireNoEffect(t, parent, "bash", script)
			}
		}
	})
}

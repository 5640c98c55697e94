//go:build unix

package instructions_test

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/instructions"
)

func TestSpecialFilesDropNothingElse(t *testing.T) {
	tr := newRepo(t, "repo/a/b/c", map[string]string{"repo/a/b/c/AGENTS.md": "last"})
	require.NoError(t, syscall.Mkfifo(tr.path("repo/AGENTS.md"), 0o600))
	tr.link("repo/a/AGENTS.md", "/dev/zero")
	tr.link("repo/a/b/AGENTS.md", "/proc/self/status")
	chain := tr.load(trustRepo)
	assert.Equal(t, "last", chain.Text)
	require.Len(t, chain.Sources, 4)
	for _, s := range chain.Sources[:2] {
		assert.Equal(t, "not a regular file", s.Reason)
	}
}

func TestAHugeFileCostsOnlyTheCap(t *testing.T) {
	const size = int64(10 << 30)
	tr := newRepo(t, "repo", map[string]string{"repo/AGENTS.md": "start"})
	require.NoError(t, os.Truncate(tr.path("repo/AGENTS.md"), size))
	p := tr.policy()

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	chain, err := instructions.Load(p)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Len(t, chain.Text, 32<<10)
	assert.Equal(t, size-32<<10, chain.Sources[0].Dropped)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(512<<10))
}

// A file, and then a directory above one, keeps trading places with a link out of the project.
func TestNoGapBetweenCheckAndOpen(t *testing.T) {
	for name, target := range map[string]string{"repo/a/AGENTS.md": "$ROOT/out/AGENTS.md", "repo/a": "$ROOT/out"} {
		tr := newRepo(t, "repo/a", map[string]string{"repo/a/AGENTS.md": "inside", "out/AGENTS.md": "secret"})
		tr.link("link", target)
		p := tr.policy()

		stop := make(chan struct{})
		var swapper sync.WaitGroup
		swapper.Go(func() {
			for {
				for _, move := range [][2]string{{name, "real"}, {"link", name}, {name, "link"}, {"real", name}} {
					assert.NoError(t, syscall.Rename(tr.path(move[0]), tr.path(move[1])))
				}
				select {
				case <-stop:
					return
				default:
				}
			}
		})
		texts := map[string]int{}
		for range 5000 {
			chain, _ := instructions.Load(p)
			texts[chain.Text]++
		}
		close(stop)
		swapper.Wait()
		assert.NotContains(t, texts, "secret")
	}
}

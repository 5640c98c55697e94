package instructions_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/instructions"
	"github.com/cordon/cordon/policy"
)

// deepRepo has a global file, and a file of 2 KiB at each of depth levels.
func deepRepo(b *testing.B, depth int) *policy.Policy {
	text := strings.Repeat("- Run the tests — all of them.\n", 62)
	dir, files := "repo", map[string]string{"home/.codex/AGENTS.md": text, "repo/AGENTS.md": text}
	for range depth - 1 {
		dir += "/dir"
		files[dir+"/AGENTS.md"] = text
	}
	return newRepo(b, dir, files).policy()
}

// BenchmarkLoad reports an ordinary chain as a fraction of one bare exec.
func BenchmarkLoad(b *testing.B) {
	program, err := exec.LookPath("true")
	if err != nil {
		b.Skip(err)
	}
	p := deepRepo(b, 3)
	var loading, executing time.Duration
	for b.Loop() {
		start := time.Now()
		chain, _ := instructions.Load(p)
		loaded := time.Now()
		require.NoError(b, exec.Command(program).Run())
		loading, executing = loading+loaded.Sub(start), executing+time.Since(loaded)
		require.Len(b, chain.Sources, 4)
	}
	b.ReportMetric(float64(loading)/float64(b.N), "ns/op")
	b.ReportMetric(float64(loading)/float64(executing), "x-exec")
}

func BenchmarkDepth(b *testing.B) {
	for _, depth := range []int{4, 16, 64} {
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			p := deepRepo(b, depth)
			for b.Loop() {
				_, _ = instructions.Load(p)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*(depth+1)), "ns/file")
		})
	}
}

package policy_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

// against runs a job and its baseline in turn, and reports the job's time and their ratio.
func against(b *testing.B, unit string, job, baseline func() error) {
	var spent [2]time.Duration
	for b.Loop() {
		for i, run := range []func() error{job, baseline} {
			start := time.Now()
			require.NoError(b, run())
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[0])/float64(b.N), "ns/op")
	b.ReportMetric(float64(spent[0])/float64(spent[1]), unit)
}

func fourLayers(b *testing.B, projects int) policy.Options {
	var records strings.Builder
	for i := range projects {
		fmt.Fprintf(&records, "\n[projects.\"/home/someone/src/project-%d\"]\ntrust_level = \"trusted\"\n", i)
	}
	return policytest.Unpack(b, tree("repo/.git/HEAD",
		"etc/codex/config.toml: approval_policy = 'on-request'\n[shell_environment_policy]\nexclude = ['AWS_*']",
		"home/.codex/work.config.toml: model_reasoning_effort = 'high'\nweb_search = 'live'",
		project+"[sandbox_workspace_write]\nnetwork_access = true",
		user+`model = "m"
sandbox_mode = "workspace-write"
[sandbox_workspace_write]
writable_roots = ["~/.cache/go-build"]
[mcp_servers.docs]
command = "docs"
args = ["--stdio"]
env = { LEVEL = "debug" }
[tui]
notifications = true`+records.String()+trustRepo), policy.Options{Profile: "work"})
}

func BenchmarkLoad(b *testing.B) {
	program, err := exec.LookPath("true")
	if err != nil {
		b.Skip(err)
	}
	opts := fourLayers(b, 10)
	against(b, "x-exec", func() error { _, err := policy.Load(opts); return err }, func() error { return exec.Command(program).Run() })
}

func BenchmarkLoadProjects(b *testing.B) {
	for _, projects := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(projects), func(b *testing.B) {
			opts := fourLayers(b, projects)
			for b.Loop() {
				_, err := policy.Load(opts)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*projects), "ns/project")
		})
	}
}

func BenchmarkScan(b *testing.B) {
	f := policytest.Load(b, tree("repo/.git/HEAD"), auto)
	for i := range 100_000 {
		dir := f.Path(fmt.Sprintf("repo/%d/%d/%d/%d", i/10000, i/1000%10, i/100%10, i/20%5))
		if i%20 == 0 {
			require.NoError(b, os.MkdirAll(dir, 0o700))
		}
		require.NoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprintf("file%d.%s", i, []string{"env", "go"}[min(i%20, 1)])), nil, 0o600))
	}
	walk := func() error {
		return filepath.WalkDir(f.Path("repo"), func(_ string, _ fs.DirEntry, err error) error { return err })
	}
	for name, p := range map[string]*policy.Policy{
		"names":      f.Policy,
		"all-denied": f.Derive(policy.Change{Deny: []string{"**/file*"}}).Policy,
		"globs":      f.Derive(policy.Change{Deny: []string{"**/*.env", "**/*.pem", "**/id_*", "**/secrets/*.json"}}).Policy,
	} {
		b.Run(name, func(b *testing.B) { against(b, "x-walk", func() error { _, err := p.Scan(); return err }, walk) })
	}
}

func BenchmarkScanSmall(b *testing.B) {
	p := policytest.Load(b, tree("repo/.git/HEAD", "repo/.git/hooks/a.sample", "repo/a/f", "repo/b/f"), auto).Policy
	for b.Loop() {
		_, err := p.Scan()
		require.NoError(b, err)
	}
}

func BenchmarkCheck(b *testing.B) {
	p := policytest.Load(b, tree("repo/a/b/f"), auto).Policy
	for b.Loop() {
		p.Check("a/b/f")
	}
}

func BenchmarkEnvironment(b *testing.B) {
	var env []string
	for i := range 60 {
		env = append(env, fmt.Sprintf("SOME_VARIABLE_%d=value", i))
	}
	filter := policy.Environment{Inherit: "all"}
	for b.Loop() {
		filter.Apply(env)
	}
}

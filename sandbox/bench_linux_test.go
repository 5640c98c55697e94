//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/sandbox"
)

// bubblewrap returns the arguments that confine /bin/true as workspace-write does.
func (w *world) bubblewrap() []string {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		w.Skip("bubblewrap is not installed")
	}
	w.write(".codex/", ".agents/")
	args := []string{bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", "/tmp", "/tmp", "--bind", w.ws, w.ws}
	for _, name := range []string{".git", ".codex", ".agents"} {
		args = append(args, "--ro-bind", w.path(name), w.path(name))
	}
	return append(args, "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--die-with-parent", "--new-session", "/bin/true")
}

func eachBackend(b *testing.B, run func(b *testing.B, w *world)) {
	for _, s := range backends() {
		b.Run(s.name, func(b *testing.B) { run(b, newWorld(b, s)) })
	}
}

// BenchmarkLaunch times /bin/true from a host with a 50 ms init.
func BenchmarkLaunch(b *testing.B) {
	for _, host := range []struct {
		name, heap string
		cgo        bool
	}{{"static", "0", false}, {"static-2GB", "2048", false}, {"dynamic", "0", true}} {
		b.Run(host.name, func(b *testing.B) {
			eachBackend(b, func(b *testing.B, w *world) {
				cmd := w.place(exec.Command(w.build("./testdata/host", host.cgo), append([]string{"launch", strconv.Itoa(b.N)}, w.bubblewrap()...)...))
				cmd.Env, cmd.Stderr = append(cmd.Env, "BACKEND="+w.name, "HEAP="+host.heap), os.Stderr
				out, err := cmd.Output()
				require.NoError(b, err)
				var bare, bwrap, run, command float64
				_, err = fmt.Sscan(string(out), &bare, &bwrap, &run, &command)
				require.NoError(b, err)
				report(b, map[string]float64{"bare-µs": bare, "bwrap-µs": bwrap, "Run-µs": run, "Command-µs": command,
					"Run/bare": run / bare, "bwrap/Run": bwrap / run, "bwrap/Command": bwrap / command})
			})
		})
	}
}

func report(b *testing.B, metrics map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

// versus takes turns between two jobs, and reports their medians and the ratio.
// Each job returns its own time, so that it can prepare first.
func versus(b *testing.B, base, ours func() time.Duration) {
	var bases, our []time.Duration
	for b.Loop() {
		bases, our = append(bases, base()), append(our, ours())
	}
	median := func(t []time.Duration) float64 { slices.Sort(t); return t[len(t)/2].Seconds() * 1000 }
	report(b, map[string]float64{"base-ms": median(bases), "cordon-ms": median(our), "ratio": median(our) / median(bases)})
}

func timed(job func()) func() time.Duration {
	return func() time.Duration { start := time.Now(); job(); return time.Since(start) }
}

func (w *world) mustRun(cmd *exec.Cmd) {
	out, err := w.place(cmd).CombinedOutput()
	require.NoError(w, err, string(out))
}

// BenchmarkCommandLine compares a whole "cordon run" with bubblewrap, for a user
// without toolchain caches and for one with four.
func BenchmarkCommandLine(b *testing.B) {
	four := []string{"../home/.cache/go-build/", "../home/go/pkg/", "../home/.npm/", "../home/.cargo/"}
	for name, caches := range map[string][]string{"plain": nil, "caches": four, "caches-static": four} {
		b.Run(name, func(b *testing.B) {
			eachBackend(b, func(b *testing.B, w *world) {
				w.write(caches...)
				cordon, bwrap := w.build("../cmd/cordon", name != "caches-static"), w.bubblewrap()
				run := []string{"run", "--backend", w.name, "-s", "workspace-write", "-c", "sandbox_workspace_write.exclude_slash_tmp=true", "--", "/bin/true"}
				versus(b, timed(func() { w.mustRun(exec.Command(bwrap[0], bwrap[1:]...)) }), timed(func() { w.mustRun(exec.Command(cordon, run...)) }))
			})
		})
	}
}

// BenchmarkNew compares building a sandbox with a bare walk of its workspace.
func BenchmarkNew(b *testing.B) {
	for _, c := range []struct {
		name         string
		count        int
		path, permit string
	}{
		{"100000-files", 100_000, "d%[1]d/e%[2]d/f%[3]d", ""},
		{"300-repositories", 300, "d%[1]d/r%[3]d/.git/HEAD", ""},
		{"5000-denied", 5000, "d%[1]d/e%[2]d/f%[3]d.pem", "'**/*.pem' = 'deny'"},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorld(b, setting{})
			for i := range c.count {
				w.write(fmt.Sprintf(c.path, i%40, i/40%50, i) + "=")
			}
			if c.permit != "" {
				w.permit(c.permit)
			}
			if c.count == 100_000 { // New reads the index too
				noRepository(w)
				w.mustRun(shell("git init && git add ."))
			}
			for _, s := range backends() {
				b.Run(s.name, func(b *testing.B) {
					var launches []time.Duration
					walk := timed(func() { _ = filepath.WalkDir(w.ws, func(string, fs.DirEntry, error) error { return nil }) })
					versus(b, walk, func() time.Duration {
						p, start := w.policy(), time.Now()
						sb, err := sandbox.New(p, s.options...)
						took := time.Since(start)
						require.NoError(b, err)
						defer sb.Close()
						for range 20 {
							launches = append(launches, timed(func() { _, _ = sb.Run(b.Context(), exec.Command("/bin/true")) })())
						}
						return took
					})
					slices.Sort(launches)
					b.ReportMetric(float64(launches[len(launches)/2].Microseconds()), "Run-µs")
				})
			}
		})
	}
}

// work compares a script inside and outside, after an untimed reset.
func (w *world) work(b *testing.B, reset, script string) {
	w.sandbox()
	after := func(job func()) func() time.Duration {
		return func() time.Duration { w.mustRun(shell(reset)); return timed(job)() }
	}
	versus(b, after(func() { w.mustRun(shell(script)) }), after(func() {
		o := w.run(w.place(shell(script)))
		require.Zero(b, o.ExitCode, o.errs)
	}))
}

func BenchmarkColdGoBuild(b *testing.B) {
	eachBackend(b, func(b *testing.B, w *world) {
		w.write("go.mod=module app\n", "main.go=package main\nimport \"net/http\"\nfunc main() { http.Get(\"\") }\n")
		w.work(b, "rm -rf cache app", `GOCACHE="$PWD/cache" CGO_ENABLED=0 go build -buildvcs=false .`)
	})
}

func BenchmarkUnpack(b *testing.B) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for i := range 15_000 {
		if i%10 == 0 {
			require.NoError(b, writer.WriteHeader(&tar.Header{Name: fmt.Sprintf("out/d%d/", i/10), Mode: 0o755, Typeflag: tar.TypeDir}))
		}
		require.NoError(b, writer.WriteHeader(&tar.Header{Name: fmt.Sprintf("out/d%d/f%d", i/10, i), Mode: 0o644, Size: 900}))
		_, _ = writer.Write([]byte(strings.Repeat("x", 900)))
	}
	require.NoError(b, writer.Close())
	eachBackend(b, func(b *testing.B, w *world) {
		w.write("files.tar=" + archive.String())
		w.work(b, "[ ! -e out ] || mv out old$$; sync -f .", "tar -xf files.tar") // ext4 is slow to reuse inodes
	})
}

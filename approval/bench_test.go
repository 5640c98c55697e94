package approval_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

// manyRules is a rules file with n rules, a third of them of each decision. pattern may use i.
func manyRules(n int, pattern string) string {
	return fmt.Sprintf("-- home/.codex/rules/a.rules --\nfor i in range(%d):\n  prefix_rule(%s, ['allow', 'prompt', 'forbidden'][i %% 3])\n", n, pattern)
}

// numbered joins n copies of text, with each "#" replaced by the copy's number.
func numbered(n int, text string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(text, "#", fmt.Sprintf("%05d", i)))
	}
	return b.String()
}

// BenchmarkDecide reports a decision with 1,000 rules loaded, and its ratio to starting a program.
func BenchmarkDecide(b *testing.B) {
	for name, pattern := range map[string]string{"spread": `["tool%d" % i, "run"]`, "crowded": `["git", "verb%d" % i]`, "overlapping": `[["git", "tool%d" % i], "verb%d" % i]`} {
		b.Run(name, func(b *testing.B) {
			s := start(b, manyRules(1000, pattern), untrusted)
			c := approval.Command{Args: []string{"/bin/bash", "-lc", `cd src && git log --oneline -20 | grep -i fix; sed -n '1,80p' main.go 2>/dev/null | head -40`}}
			require.Equal(b, approval.Run, s.Decide(c).Verdict)
			const execs = 200
			program, err := exec.LookPath("true")
			require.NoError(b, err)
			began := time.Now()
			for range execs {
				require.NoError(b, exec.Command(program).Run())
			}
			bare := time.Since(began) / execs
			for b.Loop() {
				s.Decide(c)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(bare), "x-exec")
		})
	}
}

// BenchmarkLargeScript decides on 22,000 commands in 1 MB, and reports the ratio to doing so with no rules.
func BenchmarkLargeScript(b *testing.B) {
	c := sh(numbered(22_000, "git log -n 5 --oneline -- src/pkg/file#.go\n"))
	for _, shape := range []struct {
		name    string
		rules   int
		pattern string
	}{
		{"spread", 10, `["tool%d" % i, "run"]`},
		{"spread", 10_000, `["tool%d" % i, "run"]`},
		{"one-program", 10_000, `["git", "verb%d" % i]`},
		{"one-prefix", 10_000, `["git", "log", "-n", "5", "--option%d" % i]`},
		{"alternatives", 10_000, `[["git", "tool%d" % i], ["log", "verb%d" % i], "--option%d" % i]`},
		{"wide-alternatives", 10_000, `[["git", "a", "b", "c", "d", "e", "f", "g", "tool%d" % i], "log", "--option%d" % i]`},
	} {
		b.Run(fmt.Sprintf("%s/rules=%d", shape.name, shape.rules), func(b *testing.B) {
			none, s := start(b, "", untrusted), start(b, manyRules(shape.rules, shape.pattern), untrusted)
			var without, with time.Duration
			for b.Loop() {
				without += timeToRun(b, none, c)
				with += timeToRun(b, s, c)
			}
			b.ReportMetric(float64(with)/float64(b.N), "ns/op")
			b.ReportMetric(float64(with)/float64(without), "x-no-rules")
		})
	}
}

func timeToRun(b *testing.B, s session, c approval.Command) time.Duration {
	began := time.Now()
	require.Equal(b, approval.Run, s.Decide(c).Verdict)
	return time.Since(began)
}

// BenchmarkShapes authorizes unusual requests of 100 kB and of 1 MB. The two should have much the same MB/s.
func BenchmarkShapes(b *testing.B) {
	fill := func(size int, text string) string { return strings.Repeat(text, size/len(text)) }
	for _, shape := range []struct {
		name string
		make func(size int) approval.Command
	}{
		{"tiny-commands", func(n int) approval.Command { return sh(fill(n, "ls;")) }},
		{"two-dialects", func(n int) approval.Command {
			return approval.Command{Args: []string{"sh", "-c", fill(n, "ls -l src\n")}}
		}},
		{"program-paths", func(n int) approval.Command { return sh(fill(n, "/usr/bin/ls -l\n")) }},
		{"wrappers", func(n int) approval.Command { return sh(fill(n, fill(56, "env ")+"ls\n")) }},
		{"wrapped-arguments", func(n int) approval.Command { return sh(fill(84, "xargs ") + "ls" + fill(n, " a")) }},
		{"inner-shells", func(n int) approval.Command { return sh(fill(n, "sh -c ls;")) }},
		{"nesting", func(n int) approval.Command { return sh(fill(n, fill(800, "( ")+"ls"+fill(800, " )")+"\n")) }},
		{"deep-then-long", func(n int) approval.Command { return sh(fill(8000, "( ") + fill(n, "ls -l\n") + fill(8000, " )")) }},
		{"braces", func(n int) approval.Command { return sh(fill(n, "ls {a,b}{a,b}{a,b}{a,b}{a,b}\n")) }},
		{"one-brace", func(n int) approval.Command { return sh("ls {" + fill(n, "a,") + "}") }},
		{"here-documents", func(n int) approval.Command { return sh(fill(n, "cat <<E\nsome $text\nE\n")) }},
		{"long-options", func(n int) approval.Command { return sh("rg" + fill(n, " --word-regexp")) }},
		{"printf", func(n int) approval.Command { return sh("printf " + fill(n/2, "%d") + fill(n/2, " 1")) }},
		{"sed", func(n int) approval.Command { return sh("sed '" + fill(n, "s/[a]/b/;") + "'") }},
		{"arguments", func(n int) approval.Command {
			return approval.Command{Args: strings.Fields("git log" + fill(n, " file"))}
		}},
	} {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, size), func(b *testing.B) {
				s, c := start(b, manyRules(1000, `["git", "verb%d" % i]`), untrusted), shape.make(size)
				b.SetBytes(int64(size))
				for b.Loop() {
					_, _ = s.Authorize(b.Context(), c) // a refusal has taken as much work
					s.asked = nil
				}
			})
		}
	}
}

// BenchmarkLargeEdit decides on many files. The time for each should grow neither with their number nor with the policy.
func BenchmarkLargeEdit(b *testing.B) {
	for _, shape := range []struct {
		name, path    string
		files, denied int
		want          approval.Verdict
	}{
		{"inside", "src/pkg/#", 5000, 0, approval.Run},
		{"inside", "src/pkg/#", 50_000, 0, approval.Run},
		{"outside", "../out/#", 5000, 0, approval.Ask},
		{"outside", "../out/#", 50_000, 0, approval.Ask},
		{"outside", "../out/#", 5000, 5000, approval.Ask},
		{"credentials", "../home/.ssh/#", 500, 5000, approval.Ask},
	} {
		b.Run(fmt.Sprintf("%s/files=%d/denied=%d", shape.name, shape.files, shape.denied), func(b *testing.B) {
			f := policytest.Load(b, "-- repo/src/pkg/ --\n-- home/.ssh/ --", auto)
			g := open(b, f.Derive(policy.Change{Deny: strings.Fields(numbered(shape.denied, "secret/# "))}), approval.Config{})
			names := strings.Fields(numbered(shape.files, shape.path+" "))
			edit := approval.Edit{Write: names[:shape.files/2], Remove: names[shape.files/2:]}
			for b.Loop() {
				require.Equal(b, shape.want, g.Decide(edit).Verdict)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*shape.files), "ns/file")
		})
	}
}

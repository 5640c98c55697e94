package shell

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
)

func bash(script string) *Command { return Analyze([]string{"bash", "-c", script}) }

func visible(c *Command) (lines []string) {
	for cmd := range c.All() {
		lines = append(lines, strings.Join(Texts(cmd.Args), " "))
	}
	return lines
}

func TestCommandsAreSeen(t *testing.T) {
	for _, script := range []string{
		"a; git push", "a && ! git push 2>&1 | b &", "X=1 git push", `"git" pu\sh`, "git pu{sh,}' '; {git,push}", `git $'\x70ush'`,
		"if a; then git push; fi", "while a; do git push; done", "case a in b) git push;; esac", "f() { git push; }",
		"echo $(git push)", "echo `git push`", "cat <(git push)", "echo ${a:-$(git push)}", "echo $((1+$(git push)))",
		"export a=$(git push)", "cat <<E\n$(git push)\nE", "cat <<E; ls\n$(git push)\nE", "[[ $(git push) ]]", "coproc git push", "time git push",
		"env -u A B=1 git push", "env -S 'git push'", "sudo -u root A=1 git push", "timeout -k 1 5 git push", "nice -n 5 nohup git push",
		"command exec -a x git push", "stdbuf -oL setsid git push", "flock f git push", "flock f -c 'git push'", "watch -n1 git push",
		"eval git push", "trap 'git push' EXIT", "su root -c 'git push'", `find . -exec git push \;`, "git -C a -c b=c --no-pager push",
		`sh -c "zsh -lc 'git push'"`, "bash -o pipefail -ec 'git push'", "bash <<E\ngit push\nE", "bash <<'E'\ngit push\nE", "sh <<< 'git push'",
		"git -C a submodule -q foreach --recursive git push", "git submodule foreach 'a; git push'", "fd -e a -x git push", `fd --exec-batch git push \; -e a`, "runuser -u a -- git push",
		`bash -c "echo $x; git push"`, "git push\n(((", "echo a\r#; git push",
		"echo a # \\\ngit push", "# \\\ngit push", "echo a # \\\n# \\\ngit push",
	} {
		assert.Contains(t, visible(bash(script)), "git push", "%q", script)
	}
	for _, script := range []string{"echo git push", "git commit -m 'git push'", "# git push", "cat <<E\ngit push\nE", "command -v git push", "bash f -c 'git push'"} {
		assert.NotContains(t, visible(bash(script)), "git push", "%q", script)
	}
}

func TestWords(t *testing.T) {
	for source, want := range map[string]Word{
		`a\ b`:       {Text: "a b"},
		`"a\b\$"'c'`: {Text: `a\b$c`},
		`HEAD~1`:     {Text: "HEAD~1"},
		`{}`:         {Text: "{}"},
		`src/*.go`:   {Text: "src/*.go", Varies: true, Prefix: "src/", Many: true},
		`"a$x"`:      {Text: "a$x", Varies: true, Prefix: "a"},
		`a$x`:        {Text: "a$x", Varies: true, Many: true},
		`"a$@"`:      {Text: "a$@", Varies: true, Many: true},
		`~/a`:        {Text: "~/a", Varies: true, Prefix: "/"},
		`a{1..3}`:    {Text: "a$_", Varies: true, Many: true},
	} {
		assert.Equal(t, []Word{{Text: "echo"}, want}, bash("echo " + source).Inner[0].Args, source)
	}
}

func TestQuotedArgumentsComeBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		args := append([]string{"echo"}, rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune(`ab '"\$*?[]{},~#;&|<>()!=é`+"`")))).Draw(t, "args")...)
		c := bash(Quote(args))
		require.True(t, c.Plain())
		require.Equal(t, Literals(args), c.Inner[0].Args)
	})
}

func TestLimits(t *testing.T) {
	for name, script := range map[string]string{
		"size":          strings.Repeat("a", MaxScript+1),
		"subshells":     strings.Repeat("( ", MaxScript/2),
		"substitutions": strings.Repeat("$(", MaxScript/2),
		"arithmetic":    "((" + strings.Repeat("(", MaxScript-2),
		"closed":        strings.Repeat("{ ", MaxNesting) + "a" + strings.Repeat(";}", MaxNesting),
		"chain":         strings.Repeat("a&&", MaxScript/4) + "a",
		"wrappers":      strings.Repeat("env ", MaxLayers+1) + "a",
		"evals":         strings.Repeat("eval ", MaxScript/5),
		"braces":        strings.Repeat("echo {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}"+strings.Repeat("c", 1000)+"\n", 200),
	} {
		assert.ErrorIs(t, bash(script).Unread(), ErrLimit, name)
	}
	assert.NoError(t, bash(strings.Repeat("ls -l\n", MaxScript/6)).Unread())
	assert.NotErrorIs(t, bash("echo '").Unread(), ErrLimit)
	assert.Error(t, bash("echo '").Unread())
}

func TestGrammar(t *testing.T) {
	g := Grammar{Short: "ab:c::", Long: "flag value="}
	p := g.Parse(Literals(strings.Fields("-ab -x -c y --value -- --flag=1 -- -z")))
	assert.Equal(t, Parsed{
		Options:  []Option{{Name: "-a"}, {"-b", Word{Text: "-x"}}, {Name: "-c"}, {"--value", Word{Text: "--"}}, {"--flag", Word{Text: "1"}}},
		Operands: Literals([]string{"y", "-z"}),
		Permuted: true,
	}, p)
	for _, doubtful := range []Word{{Text: "-ax"}, {Text: "--fla"}, {Text: "-:"}, {Text: "$x", Varies: true}} {
		assert.Equal(t, doubtful.Text, g.Parse([]Word{doubtful}).Doubt)
	}
}

func FuzzAnalyze(f *testing.F) {
	for _, seed := range []string{"ls | wc -l", "a=$(b) c {d,e} <<E\n$f\nE", `find . -exec sh -c 'x "$1"' {} +`, "env -S 'xargs -I{} ${a:-b}'", "echo *(e:x:) ${(e)a} # \\\nb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		for _, name := range []string{"bash", "sh", "zsh"} {
			c := Analyze([]string{name, "-c", "--", script})
			for cmd := range c.All() {
				require.NotEmpty(t, cmd.Args)
			}
			// Whatever follows it, a first line is seen, or the script is reported.
			c = Analyze([]string{name, "-c", "marker\n" + script})
			if c.Unread() == nil {
				require.Contains(t, visible(c), "marker")
			}
		}
	})
}

func BenchmarkAnalyze(b *testing.B) {
	for _, lines := range []int{1, 100, 5000} {
		script := strings.Repeat("rg -n 'a|b' src | sort -u > \"$out\"\n", lines)
		b.Run(fmt.Sprint(lines, "lines"), func(b *testing.B) {
			b.SetBytes(int64(len(script)))
			for b.Loop() {
				bash(script)
			}
		})
	}
}

func TestNoCommandHidesInRareSyntax(t *testing.T) {
	for shell, scripts := range map[string][]string{
		"bash": {
			"a=$(rm x) export b", "a=1 declare b=$(rm x)", "a[$(rm x)]=1", "a[i]() { rm x; }", "cat <<E\n$(rm x)", "sh <<E\nrm x",
			"echo \"$\\\n(rm x)\"", "ls # \\\necho \"$\\\n(rm x)\"", "echo \\\\\\\n#; rm x",
			"[[ a # c\n && $(rm x) ]]", "echo `cat <<E\n$(rm x)\nE\n`",
		},
		"zsh": {
			"for a PATH in b c; do rm x; done", "for a b (c d) rm x", "for PATH (a) { rm x }", "foreach PATH (a) rm x; end",
			"repeat 2 rm x", "repeat $(rm x) ls", "{ ls } always { rm x }", "() { ls } $(rm x)", "echo $(( f($(rm x)) ))",
			"echo ${a[1][$(rm x)]}", "echo $a[$(rm x)]", "case a in (b|c)(e:d:)) rm x;; esac",
		},
	} {
		for _, script := range scripts {
			c, seen := Analyze([]string{shell, "-c", script}), false
			for cmd := range c.All() {
				seen = seen || cmd.Name() == "rm"
			}
			assert.True(t, seen, "%s: %v", script, c.Unread())
			assert.False(t, c.Plain(), script)
			if strings.Contains(script, "PATH") {
				assert.Equal(t, "sets PATH", c.Hazard, script)
			}
		}
	}
}

func TestMixedCommentsAndContinuationsAreUnread(t *testing.T) {
	for _, script := range []string{"ls # \\\necho \"#$\\\n(rm x)\"", "ls # \\\na='#' git \\\npush"} {
		assert.ErrorContains(t, bash(script).Unread(), "end with a backslash", script)
	}
	assert.NoError(t, bash("ls # \\\ngit \\\npush").Unread())
}

// What is taken for plain words must be what bash passes on.
func TestPlainWordsAgreeWithBash(t *testing.T) {
	if _, err := exec.LookPath("bash"); runtime.GOOS != "linux" || err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs a current bash")
	}
	agrees := func(t require.TestingT, words string) {
		script := `printf '%s\0' x ` + words + " x"
		c := bash(script)
		if c.Plain() && len(c.Inner) == 1 && !slices.ContainsFunc(c.Inner[0].Args, func(w Word) bool { return w.Varies }) {
			out, _ := exec.Command("bash", "-c", script).Output()
			require.Equal(t, string(out), strings.Join(Texts(c.Inner[0].Args[2:]), "\x00")+"\x00", "%q", words)
		}
	}
	for _, words := range []string{"a{$,}b", "a{,$}b", "{..{,}}", "$\\\n#", "\"$\\\na\"", "\\\\\\\n#"} {
		agrees(t, words)
	}
	pieces := rapid.SampledFrom([]string{"{", "}", ",", "..", "a", "1", "-", "=", "#", "$", " ", `\`, `'`, `"`, "\\\n"})
	property.Check(t, func(t *rapid.T) { agrees(t, strings.Join(rapid.SliceOfN(pieces, 2, 10).Draw(t, "pieces"), "")) })
}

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
		"echo a # \\\ngit push", "# \\\ngit push", "echo a # \\\n# \\\ngit push", "ls # \\\na='#' git \\\npush",
		"time -p -- git push", "coproc A=1 git push", "nocorrect A=1 git push", "=git push", "git {,} push", "{,git} push",
		"timeout --sig KILL 5 git push", "env --ch . git push", "env --split 'git push'", "env -S '-u A git push'", "env -S 'sh -c' 'git push'",
		"prlimit -n100 --as=9 git push", "prlimit --nofile git push", "setpriv --reuid 1 --nnp git push",
		"zsh -oerrexit -c 'git push'", "zsh -O -c 'git push'", "zsh --emulate sh -c 'git push'", "rbash -c 'git push'",
		`bash -c $'echo \'a\' "b" \e\ngit push'`, `zsh -c "eval 'repeat 1 git push'"`,
		"echo git push | sh", "a | echo git push | sh", `printf 'a\ngit push\n' | sudo bash -s a`, "cat <<E | sh\ngit push\nE", "{ sh; } <<E\ngit push\nE", ". /dev/stdin <<< 'git push'",
		"sh <<E 3<<F\ngit push\nE\nls\nF", "bash <<'E'\necho \\\\\ngit push\nE", "bash <<E\necho \\\"; git push; echo \\\"\nE", "bash <<-E\n\tcat <<F\n\tF\n\tgit push\n\tE",
	} {
		assert.Contains(t, visible(bash(script)), "git push", "%q", script)
	}
	for _, script := range []string{"echo git push", "git commit -m 'git push'", "# git push", "cat <<E\ngit push\nE", "command -v git push", "bash f -c 'git push'", "bash f <<< 'git push'", "echo git push | cat"} {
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
		"shared input":  "{ " + strings.Repeat("sh;", MaxScript/8) + "} <<E\n" + strings.Repeat("a", MaxScript/2) + "\nE",
		"quoted braces": "echo " + strings.Repeat("{a,", 40) + strings.Repeat("''", MaxScript/8) + strings.Repeat("}", 40),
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
			"echo \"$\\\n(rm x)\"", "echo \\\\\\\n#; rm x",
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

func TestXargsOptionsTakeTheirValues(t *testing.T) {
	for _, options := range []string{"-es", "--process-slot-var A", "--max-a 1"} {
		c := bash("xargs " + options + " git push")
		assert.Contains(t, visible(c), "git push $_", options)
	}
	assert.False(t, bash("xargs --process-slot-var PATH ls").Inner[0].Transparent)
}

// In each of these the shell runs rm, where the parser sees only text.
func TestMisreadScriptsAreUnread(t *testing.T) {
	for shell, scripts := range map[string][]string{
		"bash": {
			"ls # \\\necho \"#$\\\n(rm x)\"", "[[ a == @($(rm x)) ]]", "[[ a =~ (<(rm x)) ]]", "echo ${a:-<(rm x)}", "!(rm x)", "a=(1)#; rm x",
			`echo "${a:-'$(rm x)'}"`, "echo $(( '$(rm x)' ))", "a['$(rm x)']=1", "echo `echo '`; rm x; echo `'`",
			"cat <<E\n${a}E\n'\nE\nrm x #'", "cat <<E\n${a:-\nE\nrm x\n}\nE", "echo $(cat <<E\na\nE)\nrm x\nE\n)",
			"cat <<$'\\x41'\nA\nrm x\n\\x41", "cat <<-E\n\t\\\nE\nrm x\nE",
			"env -S sh -c 'rm x'", `env -S 'rm\_x'`, `find . -name -exec -o -exec rm x \;`,
		},
		"dash": {"eval 'ls &>f rm x'", `echo "${a:-'}"; rm x; echo "'}"`},
		"zsh":  {"echo @($(rm x))", "echo ${a:-=(rm x)}"},
	} {
		for _, script := range scripts {
			assert.Error(t, Analyze([]string{shell, "-c", script}).Unread(), "%q", script)
		}
	}
}

func TestEverydayScriptsAreRead(t *testing.T) {
	for _, script := range []string{
		"cat > a.h <<'E'\n#define A \\\n 1\n#define B \\\n 2\nE", "git commit -m \"$(cat <<'EOF'\nEnd `a` and $(b)\nEOF\n)\"", "cat <<-E\n\t$a <(b)\n\tE",
		`echo "${a:-'{}'}" "${a//'"'/b}"`, "[[ a =~ ^b=(c|d)$ ]]", `echo "it's" | bash f`,
	} {
		assert.NoError(t, bash(script).Unread(), "%q", script)
	}
	for _, script := range []string{"grep -e '#a' \\\n -e '#b' \\\n f", "ls &&\\\nls", "git diff HEAD@{1}..HEAD@{2}", "ls ../{a,b}/{c,d}"} {
		assert.True(t, bash(script).Plain(), "%q", script)
	}
}

func TestZshExpandsMoreThanTheParser(t *testing.T) {
	zsh := func(words string) *Command { return Analyze([]string{"zsh", "-c", "echo " + words}) }
	for _, words := range []string{"$0[a]", `"$00[a]"`, "$#?[a]", "$a:F:b:h", `"$a:h:F:b:h"`, "$=:F:b:h", "$é-o", "$=é", "$^''-o", "{{{,}"} {
		assert.NotEmpty(t, zsh(words).Hazard, words)
	}
	for _, words := range []string{`"$a:$b" "$a: b" $a:1 ${a}:h`, `a$ "b$" '$0[a]'`, "{1..3}"} {
		assert.Empty(t, zsh(words).Hazard, words)
	}
	for _, words := range []string{"{-..-}o", "{-'..'-}o"} {
		assert.True(t, zsh(words).Inner[0].Args[1].MayStartWith("-o"), words)
	}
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

package rules

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/hostmatch"
	"github.com/cordon/cordon/internal/property"
	"github.com/cordon/cordon/internal/shell"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

type bareNames struct{}

func (bareNames) Planted(string) bool         { return true }
func (bareNames) Genuine(program string) bool { return !strings.Contains(program, "/") }

func parse(text string) (*Set, error) {
	s := newSet()
	return s, (&file{set: s, path: "a.rules"}).run([]byte(text))
}

func script(text string) *shell.Command { return shell.Analyze([]string{"bash", "-lc", text}) }

func TestErrorsNameTheLineAndTheRemedy(t *testing.T) {
	for text, want := range map[string]string{
		`prefix_rule([f"{a}"])`:                         "f-strings",
		"def f(a: str):\n  pass":                        "type annotations",
		`a: str = "b"`:                                  "type annotations",
		`prefix_rule(["C:\Users"])`:                     "raw string",
		`prefix_rule([“git”])`:                          "straight quotes",
		`prefix_rule(("a",))`:                           "tuple",
		`prefix_rule(["a"], justification=" ")`:         "some text",
		`prefix_rule(["a"], match=None)`:                "NoneType",
		`prefix_rule(["a"], match=["b"])`:               "does not match",
		`network_rule("a.test", "ftp", "allow")`:        `"ftp"`,
		`host_executable("a", ["/bin/b"])`:              `"/bin/b"`,
		`load("b.rules", "c")`:                          "stand alone",
		"prefix_rule('caf\xe9')":                        "UTF-8",
		`print(1)`:                                      "print",
		"while True: pass":                              "while",
		"def f(): f()\nf()":                             "nest more than",
		"[0 for a in range(9999) for b in range(9999)]": "more than",
		`"x" * 1000000000`:                              "64 MiB",
		`network_rule("a.test:0", "http", "allow")`:     "port from 1",
		`network_rule("a.test:65536", "http", "allow")`: "port from 1",
		`[prefix_rule([list("abcdefgh".elems())] + [str(i)] * 999) for i in range(999)]`: "64 MiB",
		strings.Repeat("(", maxFile-9): "nesting",
	} {
		_, err := parse("# rules\n" + text)
		assert.ErrorContains(t, err, "a.rules:2", "%.40s", text)
		assert.ErrorContains(t, err, want, "%.40s", text)
	}
}

func TestAllowIsNarrow(t *testing.T) {
	s, err := parse(`
prefix_rule(["git", "push"])
prefix_rule(["git", "reset", "--hard"])
prefix_rule(["rm"])
prefix_rule(["bash", "-lc"])
prefix_rule(["find"])
prefix_rule(["xargs"])
prefix_rule(["nohup", "tool"])
prefix_rule(["bash", "-lc", "make > log"])
`)
	require.NoError(t, err)
	for text, want := range map[string]Decision{
		"git push a 2>&1": Allow, "timeout 9 git push": Allow, "git reset --hard a": Allow, "rm -rf a": Allow, "make > log": Allow, "find . -type f": Allow,
		"git push -f": None, "git push $a": None, "git push < a": None, "git push; make": None, "git -c a=b push": None, "sudo git push": None, "./timeout 9 git push": None,
		"make": None, "git push '": None, "": None, "git push; export A=b": None, "find . -exec rm -f {} +": None, "find . -exec sh -c a ';'": None,
		"find . -exec make {} +": None, "xargs make": None, "xargs nohup make": None, "find . -exec git push ';'": Allow, "xargs git push": Allow, "nohup tool a": Allow,
	} {
		assert.Equal(t, want, s.Match(script(text), bareNames{}).Decision, text)
	}
}

func TestLongestOfTheStrictestExplains(t *testing.T) {
	s, err := parse(`
prefix_rule(["a"], "prompt", justification="short")
prefix_rule(["a", "b"], "prompt", justification="long")
prefix_rule(["a", "b", "c"], justification="lenient")
`)
	require.NoError(t, err)
	rule := s.Match(script(`"$HOME"/bin/a b c`), bareNames{})
	assert.Equal(t, "long", rule.Justification)
	assert.Equal(t, 3, rule.Origin.Line)
}

func TestBracketsInTextDoNotNest(t *testing.T) {
	_, err := parse(strings.Repeat("prefix_rule(['grep', '(']) # :(\n", 1000))
	assert.NoError(t, err)
}

func TestAFullFileOfRulesIsWithinTheOtherLimits(t *testing.T) {
	var text strings.Builder
	for i := 0; text.Len() < maxFile-200; i++ {
		fmt.Fprintf(&text, `prefix_rule(["t%d", ["a", "b"], "-c", "d"], "prompt", match=["t%[1]d a -c d"])`+"\n", i)
	}
	_, err := parse(text.String())
	assert.NoError(t, err)
}

func TestIndexAgreesWithTryingEachRule(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "b", "c", "a b", ""})
	property.Check(t, func(t *rapid.T) {
		s := newSet()
		for _, pattern := range rapid.SliceOfN(rapid.SliceOfN(rapid.SliceOfN(word, 1, 5), 1, 4), 1, 30).Draw(t, "patterns") {
			s.add(&Rule{Pattern: pattern, Decision: Decision(rapid.IntRange(1, 3).Draw(t, "decision"))})
		}
		for range 20 { // each find may merge nodes for the next
			if rapid.IntRange(0, 9).Draw(t, "clone") == 9 {
				s = s.clone()
			}
			args := shell.Literals(rapid.SliceOfN(word, 1, 5).Draw(t, "args"))
			varies := rapid.IntRange(1, 6).Draw(t, "varies")
			if varies < len(args) {
				args[varies].Varies = true
			}
			var allow, restrict *Rule
			for _, r := range s.prefixes {
				n, best := len(r.Pattern), &restrict
				if r.Decision == Allow {
					best = &allow
				}
				fits := n <= len(args) && slices.EqualFunc(r.Pattern, shell.Texts(args[:n]), slices.Contains) && (r.Decision > Allow || n <= varies)
				if old := orNone(*best); fits && (r.Decision > old.Decision || r.Decision == old.Decision && n > len(old.Pattern)) {
					*best = r
				}
			}
			gotAllow, gotRestrict := s.index.find(args[0].Text, args[1:])
			require.Same(t, allow, gotAllow)
			require.Same(t, restrict, gotRestrict)
		}
	})
}

func TestNetworkRuleAllowsOnlyItsPort(t *testing.T) {
	ports := []uint16{0, 22, 80, 443, 8443}
	host, err := hostmatch.Parse("2001:db8::1")
	require.NoError(t, err)
	for text, want := range map[string][]uint16{
		`network_rule("2001:db8::1", "http", "allow")`:                                                    {80},
		`network_rule("2001:db8::1", "https", "allow")`:                                                   {443},
		`network_rule("[2001:db8::1]", "http-connect", "allow")`:                                          {443},
		`network_rule("[2001:db8::1]:8443", "https", "allow")`:                                            {8443},
		`network_rule("2001:db8::1", "socks5_tcp", "allow")`:                                              ports,
		`network_rule("2001:db8::1", "socks5_udp", "allow")`:                                              nil,
		`network_rule("[2001:db8::1]:443", "socks5_udp", "allow")`:                                        nil,
		`network_rule("2001:db8::1", "https", "allow"); network_rule("[2001:db8::1]:22", "http", "deny")`: nil,
		ForConnection(host, 0): nil, ForConnection(host, 22): {22}, ForConnection(host, 80): {80}, ForConnection(host, 443): {443},
	} {
		s, err := parse(text)
		require.NoError(t, err)
		got := slices.DeleteFunc(slices.Clone(ports), func(port uint16) bool { return s.Connection(host, port).Decision != Allow })
		assert.ElementsMatch(t, want, got, text)
		assert.Equal(t, len(want) == len(ports), len(s.Hosts(Allow)) == 1, text)
	}
}

func TestLayers(t *testing.T) {
	const files = `
-- etc/codex/requirements.toml --
[rules]
prefix_rules = [{ pattern = [{ token = "required" }, { any_of = ["a", "b"] }], decision = "forbidden" }]
-- etc/codex/rules/a.rules --
prefix_rule(["system"], "prompt")
-- home/.codex/rules/a.rules --
prefix_rule(["user"])
prefix_rule(["required"])
-- home/.codex/rules/sub.rules/a.rules --
broken(
-- home/.codex/rules/a.rules.bak --
broken(
-- repo/.codex/rules/a.rules --
prefix_rule(["project"])
`
	for trust, project := range map[string]Decision{"trusted": Allow, "untrusted": None} {
		f := policytest.Load(t, files, policy.Options{Overrides: []string{`projects."$ROOT/repo".trust_level=` + trust}})
		s, err := Load(f.Policy)
		require.NoError(t, err)
		for text, want := range map[string]Decision{"required b": Forbidden, "required c": Allow, "system": Prompt, "user": Allow, "project": project} {
			assert.Equal(t, want, s.Match(script(text), bareNames{}).Decision, text)
		}
	}
}

func TestBrokenRequirements(t *testing.T) {
	for _, line := range []string{
		`prefix_rules = [{ pattern = [{ token = "a" }], decision = "allow" }]`,
		`prefix_rules = [{ pattern = [{ token = "a" }] }]`,
		`prefix_rules = [{ pattern = [{ tokn = "a" }], decision = "prompt" }]`,
		`prefix_rules = [{ pattern = ["a"], decision = "prompt" }]`,
		`prefix_rules = [{ decision = "prompt" }]`,
		`prefix_rule = []`,
	} {
		_, err := Load(policytest.Load(t, "-- etc/codex/requirements.toml --\n[rules]\n"+line, policy.Options{}).Policy)
		assert.ErrorContains(t, err, "requirements.toml", line)
	}
}

func TestWhatIsOfferedForSaving(t *testing.T) {
	for text, want := range map[string]string{
		"go test ./...":      `["go", "test", "./..."]`,
		"timeout 9 make all": `["make", "all"]`,
		"python3 -m pytest":  `["python3", "-m", "pytest"]`,
		"npm run build":      `["npm", "run", "build"]`,
		"make":               `["bash", "-lc", "make"]`,
		"git -C a":           `["bash", "-lc", "git -C a"]`,
		"make a | tail":      `["bash", "-lc", "make a | tail"]`,
	} {
		assert.Equal(t, `prefix_rule(pattern=`+want+`, decision="allow")`, ForCommand(script(text), bareNames{}), text)
	}
	for _, text := range []string{
		"rm a", "git push -f", "bash", "python3.12", "python3 -c 1", "perl -e 1", "npm run", "npm --silent run", "sudo make a", "env", "cat a | sh", "make $a", "make '", "nohup make a",
		"make " + strings.Repeat("a", maxFile/2),
	} {
		assert.Empty(t, ForCommand(script(text), bareNames{}), text)
	}
	assert.Empty(t, ForCommand(shell.Analyze([]string{"curl", "-s"}), bareNames{}))
}

func TestSavedRuleAllowsItsCommandAndStaysText(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		arg := "a" + rapid.String().Draw(t, "arg") + `"]) # \`
		c := shell.Analyze([]string{"tool", arg})
		s, err := parse(ForCommand(c, bareNames{}))
		require.NoError(t, err)
		require.Len(t, s.prefixes, 1)
		require.Equal(t, [][]string{{"tool"}, {arg}}, s.Match(c, bareNames{}).Pattern)
	})
}

func TestSave(t *testing.T) {
	f := policytest.Load(t, "-- home/.codex/rules/ --", policy.Options{})
	path, home := f.Path("home/.codex/rules/default.rules"), f.Policy.Locations().CodexHome
	require.NoError(t, os.WriteFile(path, []byte("# mine\r\n# no end"), 0o600))

	before := newSet()
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			after, err := before.Save(t.Context(), home, fmt.Sprintf(`prefix_rule(["t%d"])`, i/2))
			if assert.NoError(t, err) {
				assert.Len(t, after.prefixes, 1)
			}
		})
	}
	wg.Wait()
	assert.Empty(t, before.prefixes)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, 2+8, strings.Count(string(text), "\r\n"))
	loaded, err := Load(f.Policy)
	require.NoError(t, err)
	assert.Len(t, loaded.prefixes, 8)

	require.NoError(t, os.WriteFile(path, []byte("broken("), 0o600))
	_, err = before.Save(t.Context(), home, `prefix_rule(["a"])`)
	assert.ErrorContains(t, err, "default.rules:")
	text, _ = os.ReadFile(path)
	assert.Equal(t, "broken(", string(text))
}

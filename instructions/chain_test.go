package instructions_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/instructions"
	"github.com/cordon/cordon/internal/property"
)

const trustRepo = `projects."$ROOT/repo".trust_level="trusted"`

// account gives each source as "path scope status kept/dropped".
func (tr *tree) account(sources []instructions.Source) (lines []string) {
	for _, s := range sources {
		assert.Equal(tr.t, s.Status == instructions.Included, s.Reason == "", s.String())
		name, _ := filepath.Rel(tr.root, s.Path)
		lines = append(lines, fmt.Sprintf("%s %s %s %d/%d", filepath.ToSlash(name), s.Scope, s.Status, s.Kept, s.Dropped))
	}
	return lines
}

func TestEverySourceIsAccountedFor(t *testing.T) {
	tr := newRepo(t, "repo/a/b", map[string]string{
		"home/.codex/AGENTS.override.md": " \n",
		"home/.codex/AGENTS.md":          "global\n",
		"repo/AGENTS.override.md":        "root\n",
		"repo/AGENTS.md":                 "hidden",
		"repo/a/AGENTS.md/":              "",
		"repo/a/TEAM.md":                 "one two\n",
		"repo/a/b/AGENTS.md":             "last\n",
	})
	chain := tr.load("project_doc_max_bytes=18", `project_doc_fallback_filenames=["AGENTS.md", "TEAM.md", "TEAM.md"]`)
	assert.Equal(t, "global\n\nroot\n\none", chain.Text)
	assert.Equal(t, []string{
		"home/.codex/AGENTS.override.md global empty 0/0",
		"home/.codex/AGENTS.md global included 6/0",
		"repo/AGENTS.override.md project included 4/0",
		"repo/AGENTS.md project shadowed 0/6",
		"repo/a/AGENTS.md project unreadable 0/0",
		"repo/a/TEAM.md project cut 3/4",
		"repo/a/b/AGENTS.md project left-out 0/4",
	}, tr.account(chain.Sources))
	for i, s := range chain.Sources {
		assert.Equal(t, i >= 4, s.Lost(), s.String())
	}
	assert.Equal(t, "4 of its 7 bytes do not fit project_doc_max_bytes (18)", chain.Sources[5].Reason)
}

func TestASourceIsSafeToLog(t *testing.T) {
	s := instructions.Source{Path: "a\x1b[2J\nb", Status: instructions.Refused, Reason: "c\rd"}
	assert.Equal(t, `a\x1b[2J\nb: refused: c\rd`, s.String())
}

func TestEachLoadReadsAfresh(t *testing.T) {
	tr := newRepo(t, "repo", nil)
	p := tr.policy()
	for _, text := range []string{"one", "two"} {
		tr.write("repo/AGENTS.md", text)
		chain, err := instructions.Load(p)
		require.NoError(t, err)
		assert.Equal(t, text, chain.Text)
	}
}

func TestExtend(t *testing.T) {
	tr := newRepo(t, "repo/w", map[string]string{
		"repo/AGENTS.md": "root", "repo/w/AGENTS.md": "w", "repo/beside/AGENTS.md": "beside", "out/AGENTS.md": "out",
		"repo/w/a/AGENTS.md": "", "repo/w/a/b/AGENTS.md": "b", "repo/w/c/AGENTS.md": "0123456789", "repo/w/d/AGENTS.md": "d",
	})
	chain := tr.load("project_doc_max_bytes=18")
	extend := func(path, want string, account ...string) {
		t.Helper()
		added, err := chain.Extend(path)
		require.NoError(t, err)
		assert.Equal(t, want, added.Text)
		assert.Equal(t, account, tr.account(added.Sources))
	}
	for _, path := range []string{"", "x.go", "../beside/x.go", tr.path("out/x.go"), "a/../../../../out"} {
		extend(path, "")
	}
	extend("a/b/new/x.go", "b", "repo/w/a/AGENTS.md nested empty 0/0", "repo/w/a/b/AGENTS.md nested included 1/0")
	extend(tr.path("repo/w/a/b/y.go"), "")
	tr.write("repo/w/a/AGENTS.md", "a")
	extend("a/b", "a", "repo/w/a/AGENTS.md nested included 1/0")
	extend("c", "012", "repo/w/c/AGENTS.md nested cut 3/7")
	extend("d/x.go", "", "repo/w/d/AGENTS.md nested left-out 0/1")
	assert.Equal(t, "root\n\nw\n\nb\n\na\n\n012", chain.Text)
	assert.Len(t, chain.Sources, 7)
}

func TestADistrustedProjectIsNotRead(t *testing.T) {
	tr := newRepo(t, "repo", map[string]string{"repo/AGENTS.md": "root", "repo/a/AGENTS.md": "a"})
	chain := tr.load(`projects."$ROOT/repo".trust_level="untrusted"`)
	_, err := chain.Extend("a/x.go")
	require.NoError(t, err)
	assert.Empty(t, chain.Text)
	assert.Equal(t, []string{"repo/AGENTS.md project refused 0/4", "repo/a/AGENTS.md nested refused 0/1"}, tr.account(chain.Sources))
}

func TestLinks(t *testing.T) {
	deny := []string{`default_permissions="p"`, `permissions.p={extends=":workspace", filesystem={"$ROOT/repo/**/*.env"="deny"}}`}
	for name, c := range map[string]struct {
		link, target string
		overrides    []string
		want         instructions.Status
	}{
		"inside":                 {"repo/AGENTS.md", "docs/x.env", nil, instructions.Included},
		"inside, absolute":       {"repo/AGENTS.md", "$ROOT/repo/docs/x.env", nil, instructions.Included},
		"inside, denied by glob": {"repo/AGENTS.md", "docs/x.env", deny, instructions.Refused},
		"outside":                {"repo/AGENTS.md", "../repo-2/x.md", nil, instructions.Refused},
		"outside, in two steps":  {"repo/AGENTS.md", "exit/x.md", nil, instructions.Refused},
		"outside, trusted":       {"repo/AGENTS.md", "exit/x.md", []string{trustRepo}, instructions.Included},
		"credentials, trusted":   {"repo/AGENTS.md", "../home/.ssh/key", []string{trustRepo}, instructions.Refused},
		"global":                 {"home/.codex/AGENTS.md", "$ROOT/repo-2/x.md", nil, instructions.Included},
		"global, credentials":    {"home/.codex/AGENTS.md", "../.ssh/key", nil, instructions.Refused},
		"dangling":               {"repo/AGENTS.md", "nowhere", nil, instructions.Unreadable},
		"loop":                   {"repo/AGENTS.md", "AGENTS.md", nil, instructions.Unreadable},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newRepo(t, "repo", map[string]string{"repo/docs/x.env": "text", "repo-2/x.md": "text", "home/.ssh/key": "text"})
			tr.link("repo/exit", "../repo-2")
			tr.link(c.link, c.target)
			chain := tr.load(c.overrides...)
			require.Len(t, chain.Sources, 1)
			assert.Equal(t, c.want, chain.Sources[0].Status, chain.Sources[0].Reason)
			assert.Equal(t, c.want == instructions.Included, chain.Text == "text")
		})
	}
}

func TestAHiddenCodexHomeStillInstructs(t *testing.T) {
	tr := newRepo(t, "repo", map[string]string{"home/.codex/AGENTS.md": "global"})
	denying := func(path string) string {
		return tr.load(`default_permissions="p"`, `permissions.p={extends=":workspace", filesystem={"`+path+`"="deny"}}`).Text
	}
	assert.Equal(t, "global", denying("~/.codex"))
	assert.Empty(t, denying("~/.codex/AGENTS.md"))
	tr.write("etc/codex/requirements.toml", `permissions.filesystem.deny_read = ["$ROOT/home/.codex"]`)
	assert.Empty(t, tr.load().Text)
}

func TestMemory(t *testing.T) {
	const on = "features.memories=true"
	tr := newRepo(t, "repo", map[string]string{"home/.codex/memories/memory_summary.md": "likes tabs\n", "repo/AGENTS.md": "root"})
	load := func(opts instructions.MemoryOptions, overrides ...string) instructions.Section {
		memory, err := instructions.LoadMemory(tr.policy(overrides...), opts)
		require.NoError(t, err)
		return memory
	}
	assert.Empty(t, load(instructions.MemoryOptions{}).Sources)
	assert.Empty(t, load(instructions.MemoryOptions{Off: true}, on).Sources)
	assert.Empty(t, load(instructions.MemoryOptions{}, on, "memories.use_memories=false").Sources)
	assert.Equal(t, "likes tabs", load(instructions.MemoryOptions{}, on, "project_doc_max_bytes=0").Text)
	assert.Equal(t, []string{"home/.codex/memories/memory_summary.md memory cut 5/5"}, tr.account(load(instructions.MemoryOptions{MaxBytes: 6}, on).Sources))
	assert.Equal(t, "root", tr.load(on).Text)

	tr.write("home/.codex/memories/memory_summary.md", strings.Repeat("x", 1<<20))
	assert.Len(t, load(instructions.MemoryOptions{}, on).Text, 16<<10)
}

func TestMisuseIsAnError(t *testing.T) {
	_, err := instructions.Load(nil)
	assert.Error(t, err)
	_, err = instructions.Init(nil)
	assert.Error(t, err)
	_, err = new(instructions.Chain).Extend("x")
	assert.Error(t, err)
	_, err = instructions.LoadMemory(newRepo(t, "repo", nil).policy(), instructions.MemoryOptions{MaxBytes: -1})
	assert.ErrorContains(t, err, "MaxBytes")
}

func TestProperties(t *testing.T) {
	files := []string{"home/.codex/AGENTS.md", "repo/AGENTS.override.md", "repo/a/AGENTS.md", "repo/a/b/AGENTS.md", "repo/a/b/c/AGENTS.md"}
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "bc", "é", "語", "😀", " ", "\n", "\r\n", "\u3000", "\x00", "\x80"}), 0, 12)
	tr := newRepo(t, "repo/a", nil)
	property.Check(t, func(t *rapid.T) {
		var texts []string
		for _, name := range files {
			content := strings.Join(pieces.Draw(t, name), "")
			tr.write(name, content)
			texts = append(texts, strings.TrimSpace(string([]rune(content))))
		}
		limit := rapid.IntRange(0, 80).Draw(t, "cap")
		chain := tr.load(fmt.Sprint("project_doc_max_bytes=", limit))
		_, err := chain.Extend("b/c/x.go")
		require.NoError(t, err)

		var whole, kept []string
		require.Len(t, chain.Sources, len(files))
		for i, s := range chain.Sources {
			require.EqualValues(t, len(texts[i]), int64(s.Kept)+s.Dropped)
			require.Equal(t, s.Dropped > 0, s.Lost())
			if texts[i] != "" {
				whole = append(whole, texts[i])
			}
			if s.Kept > 0 {
				kept = append(kept, texts[i][:s.Kept])
			}
		}
		require.Equal(t, strings.Join(kept, "\n\n"), chain.Text)
		require.LessOrEqual(t, len(chain.Text), limit)
		require.True(t, utf8.ValidString(chain.Text))

		// Not just any prefix: the longest.
		want := strings.Join(whole, "\n\n")
		want = strings.TrimSpace(strings.ToValidUTF8(want[:min(limit, len(want))], ""))
		require.Equal(t, want, chain.Text)
	})
}

func TestInit(t *testing.T) {
	tr := newRepo(t, "repo", map[string]string{"repo/go.mod": "module m\n", "repo/docs/": ""})
	draft, err := instructions.Init(tr.policy())
	require.NoError(t, err)
	assert.Equal(t, tr.path("repo/AGENTS.md"), draft.Path)
	assert.Regexp(t, "(?s)## Build and test.*`go test ./...`.*## Layout.*`docs/`.*## Always.*## Never", draft.Text)
	assert.Equal(t, draft.Text, tr.load().Text+"\n")

	tr.write("repo/AGENTS.md", "mine")
	_, err = instructions.Init(tr.policy())
	require.ErrorIs(t, err, os.ErrExist)
	assert.Equal(t, "mine", tr.load().Text)
}

func TestInitFollowsNoLinkOut(t *testing.T) {
	tr := newRepo(t, "repo", map[string]string{"out/Makefile": "test:\n", "repo/package.json": strings.Repeat("x", 2<<20)})
	tr.link("repo/Makefile", "../out/Makefile")
	tr.link("repo/AGENTS.md", "../out/new")
	_, err := instructions.Init(tr.policy())
	require.ErrorIs(t, err, os.ErrExist)
	assert.NoFileExists(t, tr.path("out/new"))

	draft, err := instructions.NewDraft(tr.policy())
	require.NoError(t, err)
	assert.NotContains(t, draft.Text, "`")
	assert.Regexp(t, "package.json.*too large.*Makefile.*not trusted", strings.Join(draft.Warnings, " "))
}

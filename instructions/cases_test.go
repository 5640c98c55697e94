package instructions_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/instructions"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

// tree is a scratch machine, as policytest lays it out, whose files hold exact bytes.
type tree struct {
	t    testing.TB
	root string
	opts policy.Options
}

func newTree(t testing.TB, dir string, files map[string]string) *tree {
	tr := &tree{t: t, opts: policytest.Unpack(t, "-- home/.codex/ --", policy.Options{})}
	tr.root = filepath.Dir(tr.opts.Dir)
	tr.opts.Dir = tr.path(dir)
	for name, text := range files {
		tr.write(name, text)
	}
	return tr
}

// newRepo is a tree with a repository at repo.
func newRepo(t testing.TB, dir string, files map[string]string) *tree {
	tr := newTree(t, dir, files)
	tr.write("repo/.git/HEAD", "ref: refs/heads/main\n")
	return tr
}

func (tr *tree) path(name string) string { return filepath.Join(tr.root, name) }

func (tr *tree) expand(s string) string {
	return strings.ReplaceAll(s, "$ROOT", filepath.ToSlash(tr.root))
}

func (tr *tree) write(name, text string) {
	require.NoError(tr.t, os.MkdirAll(filepath.Dir(tr.root+"/"+name), 0o755))
	if !strings.HasSuffix(name, "/") {
		require.NoError(tr.t, os.WriteFile(tr.path(name), []byte(tr.expand(text)), 0o644))
	}
}

func (tr *tree) link(name, target string) {
	require.NoError(tr.t, os.MkdirAll(filepath.Dir(tr.path(name)), 0o755))
	err := os.Symlink(filepath.FromSlash(tr.expand(target)), tr.path(name))
	if _, missing := os.Readlink(tr.path(name)); missing != nil && runtime.GOOS == "windows" {
		tr.t.Skip("this account cannot make links")
	}
	require.NoError(tr.t, err)
}

func (tr *tree) policy(overrides ...string) *policy.Policy {
	opts := tr.opts
	if _, err := os.Stat(opts.Dir); err != nil {
		require.NoError(tr.t, os.MkdirAll(opts.Dir, 0o755))
	}
	for _, override := range overrides {
		opts.Overrides = append(opts.Overrides, tr.expand(override))
	}
	p, err := policy.Load(opts)
	require.NoError(tr.t, err)
	return p
}

func (tr *tree) load(overrides ...string) *instructions.Chain {
	chain, err := instructions.Load(tr.policy(overrides...))
	require.NoError(tr.t, err)
	return chain
}

func TestCases(t *testing.T) {
	data, err := os.ReadFile("testdata/cases.json")
	require.NoError(t, err)
	var cases []struct {
		Name, Cwd    string
		Files, Links map[string]string
		Binary       map[string][]byte `json:"files_b64"`
		Args         []string
		Want         struct{ Text string }
	}
	require.NoError(t, json.Unmarshal(data, &cases))
	require.NotEmpty(t, cases)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			if _, ok := c.Files["repo/agents.md"]; ok && (runtime.GOOS == "darwin" || runtime.GOOS == "windows") {
				t.Skip("this file system ignores case")
			}
			tr := newTree(t, c.Cwd, c.Files)
			for name, data := range c.Binary {
				tr.write(name, string(data))
			}
			for name, target := range c.Links {
				tr.link(name, target)
			}
			for i := 0; i < len(c.Args); i += 2 {
				switch value := tr.expand(c.Args[i+1]); c.Args[i] {
				case "-c":
					tr.opts.Overrides = append(tr.opts.Overrides, value)
				case "-C":
					tr.opts.Dir = value
				case "-p":
					tr.opts.Profile = value
				default:
					t.Fatal("unknown flag", c.Args[i])
				}
			}
			assert.Equal(t, c.Want.Text, tr.load().Text)
		})
	}
}

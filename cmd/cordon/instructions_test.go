package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/instructions"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

// inProject unpacks an archive, and returns its workspace and a way to run cordon there.
func inProject(t *testing.T, archive string) (dir string, run func(args ...string) (status int, stdout, stderr string)) {
	dir = policytest.Unpack(t, archive+"\n-- home/.codex/ --", policy.Options{}).Dir
	t.Setenv("CODEX_HOME", filepath.Join(dir, "../home/.codex"))
	return dir, func(args ...string) (int, string, string) {
		var stdout, stderr strings.Builder
		root := newRootCommand()
		root.SetArgs(append(args, "-C", dir))
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		status := execute(root)
		return status, stdout.String(), stderr.String()
	}
}

func TestInstructionsCommand(t *testing.T) {
	_, run := inProject(t, `
-- home/.codex/AGENTS.md --
global
-- home/.codex/memories/memory_summary.md --
remembered
-- repo/AGENTS.md --
project
-- repo/db/AGENTS.md --
nested`)

	status, stdout, stderr := run("instructions")
	assert.Equal(t, []any{0, "global\n\nproject\n", ""}, []any{status, stdout, stderr})

	status, stdout, stderr = run("instructions", "--sources", "-c", "project_doc_max_bytes=10")
	assert.Zero(t, status)
	assert.Regexp(t, `\nglobal +included +6 +0 .*\nproject +cut +2 +5 .*\n10 of 10 bytes used\n$`, stdout)
	assert.Regexp(t, `^cordon: warning: .*AGENTS.md: cut: 5 of its 7 bytes do not fit project_doc_max_bytes \(10\)\n$`, stderr)

	_, stdout, _ = run("instructions", "--json", "--for", "db/x.sql")
	var chain instructions.Chain
	require.NoError(t, json.Unmarshal([]byte(stdout), &chain))
	assert.Equal(t, "global\n\nproject\n\nnested", chain.Text)
	assert.Len(t, chain.Sources, 3)

	_, stdout, stderr = run("instructions", "--memory")
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "features.memories")
	_, stdout, _ = run("instructions", "--memory", "-c", "features.memories=true")
	assert.Equal(t, "remembered\n", stdout)

	status, _, stderr = run("instructions", "-c", "project_doc_max_bytes=-1")
	assert.Equal(t, exitBadInput, status)
	assert.Contains(t, stderr, "project_doc_max_bytes")
}

func TestInitCommand(t *testing.T) {
	dir, run := inProject(t, `
-- home/.codex/config.toml --
project_doc_fallback_filenames = ["TEAM.md"]
-- repo/TEAM.md --
team
-- repo/package.json --
{
-- repo/Makefile --
test:`)
	path := filepath.Join(dir, "AGENTS.md")

	_, draft, stderr := run("init", "--print")
	assert.Contains(t, draft, "`make test`")
	assert.Contains(t, stderr, "package.json was not used")
	assert.NoFileExists(t, path)

	status, _, stderr := run("init")
	assert.Zero(t, status)
	assert.Contains(t, stderr, "TEAM.md: shadowed")
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, draft, string(written))

	status, _, stderr = run("init")
	assert.Equal(t, exitBadInput, status)
	assert.Contains(t, stderr, "--print")
}

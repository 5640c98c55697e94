package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/instructions"
)

func TestInstructionsCommand(t *testing.T) {
	enterFixture(t, `
-- home/.codex/AGENTS.md --
global
-- home/.codex/memories/memory_summary.md --
remembered
-- repo/AGENTS.md --
project
-- repo/db/AGENTS.md --
nested`)

	stdout, stderr, status := invoke("instructions")
	assert.Equal(t, []any{0, "global\n\nproject\n", ""}, []any{status, stdout, stderr})

	stdout, stderr, status = invoke("instructions", "--sources", "-c", "project_doc_max_bytes=10")
	assert.Zero(t, status)
	assert.Regexp(t, `\nglobal +included +6 +0 .*\nproject +cut +2 +5 .*\n10 of 10 bytes used\n$`, stdout)
	assert.Regexp(t, `^cordon: warning: .*AGENTS.md: cut: 5 of its 7 bytes do not fit project_doc_max_bytes \(10\)\n$`, stderr)

	stdout, _, _ = invoke("instructions", "--json", "--for", "db/x.sql")
	var chain instructions.Chain
	require.NoError(t, json.Unmarshal([]byte(stdout), &chain))
	assert.Equal(t, "global\n\nproject\n\nnested", chain.Text)
	assert.Len(t, chain.Sources, 3)

	stdout, stderr, _ = invoke("instructions", "--memory")
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "features.memories")
	stdout, _, _ = invoke("instructions", "--memory", "-c", "features.memories=true")
	assert.Equal(t, "remembered\n", stdout)

	_, stderr, status = invoke("instructions", "-c", "project_doc_max_bytes=-1")
	assert.Equal(t, exitBadInput, status)
	assert.Contains(t, stderr, "project_doc_max_bytes")
}

func TestJSONCannotDriveATerminal(t *testing.T) {
	const text = "é\u009b2J\x7f\u202e\U000e0041\\\u009b\n."
	enterFixture(t, "-- repo/AGENTS.md --\n"+text)
	stdout, _, _ := invoke("instructions", "--json")
	assert.Contains(t, stdout, `"é\u009b2J\u007f\u202e\udb40\udc41\\\u009b\n."`)
	var chain instructions.Chain
	require.NoError(t, json.Unmarshal([]byte(stdout), &chain))
	assert.Equal(t, text, chain.Text)
}

func TestInitCommand(t *testing.T) {
	root := enterFixture(t, `
-- home/.codex/config.toml --
project_doc_fallback_filenames = ["TEAM.md"]
-- repo/TEAM.md --
team
-- repo/package.json --
{
-- repo/Makefile --
test:`)
	path := filepath.Join(root, "repo", "AGENTS.md")

	draft, stderr, _ := invoke("init", "--print")
	assert.Contains(t, draft, "`make test`")
	assert.Contains(t, stderr, "package.json was not used")
	assert.NoFileExists(t, path)

	_, stderr, status := invoke("init")
	assert.Zero(t, status)
	assert.Contains(t, stderr, "TEAM.md: shadowed")
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, draft, string(written))

	_, stderr, status = invoke("init")
	assert.Equal(t, exitBadInput, status)
	assert.Contains(t, stderr, "--print")
}

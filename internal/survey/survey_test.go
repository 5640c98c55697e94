package survey_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/survey"
)

var root = filepath.FromSlash("/repo")

type files map[string]string

func (f files) ReadDir(path string) ([]fs.DirEntry, error) {
	tree := fstest.MapFS{}
	for name := range f {
		tree[name] = &fstest.MapFile{}
	}
	return tree.ReadDir(relative(path))
}

func (f files) ReadText(path string) (string, error) { return f[relative(path)], nil }

func relative(path string) string {
	rel, _ := filepath.Rel(root, path)
	return filepath.ToSlash(rel)
}

func take(t *testing.T, f files, dir string) *survey.Facts {
	facts, err := survey.Take(f, root, filepath.Join(root, dir))
	require.NoError(t, err)
	return facts
}

func commands(facts *survey.Facts) string {
	var list []string
	for _, line := range facts.Commands {
		list = append(list, strings.Split(line, "`")[1])
	}
	return strings.Join(list, "; ")
}

func TestCommands(t *testing.T) {
	const scripts = `{"scripts": {"test": "x", "test:watch": "x", "lint:css": "x", "deploy": "x", "//": ["a comment"]}}`
	const testProject = `<PackageReference Include="Microsoft.NET.Test.Sdk" />`
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{"README.md": "run make test"}, ""},
		{files{"go.mod": "", ".golangci.yml": "", "tools/go.mod": ""}, "go build ./...; go test ./...; go vet ./...; golangci-lint run"},
		{files{"package.json": scripts}, "npm install; npm run lint:css; npm run test"},
		{files{"package.json": scripts, "bun.lock": "", "bun.lockb": ""}, "bun install; bun run lint:css; bun run test"},
		{files{"package.json": `{"packageManager": "pnpm@9.1.0"}`, "yarn.lock": "", "package-lock.json": ""}, "pnpm install"},
		{files{"package.json": `{"packageManager": "rm -r@1", "scripts": {"test": "echo \"Error: no test specified\""}}`}, "npm install"},
		{files{"package.json": "{\"scripts\": {\"test:$(x)\": \"x\", \"test:`x`\": \"x\", \"test:a\\nb\": \"x\"}}"}, "npm install"},
		{files{"my web/package.json": "{}", "yarn.lock": "", "node_modules/package.json": "{}"}, `cd "my web" && yarn install`},
		{files{"pyproject.toml": "[project]\ndescription = 'pytest'\ndependencies = ['ruffle']"}, ""},
		{files{"pyproject.toml": "[tool.pytest.ini_options]", "mypy.ini": ""}, "pytest; mypy ."},
		{files{"pyproject.toml": "[dependency-groups]\ndev = ['PyTest>=8', {include-group = 'x'}]\n[tool.ruff]", "uv.lock": ""}, "uv sync; uv run pytest; uv run ruff check ."},
		{files{"pyproject.toml": "[tool.poetry.group.dev.dependencies]\npytest = '^8'"}, "poetry install; poetry run pytest"},
		{files{"pyproject.toml": "[tool.poetry]\nkeywords = ['pytest']\ndescription = 'black box'"}, "poetry install"},
		{files{"Cargo.toml": "[package]"}, "cargo build; cargo test"},
		{files{"Cargo.toml": "[workspace]", "clippy.toml": ""}, "cargo build --workspace; cargo test --workspace; cargo clippy --workspace"},
		{files{"Makefile": "all \\\r\n test:: x ; A=1 y\r\n\tlint: x\r\n# fmt:\r\ncheck := 1\r\nvet: A=1\r\ndefine T\r\nbuild:\r\nendef\r\n.PHONY: format\r\nclean:\r\ntest: # a=b"}, "make all; make test"},
		{files{"GNUmakefile": "lint:", "Makefile": "test:"}, "make lint"},
		{files{"My App.sln": "", "src/A/A.csproj": "", "test/T/T.csproj": testProject}, `dotnet build "My App.sln"; dotnet test "My App.sln"`},
		{files{"A.slnx": "", "A/A.fsproj": ""}, "dotnet build A.slnx"},
		{files{"A/A.csproj": "", "T/T.csproj": testProject}, "dotnet build A/A.csproj; dotnet build T/T.csproj; dotnet test T/T.csproj"},
	} {
		facts := take(t, c.files, ".")
		assert.Equal(t, c.want, commands(facts), c.files)
		assert.Empty(t, facts.Warnings)
	}
}

func TestAMemberOfAWorkspaceUsesItsLockfile(t *testing.T) {
	facts := take(t, files{"pnpm-lock.yaml": "", "packages/a/package.json": "{}"}, "packages/a")
	assert.Equal(t, "pnpm install", commands(facts))
	assert.Equal(t, []string{"Do not edit `pnpm-lock.yaml` by hand."}, facts.Never)
}

func TestAManifestThatCannotBeUsedIsNamed(t *testing.T) {
	for want, f := range map[string]files{
		"package.json was not used":       {"package.json": "{,}"},
		"Cargo.toml was not used: line 2": {"Cargo.toml": "\n[package"},
		"package-lock.json and yarn.lock": {"package.json": "{}", "yarn.lock": "", "package-lock.json": ""},
	} {
		facts := take(t, f, ".")
		assert.Empty(t, facts.Commands)
		require.Len(t, facts.Warnings, 1)
		assert.Contains(t, facts.Warnings[0], want)
	}
}

func TestLayoutIsShortAndPlain(t *testing.T) {
	f := files{"docs/x": "", "données/x": "", ".git/x": "", "target/x": "", "a`b/x": "", "a\n# Always/x": "", "-rf/x": ""}
	assert.Equal(t, []string{"`docs/`: documentation", "`données/`"}, take(t, f, ".").Layout)
	for i := range 100 {
		f[fmt.Sprint("dir", i, "/x")] = ""
	}
	layout := take(t, f, ".").Layout
	assert.Equal(t, []string{"and 78 more directories"}, layout[24:])
}

// A parser that compares each key with every other takes minutes over this.
func TestAManifestWithManyKeys(t *testing.T) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&text, "k%d=1\n", i)
	}
	assert.Equal(t, "pytest", commands(take(t, files{"pyproject.toml": text.String() + "[tool.pytest]"}, ".")))
}

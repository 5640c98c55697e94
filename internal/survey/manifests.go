package survey

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func goModule(f *folder) bool {
	if !f.has("go.mod") {
		return false
	}
	f.command("Build", "go build ./...")
	f.command("Test", "go test ./...")
	f.command("Lint", "go vet ./...")
	if f.has(".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json") {
		f.command("Lint", "golangci-lint run")
	}
	f.always("Format Go code with `gofmt`.")
	if f.has("go.sum") {
		f.neverEdit("go.sum")
	}
	return true
}

func cargoPackage(f *folder) bool {
	var manifest struct{ Workspace *struct{} }
	if !f.parse("Cargo.toml", asTOML(&manifest)) {
		return false
	}
	scope := ""
	if manifest.Workspace != nil {
		scope = " --workspace"
	}
	f.command("Build", "cargo build"+scope)
	f.command("Test", "cargo test"+scope)
	if f.has("clippy.toml", ".clippy.toml") {
		f.command("Lint", "cargo clippy"+scope)
	}
	f.always("Format Rust code with `cargo fmt`.")
	for _, lockfile := range f.nearest("Cargo.lock") {
		f.neverEdit(lockfile)
	}
	return true
}

func pythonProject(f *folder) bool {
	var manifest struct {
		Project struct {
			Dependencies []any
			Optional     map[string][]any `toml:"optional-dependencies"`
		}
		Groups map[string][]any `toml:"dependency-groups"`
		Tool   map[string]any
	}
	if !f.parse("pyproject.toml", asTOML(&manifest)) {
		return false
	}
	manager := ""
	for _, name := range []string{"uv", "poetry", "pdm"} {
		if len(f.nearest(name+".lock")) > 0 {
			manager = name
			f.neverEdit(name + ".lock")
			break
		}
		if manager == "" && manifest.Tool[name] != nil {
			manager = name
		}
	}
	run := ""
	if manager != "" {
		run = manager + " run "
		f.command("Install", manager+map[string]string{"uv": " sync", "poetry": " install", "pdm": " install"}[manager])
	}

	required := map[string]bool{}
	addRequirements(required, manifest.Project.Dependencies)
	for _, groups := range []map[string][]any{manifest.Project.Optional, manifest.Groups} {
		for _, group := range groups {
			addRequirements(required, group)
		}
	}
	addKeys(required, manifest.Tool["poetry"]) // its dependencies are keys, in nested tables
	for _, tool := range []struct{ name, purpose, arguments, config string }{
		{"pytest", "Test", "", "pytest.ini"},
		{"ruff", "Lint", " check .", "ruff.toml"},
		{"mypy", "Check", " .", "mypy.ini"},
		{"black", "Format", " .", ""},
	} {
		if required[tool.name] || manifest.Tool[tool.name] != nil || f.has(tool.config) {
			f.command(tool.purpose, run+tool.name+tool.arguments)
		}
	}
	return true
}

// addRequirements adds the name that starts each requirement, as in "pytest>=8".
func addRequirements(names map[string]bool, requirements []any) {
	for _, requirement := range requirements {
		if text, ok := requirement.(string); ok {
			names[strings.ToLower(text[:strings.IndexAny(text+" ", " <>=!~[;(@")])] = true
		}
	}
}

func addKeys(names map[string]bool, value any) {
	table, _ := value.(map[string]any)
	for key, inner := range table {
		names[strings.ToLower(key)] = true
		addKeys(names, inner)
	}
}

func asTOML(v any) func(string) error {
	return func(text string) error {
		err := toml.Unmarshal([]byte(text), v)
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return fmt.Errorf("line %d: %w", line, err)
		}
		return err
	}
}

// dotnetProjects prefers solutions to projects, which lie as deep as src/Name/Name.csproj.
func dotnetProjects(top *folder, children []*folder) {
	folders := append([]*folder{top}, children...)
	for _, child := range children {
		folders = append(folders, child.children()...)
	}
	var solutions, projects, tests []string
	for _, f := range folders {
		for _, name := range f.names {
			if !isPlain(name) {
				continue
			}
			switch file := quote(path.Join(f.rel, name)); path.Ext(name) {
			case ".sln", ".slnx":
				solutions = append(solutions, file)
			case ".csproj", ".fsproj", ".vbproj":
				projects = append(projects, file)
				f.parse(name, func(text string) error {
					if isDotnetTest(text) {
						tests = append(tests, file)
					}
					return nil
				})
			}
		}
	}
	if len(solutions) > 0 {
		if projects = solutions; len(solutions) == 1 && len(tests) > 0 {
			tests = solutions
		}
	}
	for _, file := range projects[:min(len(projects), maxDirs)] {
		top.command("Build", "dotnet build "+file)
	}
	for _, file := range tests[:min(len(tests), maxDirs)] {
		top.command("Test", "dotnet test "+file)
	}
}

func isDotnetTest(project string) bool {
	project = strings.ToLower(project)
	return slices.ContainsFunc([]string{"microsoft.net.test.sdk", "mstest.sdk", `"xunit`, "<istestproject>true"}, func(mark string) bool {
		return strings.Contains(project, mark)
	})
}

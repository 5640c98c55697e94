package survey

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/tomltree"
)

func pythonProject(f *folder) bool {
	manifest := f.parseTOML("pyproject.toml")
	if manifest == nil {
		return false
	}
	manager := ""
	for _, name := range []string{"uv", "poetry", "pdm"} {
		if len(f.nearest(name+".lock")) > 0 {
			manager = name
			f.neverEdit(name + ".lock")
			break
		}
		if manager == "" && manifest.Get("tool", name) != nil {
			manager = name
		}
	}
	run := ""
	if manager != "" {
		run = manager + " run "
		f.command("Install", manager+map[string]string{"uv": " sync", "poetry": " install", "pdm": " install"}[manager])
	}

	required := map[string]bool{}
	addRequirements(required, manifest.Get("project", "dependencies"))
	for _, group := range slices.Concat(manifest.Get("project", "optional-dependencies").Children(), manifest.Get("dependency-groups").Children()) {
		addRequirements(required, group)
	}
	addKeys(required, manifest.Get("tool", "poetry")) // its dependencies are keys, in nested tables
	for _, tool := range []struct{ name, purpose, arguments, config string }{
		{"pytest", "Test", "", "pytest.ini"},
		{"ruff", "Lint", " check .", "ruff.toml"},
		{"mypy", "Check", " .", "mypy.ini"},
		{"black", "Format", " .", ""},
	} {
		if required[tool.name] || manifest.Get("tool", tool.name) != nil || f.has(tool.config) {
			f.command(tool.purpose, run+tool.name+tool.arguments)
		}
	}
	return true
}

// addRequirements adds the name that starts each requirement, as in "pytest>=8".
func addRequirements(names map[string]bool, requirements *tomltree.Node) {
	for _, requirement := range requirements.Children() {
		if text, ok := requirement.Value.(string); ok {
			names[strings.ToLower(text[:strings.IndexAny(text+" ", " <>=!~[;(@")])] = true
		}
	}
}

func addKeys(names map[string]bool, table *tomltree.Node) {
	if !table.IsTable() {
		return
	}
	for _, n := range table.Children() {
		names[strings.ToLower(n.Name)] = true
		addKeys(names, n)
	}
}

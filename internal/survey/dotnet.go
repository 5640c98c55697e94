package survey

import (
	"path"
	"slices"
	"strings"
)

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

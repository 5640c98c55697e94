// Package survey finds out how a repository is built, tested and laid out, by reading its
// manifests. It runs nothing.
//
// What it reports ends up in an agent's prompt. So it repeats nothing from the repository but
// names, and those only when they are plain.
package survey

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/tomltree"
)

// maxDirs bounds the subdirectories that are listed, and searched, in any one directory.
const maxDirs = 24

// Files is the repository. Paths are absolute.
type Files interface {
	ReadDir(path string) ([]fs.DirEntry, error)
	ReadText(path string) (string, error)
}

// Facts are lines of Markdown, but for Warnings.
type Facts struct {
	Commands, Layout, Always, Never []string
	Warnings                        []string
}

// Take surveys dir. For a kind of project that dir is not, it looks one level down, where a
// repository keeps its front end, say. It looks for lockfiles as far up as root.
func Take(files Files, root, dir string) (*Facts, error) {
	s := &survey{files: files, root: root, base: dir}
	top, err := s.open(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	children := top.children()
	for _, kind := range []func(*folder) bool{goModule, nodePackage, pythonProject, cargoPackage} {
		if !kind(top) {
			for _, child := range children {
				kind(child)
			}
		}
	}
	dotnetProjects(top, children)
	makefile(top)

	for _, child := range children {
		s.Layout = append(s.Layout, describe(child.rel))
	}
	if more := len(top.dirs) - maxDirs; more > 0 {
		s.Layout = append(s.Layout, fmt.Sprintf("and %d more directories", more))
	}
	if s.tested {
		s.Always = slices.Insert(s.Always, 0, "Run the tests before finishing a change.")
	}
	return &s.Facts, nil
}

type survey struct {
	Facts
	files      Files
	root, base string
	tested     bool
}

// folder is a directory under survey.
type folder struct {
	*survey
	path, rel   string // rel starts at the surveyed directory, and has slashes
	names, dirs []string
}

func (s *survey) open(path string) (*folder, error) {
	entries, err := s.files.ReadDir(path)
	rel, _ := filepath.Rel(s.base, path)
	f := &folder{survey: s, path: path, rel: filepath.ToSlash(rel)}
	for _, e := range entries {
		switch name := e.Name(); {
		case !e.IsDir():
			f.names = append(f.names, name)
		case isPlain(name) && name[0] != '.' && !slices.Contains(generated, name):
			f.dirs = append(f.dirs, name)
		}
	}
	return f, err
}

var generated = []string{"node_modules", "vendor", "target", "dist", "obj", "venv", "__pycache__", "testdata"}

func (f *folder) children() (children []*folder) {
	for _, name := range f.dirs[:min(len(f.dirs), maxDirs)] {
		if child, err := f.open(filepath.Join(f.path, name)); err == nil {
			children = append(children, child)
		}
	}
	return children
}

// present returns those of the names that are files in the folder.
func (f *folder) present(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(f.names, name) })
}

func (f *folder) has(names ...string) bool { return len(f.present(names...)) > 0 }

// nearest is present for the closest folder, from this one up to the root, that has any of the names.
func (f *folder) nearest(names ...string) []string {
	found := f.present(names...)
	if len(found) > 0 || f.path == f.root || !pathtree.Within(f.path, f.root) {
		return found
	}
	parent, _ := f.open(filepath.Dir(f.path))
	return parent.nearest(names...)
}

// parse reads a manifest, and reports whether it is there and could be used.
func (f *folder) parse(name string, parse func(text string) error) bool {
	if !f.has(name) {
		return false
	}
	text, err := f.files.ReadText(filepath.Join(f.path, name))
	if err == nil {
		err = parse(text)
	}
	if err != nil {
		f.warn(name, err.Error())
	}
	return err == nil
}

// parseTOML is parse for TOML. It returns nil for a manifest that cannot be used.
func (f *folder) parseTOML(name string) (manifest *tomltree.Node) {
	f.parse(name, func(text string) (err error) {
		manifest, err = tomltree.Parse([]byte(text), nil)
		return err
	})
	return manifest
}

func (f *folder) warn(name, problem string) {
	f.Warnings = append(f.Warnings, fmt.Sprintf("%s was not used: %s", filepath.Join(f.path, name), problem))
}

// command records a command that runs in the folder.
func (f *folder) command(purpose, command string) {
	if f.rel != "." {
		command = "cd " + quote(f.rel) + " && " + command
	}
	f.tested = f.tested || purpose == "Test"
	f.Commands = append(f.Commands, fmt.Sprintf("%s: `%s`", purpose, command))
}

func (s *survey) always(rule string) { s.Always = appendNew(s.Always, rule) }

func (s *survey) neverEdit(lockfile string) {
	s.Never = appendNew(s.Never, fmt.Sprintf("Do not edit `%s` by hand.", lockfile))
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// isPlain reports whether a name means nothing to Markdown within a code span, to a terminal, or
// to a shell within double quotes.
func isPlain(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune(" ._-+:@", r)
	})
}

func quote(plain string) string {
	if strings.Contains(plain, " ") {
		return `"` + plain + `"`
	}
	return plain
}

// purposeOf returns what a script or a target of a customary name is for, or "". Others are left
// out: they may deploy or delete.
func purposeOf(name string) string {
	switch name {
	case "build", "all":
		return "Build"
	case "test", "tests":
		return "Test"
	case "lint", "vet":
		return "Lint"
	case "check", "typecheck", "type-check":
		return "Check"
	case "fmt", "format":
		return "Format"
	}
	return ""
}

func describe(dir string) string {
	var role string
	switch dir {
	case "src", "lib":
		role = ": source code"
	case "test", "tests", "spec":
		role = ": tests"
	case "doc", "docs":
		role = ": documentation"
	case "cmd":
		role = ": programs"
	}
	return "`" + dir + "/`" + role
}

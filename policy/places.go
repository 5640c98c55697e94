package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cordon/cordon/internal/gitdir"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// Locations are the directories that a Policy was built around, with links
// resolved. They need not exist.
type Locations struct {
	ProjectRoot string `json:"project_root"` // the nearest directory with a root marker, else the workspace
	// InstructionsRoot is where the AGENTS.md chain starts. Unlike ProjectRoot,
	// it may be marked by a .git directory that has no HEAD.
	InstructionsRoot string `json:"instructions_root"`

	Repository string `json:"repository"` // the Git worktree around the workspace, or ""
	Home       string `json:"home"`
	CodexHome  string `json:"codex_home"`
	SystemDir  string `json:"system_dir"`
	State      string `json:"state"`    // cordon's own files: "cordon" in the user's cache directory
	TempDir    string `json:"temp_dir"` // $TMPDIR, or "" if that is unset
}

// Locations returns the directories that the policy was built around.
func (p *Policy) Locations() Locations { return p.loc }

// places are the directories that Options and the environment fix. No file
// has a say in them.
type places struct {
	dir       string // the workspace, resolved
	loc       Locations
	workspace []rule   // dir, then Options.AddDirs
	temps     []string // /tmp and $TMPDIR, resolved

	mainRoot        string // the repository's root, or that of the one it is a linked worktree of
	looseRepository string // see findRoot
	ceiling         string // Options.TestRoot

	// These are as given, so that the links on the way can be protected too.
	codexHome, systemDir, stateDir, slashTmp, tempDir string
}

func findPlaces(opts Options) (places, error) {
	env := environ(opts.Env)
	if opts.Env == nil {
		env = os.Environ()
	}
	var p places
	files := realpath.Cache{}
	resolve := func(path string) string {
		target, _ := files.Resolve(path)
		return target.Path
	}

	home := env.home()
	if home == "" {
		return p, builtIn("HOME").errorf("must be an absolute path, so that the credential stores in it can be hidden")
	}
	p.loc.Home = resolve(home)

	cwd := ""
	if !filepath.IsAbs(p.expand(opts.Dir)) {
		var err error
		if cwd, err = os.Getwd(); err != nil {
			return p, flag("--cd").errorf("%w", err)
		}
	}
	dir := rule{spelling: p.abs(cwd, opts.Dir), access: Write, kind: implied, origin: builtIn("the workspace")}
	dir.Target, _ = files.Resolve(dir.spelling)
	if !dir.IsDir {
		return p, flag("--cd").errorf("%q is not a directory", opts.Dir)
	}
	p.dir, p.workspace = dir.Path, []rule{dir}
	for _, path := range opts.AddDirs {
		if path == "" {
			return p, flag("--add-dir").errorf(`"" is not a path`)
		}
		p.workspace = append(p.workspace, newRule(p.abs(p.dir, path), Write, named, flag("--add-dir")))
	}

	p.codexHome = filepath.Join(p.loc.Home, ".codex")
	if given := env.get("CODEX_HOME"); given != "" {
		// A relative one would make some project's content the user's configuration.
		p.codexHome = p.expand(given)
		if info, err := os.Stat(p.codexHome); !filepath.IsAbs(p.codexHome) || err != nil || !info.IsDir() {
			return p, builtIn("CODEX_HOME").errorf("%q is not the absolute path of a directory", given)
		}
	}
	var err error
	if p.systemDir, err = filepath.Abs(cmp.Or(opts.SystemDir, env.systemDir())); err != nil {
		return p, err
	}
	p.stateDir = filepath.Join(env.cacheDir(p.loc.Home), "cordon")
	p.loc.CodexHome, p.loc.SystemDir, p.loc.State = resolve(p.codexHome), resolve(p.systemDir), resolve(p.stateDir)
	if opts.TestRoot != "" {
		p.ceiling = resolve(p.abs(p.dir, opts.TestRoot))
	}
	if p.ceiling != "" || runtime.GOOS != "windows" {
		p.slashTmp = filepath.Join(cmp.Or(p.ceiling, "/"), "tmp")
		p.temps = append(p.temps, resolve(p.slashTmp))
	}
	if p.tempDir = env.tempDir(); p.tempDir != "" {
		p.loc.TempDir = resolve(p.tempDir)
		p.temps = append(p.temps, p.loc.TempDir)
	}
	p.loc.Repository, p.looseRepository = p.findRoot([]string{".git"})
	p.mainRoot = p.loc.Repository
	if dotGit := filepath.Join(p.mainRoot, ".git"); p.mainRoot != "" && !gitdir.Is(dotGit) {
		if _, common, ok := gitdir.Worktree(dotGit); ok && isDotGit(common) {
			p.mainRoot = filepath.Dir(common)
		}
	}
	return p, nil
}

func (p *places) isTemp(dir string) bool { return slices.Contains(p.temps, dir) }

// expand replaces a leading ~ that stands alone.
func (p *places) expand(path string) string { return realpath.ExpandHome(p.loc.Home, path) }

func (p *places) abs(base, path string) string { return realpath.Join(base, p.expand(path)) }

// split is for globs, where the home directory's name must not be read as a
// pattern: it returns path and the directory that it is relative to.
func (p *places) split(base, path string) (dir, rel string) {
	if p.expand(path) != path {
		return p.loc.Home, "." + path[1:]
	}
	return base, path
}

// findRoot returns the nearest directory at or above the workspace that holds
// a marker, or "". Only for loose does a .git directory count without a HEAD.
func (p *places) findRoot(markers []string) (strict, loose string) {
	for dir := range pathtree.Lineage(p.dir) {
		for _, marker := range markers {
			path := filepath.Join(dir, marker)
			info, err := os.Stat(path)
			if err != nil {
				continue
			}
			loose = cmp.Or(loose, dir)
			if marker != ".git" || !info.IsDir() || gitdir.Is(path) {
				return dir, loose
			}
		}
		if dir == p.ceiling {
			break
		}
	}
	return "", loose
}

// projectDirs returns the directories from the project root down to the workspace.
func (p *places) projectDirs() (dirs []string) {
	for dir := range pathtree.Lineage(p.dir) {
		if pathtree.Within(dir, p.loc.ProjectRoot) {
			dirs = append(dirs, dir)
		}
	}
	slices.Reverse(dirs)
	return dirs
}

package policy

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/gitdir"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// openRepositories gives each .git that is named as writable what a commit
// needs, and no way to choose a program for git to run.
func (l *layout) openRepositories(rules []rule) {
	for _, r := range rules {
		if !l.named[r.Path] || r.access != Write || !isDotGit(r.spelling) || l.at(r.Path).Access != Write {
			continue
		}
		if l.isDir(r.Path) {
			l.lockGitDir(r.Path)
			continue
		}
		// Naming a pointer file means the directories behind it, not the file.
		l.put(Entry{Path: r.Path, Access: Read, Protected: true, Origin: builtIn("git pointer file")})
		for _, dir := range l.behindPointer(r.Path) {
			if _, ruled := l.entries[dir]; !ruled && !l.isDenied(dir) {
				l.openGitDir(dir, r.origin)
			}
		}
	}
}

// behindPointer returns the git directories that a .git file has a right to.
// The file may have come with a download, so its word alone opens nothing.
func (l *layout) behindPointer(dotGit string) []string {
	if private, common, ok := gitdir.Worktree(dotGit); ok {
		return []string{common, private}
	}
	pointer := gitdir.Pointer(dotGit)
	if pointer == "" {
		return nil
	}
	dir, _ := l.files.Resolve(pointer)
	const sep = string(filepath.Separator)
	superproject, _, isSubmodule := strings.Cut(dir.Path, sep+".git"+sep+"modules"+sep)
	if gitdir.Is(dir.Path) && (isSubmodule && pathtree.Within(dotGit, superproject) || pathtree.Within(dir.Path, filepath.Dir(dotGit))) {
		return []string{dir.Path}
	}
	return nil
}

func (l *layout) openGitDir(dir string, origin Origin) {
	l.named[dir] = true
	l.put(Entry{Path: dir, Access: Write, Origin: origin})
	l.lockGitDir(dir)
}

func lockedInGit() Origin { return builtIn("git's hooks, configuration and pointers") }

// lockGitDir protects, in a writable git directory, whatever makes git run a
// program or look elsewhere.
func (l *layout) lockGitDir(dir string) {
	grant := l.at(dir)
	if l.locked[dir] || grant.Access != Write || l.base != nil {
		return
	}
	l.locked[dir] = true
	origin := lockedInGit()
	for _, name := range []string{"config", "config.worktree", "commondir", "gitdir"} {
		l.protect(realpath.Child(dir, name), false, origin)
	}
	if l.isDir(realpath.Child(dir, "objects")) {
		l.protect(filepath.Join(dir, "objects", "info", "alternates"), false, origin)
	}
	if hooks := l.protect(realpath.Child(dir, "hooks"), true, origin); !l.isNamed(hooks.Path) {
		l.protectEachLink(hooks.Path)
	}
	// A new git directory in these would come with hooks of its own, so only
	// the ones that exist stay writable.
	for _, name := range []string{"modules", "worktrees"} {
		if nest := l.protect(realpath.Child(dir, name), true, origin); nest.IsDir && len(nest.Links) == 0 {
			l.openGitDirsIn(nest.Path, grant.Origin)
		}
	}
}

func (l *layout) openGitDirsIn(dir string, origin Origin) {
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		path := realpath.Child(dir, f.Name())
		switch e := l.at(path); {
		case !f.IsDir() || isProtectedName(f.Name()):
		case e.Access != Write && e.Origin != lockedInGit(): // closed for some other reason
		case gitdir.Is(path):
			l.openGitDir(path, origin)
		default: // a submodule's name can hold slashes
			l.openGitDirsIn(path, origin)
		}
	}
}

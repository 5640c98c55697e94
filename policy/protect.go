package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/gitdir"
	"github.com/cordon/cordon/internal/realpath"
)

// protectedNames hold what programs outside the sandbox run or obey.
var protectedNames = [...]string{".git", ".agents", ".codex", ".aws"}

func isProtectedName(name string) bool {
	return name != "" && name[0] == '.' && slices.ContainsFunc(protectedNames[:], func(p string) bool { return sameName(name, p) })
}

func sameName(a, b string) bool { return a == b || realpath.FoldsCase && strings.EqualFold(a, b) }

func isDotGit(path string) bool { return sameName(filepath.Base(path), ".git") }

// protectRoots protects everything whose place is known without a walk.
func (l *layout) protectRoots(rules []rule) {
	c := l.policy.config
	if !slices.ContainsFunc(rules, func(r rule) bool { return r.access == Write }) {
		return
	}
	l.protectSettings(c.codexHome, builtIn("the Codex home"))
	l.protectSettings(c.systemDir, builtIn("the system's configuration"))
	l.protect(c.stateDir, true, builtIn("cordon's state"))

	for _, r := range slices.Concat(l.writableRoots(rules), l.policy.formerRoots) {
		l.protectRoot(r)
	}
	for _, dir := range c.projectDirs() {
		l.protectName(realpath.Child(dir, ".codex"))
	}
	if c.loc.Repository != "" {
		l.protectName(realpath.Child(c.loc.Repository, ".git"))
	}
}

// writableRoots includes the workspace even if a wider rule is what makes it writable.
func (l *layout) writableRoots(rules []rule) []rule {
	return slices.DeleteFunc(slices.Concat(rules, l.policy.workspace), func(r rule) bool {
		return r.access != Write || l.at(r.Path).Access != Write
	})
}

func (l *layout) protectRoot(r rule) {
	if now, _ := l.files.Resolve(r.Path); !now.IsDir || len(now.Links) > 0 {
		return
	}
	if r.kind != temporary && !isDotGit(r.Path) {
		l.roots[r.Path] = true
	}
	for _, name := range protectedNames {
		if path := realpath.Child(r.Path, name); r.kind != temporary || l.present(path) {
			l.protectName(path)
		}
	}
}

// protectName protects a path that ends in a protected name, and what it leads to.
func (l *layout) protectName(path string) {
	if l.protectFound(path); isDotGit(path) {
		l.protect(path, false, protectedName(path)) // git would obey a pointer file here
	}
}

// protectFound is protectName for a place where git does not look by itself.
// Should a repository there go, commands may make one as they can anywhere.
func (l *layout) protectFound(path string) {
	if l.followed[path] {
		return
	}
	if l.followed[path] = true; isDotGit(path) {
		l.protectRepository(path)
	} else {
		l.protectSettings(path, protectedName(path))
	}
}

func protectedName(path string) Origin { return builtIn("protected name " + filepath.Base(path)) }

// protect lowers what path leads to from Write to Read, unless it is named.
func (l *layout) protect(path string, dirOnly bool, origin Origin) realpath.Target {
	target, _ := l.files.Resolve(path)
	l.pin(target.Links, origin)
	if l.at(target.Path).Access == Write && !l.isNamed(target.Path) {
		l.put(Entry{Path: target.Path, Access: Read, Protected: true, DirOnly: dirOnly, Origin: origin})
	} else if e, ok := l.entries[target.Path]; ok && e.DirOnly && !dirOnly {
		e.DirOnly = false
		l.put(e)
	}
	return target
}

// protectSettings protects a directory of settings, and the files that it
// holds by link, as one kept in a dotfiles repository does.
func (l *layout) protectSettings(path string, origin Origin) {
	if dir := l.protect(path, true, origin); dir.IsDir && !l.isNamed(dir.Path) {
		l.protectLinksIn(dir.Path)
	}
}

func (l *layout) protectLinksIn(dir string) {
	if l.base != nil {
		return // Check lists no directories
	}
	for _, sub := range l.protectEachLink(dir) {
		if sameName(sub, "hooks") || sameName(sub, "rules") {
			l.protectEachLink(realpath.Child(dir, sub))
		}
	}
}

// protectEachLink returns the names in dir.
func (l *layout) protectEachLink(dir string) (names []string) {
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		names = append(names, f.Name())
		if path := realpath.Child(dir, f.Name()); realpath.MayBeLink(f.Type()) {
			l.protect(path, false, builtIn("linked from "+path))
		}
	}
	return names
}

func (l *layout) protectRepository(dotGit string) {
	dir := l.protect(dotGit, true, protectedName(dotGit))
	if !dir.Exists {
		return
	}
	if !dir.IsDir {
		if pointer := gitdir.Pointer(dotGit); pointer != "" {
			dir = l.protect(pointer, false, builtIn("git directory of "+dotGit))
		}
	}
	if dir.IsDir {
		l.guardGitDir(dir.Path)
		l.checkouts = append(l.checkouts, checkout{filepath.Dir(dotGit), dir.Path})
		if common := gitdir.Common(dir.Path); common != "" {
			l.guardGitDir(l.protect(common, false, builtIn("common git directory of "+dotGit)).Path)
		}
	}
	// git looks into each submodule unasked, so a repository planted in one
	// that is not checked out would be obeyed too.
	for _, sub := range gitdir.Submodules(filepath.Dir(dotGit)) {
		if sub, _ := l.files.Resolve(sub); sub.IsDir {
			l.protectName(realpath.Child(sub.Path, ".git"))
		}
	}
}

type checkout struct{ tree, gitDir string }

// protectGitlinks finds the submodules that .gitmodules, which commands can
// change, does not list. An index can be large, so only a scan reads it.
func (l *layout) protectGitlinks() {
	for len(l.checkouts) > 0 {
		c := l.checkouts[0]
		l.checkouts = l.checkouts[1:]
		for _, sub := range gitdir.Gitlinks(c.gitDir) {
			dir, _ := l.files.Resolve(filepath.Join(c.tree, sub))
			l.pin(dir.Links, protectedName(".git"))
			l.protectName(realpath.Child(dir.Path, ".git"))
		}
	}
}

func (l *layout) guardGitDir(dir string) {
	if l.isNamed(dir) {
		l.lockGitDir(dir)
	} else {
		l.protectLinksIn(dir)
	}
}

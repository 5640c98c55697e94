// Package gitdir reads how a Git repository is laid out, without running git.
// Everything it reads may be hostile.
package gitdir

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/textfile"
)

const maxFileSize = 1 << 20 // git's own limit on a .git file

// Pointer returns where a .git file leads, unresolved, or "" if it is no pointer.
func Pointer(dotGit string) string { return follow(dotGit, "gitdir:") }

// Common returns where a git directory's commondir leads, unresolved, or "".
func Common(dir string) string { return follow(filepath.Join(dir, "commondir"), "") }

// Is reports whether dir looks like a git directory.
func Is(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "HEAD"))
	return err == nil
}

// Worktree returns the private and the common git directory of the linked
// worktree that dotGit belongs to. Anyone can write a pointer, so it counts
// only if the repository has registered it and points back.
func Worktree(dotGit string) (private, common string, ok bool) {
	private = resolve(Pointer(dotGit))
	if private == "" || filepath.Base(filepath.Dir(private)) != "worktrees" {
		return "", "", false
	}
	common = filepath.Dir(filepath.Dir(private))
	back := resolve(follow(filepath.Join(private, "gitdir"), ""))
	// Comparing directories keeps a link to another worktree's pointer from counting.
	return private, common, back != "" && filepath.Dir(back) == resolve(filepath.Dir(dotGit)) && resolve(Common(private)) == common && Is(common)
}

// Submodules returns the directories that worktree's .gitmodules lists.
func Submodules(worktree string) []string {
	text, _ := textfile.Read(filepath.Join(worktree, ".gitmodules"), maxFileSize)
	var dirs []string
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		if value = configValue(value); strings.EqualFold(strings.TrimSpace(key), "path") && filepath.IsLocal(value) {
			dirs = append(dirs, filepath.Join(worktree, value))
		}
	}
	return dirs
}

// configValue takes the quotes or the comment off a value in git's config format.
func configValue(s string) string {
	if quoted, ok := strings.CutPrefix(strings.TrimSpace(s), `"`); ok {
		s, _, _ = strings.Cut(quoted, `"`)
		return s
	}
	if i := strings.IndexAny(s, "#;"); i >= 0 {
		s = s[:i]
	}
	return strings.TrimSpace(s)
}

func follow(file, prefix string) string {
	text, _ := textfile.Read(file, maxFileSize)
	path, ok := strings.CutPrefix(string(text), prefix)
	path, _, _ = strings.Cut(path, "\x00") // where git stops reading
	if prefix != "" {
		path = strings.TrimPrefix(path, " ")
	}
	if path = strings.TrimRight(path, "\r\n"); !ok || path == "" || len(path) > maxPath {
		return ""
	}
	return realpath.Join(filepath.Dir(file), path)
}

const maxPath = 4096

func resolve(path string) string {
	if path == "" {
		return ""
	}
	t, err := realpath.Resolve(path)
	if err != nil || !t.Exists {
		return ""
	}
	return t.Path
}

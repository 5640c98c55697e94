package policy

import (
	"math"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// A glob denies the files and directories beneath base that match.
type glob struct {
	base     string // links resolved, and never itself a pattern
	pattern  string // relative to base, with forward slashes
	name     string // X, if the pattern is **/X and X is one name
	suffix   string // what each match ends in, which rules most names out cheaply
	maxDepth int    // the deepest level that can match; base's children are level 1
	origin   Origin
}

func isGlob(path string) bool {
	return strings.ContainsAny(path[len(filepath.VolumeName(path)):], "*?[")
}

// newGlob takes a pattern relative to dir, or an absolute one. maxDepth may be 0 for none.
func newGlob(dir, pattern string, maxDepth int, origin Origin) (glob, error) {
	literal, rest := doublestar.SplitPattern(strings.TrimSuffix(filepath.ToSlash(pattern), "/"))
	if !doublestar.ValidatePattern(rest) {
		return glob{}, origin.errorf("%q is not a valid glob", pattern)
	}
	base, _ := realpath.Resolve(realpath.Join(dir, filepath.FromSlash(literal)))
	g := glob{base: base.Path, pattern: foldCase(rest), maxDepth: math.MaxInt, origin: origin}
	if !strings.Contains(rest, "**") {
		g.maxDepth = strings.Count(rest, "/") + 1
	} else if maxDepth > 0 {
		g.maxDepth = maxDepth
	}
	g.suffix = g.pattern[strings.LastIndexAny(g.pattern, `*?]}/\`)+1:]
	if name, ok := strings.CutPrefix(g.pattern, "**/"); ok && !strings.Contains(name, "/") {
		g.name = name
	}
	return g, nil
}

func foldCase(s string) string {
	if realpath.FoldsCase {
		return strings.ToLower(s)
	}
	return s
}

// matches reports whether the glob covers name in dir, which is within its reach.
func (g *glob) matches(dir, name string) bool {
	if !strings.HasSuffix(foldCase(name), g.suffix) {
		return false
	}
	if g.name != "" {
		return doublestar.MatchUnvalidated(g.name, foldCase(name))
	}
	rel := strings.TrimLeft(filepath.ToSlash(realpath.Child(dir, name)[len(g.base):]), "/")
	return doublestar.MatchUnvalidated(g.pattern, foldCase(rel))
}

// reaches reports whether anything directly in dir could match.
func (g *glob) reaches(dir string) bool {
	return pathtree.Within(dir, g.base) && levelsBelow(g.base, dir) < g.maxDepth
}

// levelsBelow counts the names from dir down to path, which lies within it.
func levelsBelow(dir, path string) int {
	const sep = string(filepath.Separator)
	if rel := strings.TrimPrefix(path[len(dir):], sep); rel != "" {
		return strings.Count(rel, sep) + 1
	}
	return 0
}

func firstMatch(globs []*glob, dir, name string) *glob {
	for _, g := range globs {
		if g.matches(dir, name) {
			return g
		}
	}
	return nil
}

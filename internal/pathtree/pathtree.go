// Package pathtree answers which of a set of paths is the deepest one at or
// above another. Every path must be absolute and clean; no file is touched.
package pathtree

import (
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// Tree attaches a value to each path, and so to everything beneath it.
type Tree[T any] map[string]T

// Deepest returns the value of the deepest path at or above path.
func (t Tree[T]) Deepest(path string) (value T, ok bool) {
	for dir := range Lineage(path) {
		if value, ok = t[dir]; ok {
			break
		}
	}
	return value, ok
}

// Lineage yields path and then each directory above it, the root last.
func Lineage(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		root := len(filepath.VolumeName(path)) + 1
		for rest := path; yield(rest) && len(rest) > root; {
			rest = rest[:max(root, strings.LastIndexByte(rest, os.PathSeparator))]
		}
	}
}

// Within reports whether path is dir or lies beneath it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == os.PathSeparator || dir[len(dir)-1] == os.PathSeparator)
}

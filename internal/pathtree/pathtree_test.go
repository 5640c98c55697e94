package pathtree_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cordon/cordon/internal/pathtree"
)

func abs(path string) string { return filepath.VolumeName(os.TempDir()) + filepath.FromSlash(path) }

func TestDeepest(t *testing.T) {
	tree := pathtree.Tree[int]{abs("/a"): 1, abs("/a/b"): 2}
	for path, want := range map[string]int{"/": 0, "/ab": 0, "/a": 1, "/a/bc": 1, "/a/b/c": 2} {
		got, ok := tree.Deepest(abs(path))
		assert.Equal(t, want, got, path)
		assert.Equal(t, want != 0, ok, path)
	}
}

func TestWithinIsLineage(t *testing.T) {
	paths := []string{abs("/a/b"), abs("/a"), abs("/"), abs("/ab"), abs("/a/bc")}
	assert.Equal(t, paths[:3], slices.Collect(pathtree.Lineage(paths[0])))
	for _, path := range paths {
		for _, dir := range append(paths, "") {
			assert.Equal(t, slices.Contains(slices.Collect(pathtree.Lineage(path)), dir), pathtree.Within(path, dir), "%s in %s", path, dir)
		}
	}
}

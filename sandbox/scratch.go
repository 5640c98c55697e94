package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// mayKeepState reports whether cordon's own directory can be used: never in
// the workspace, and never by making a home for a user who has none.
func mayKeepState(p *policy.Policy) bool {
	at := p.Locations()
	_, err := os.Stat(filepath.Dir(filepath.Dir(at.State)))
	return err == nil && filepath.IsAbs(at.State) && !pathtree.Within(at.State, p.Dir())
}

// findScratch has claim find a private directory on the host, outside the
// workspace, under the first parent that will do.
func findScratch(p *policy.Policy, claim func(parent, prefix string) (string, error)) (string, error) {
	parents := []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"}
	if state := p.Locations().State; mayKeepState(p) && os.MkdirAll(state, 0o700) == nil {
		parents = append([]string{state}, parents...) // no other sandbox can write there
	}
	for _, parent := range parents {
		if parent, err := filepath.EvalSymlinks(parent); err == nil && (!pathtree.Within(parent, p.Dir()) || p.Dir() == "/") {
			if dir, err := claim(parent, "cordon-"); err == nil {
				return dir, nil
			}
		}
	}
	return "", &SetupError{Err: errors.New("no temporary directory can be written"), Remedy: "point TMPDIR at one outside the workspace"}
}

// cacheDirs returns where redirected caches and cache layers go. A read-only
// sandbox keeps nothing.
func cacheDirs(p *policy.Policy, scratch string) (private, layers string) {
	dir := caches.Dir(p)
	private, layers = filepath.Join(dir, "own"), filepath.Join(dir, "layers")
	// A link would lead out of cordon's own directory, perhaps to where commands can change what is granted.
	if p.Mode() == policy.ReadOnly || !mayKeepState(p) || slices.ContainsFunc([]string{filepath.Dir(dir), dir, private}, isLink) ||
		os.MkdirAll(private, 0o700) != nil {
		return scratch, ""
	}
	return private, layers
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

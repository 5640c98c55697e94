package sandbox

import (
	"errors"
	"os"
	"path/filepath"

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
	if private = filepath.Join(dir, "own"); p.Mode() != policy.ReadOnly && mayKeepState(p) && os.MkdirAll(private, 0o700) == nil {
		return private, filepath.Join(dir, "layers")
	}
	return scratch, ""
}

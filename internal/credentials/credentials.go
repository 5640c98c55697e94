// Package credentials lists the places where a user's keys and tokens are kept.
package credentials

import (
	"path/filepath"
	"sync"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// Stores returns the paths that a policy denies unless a rule names them.
func Stores(home, codexHome string) []string {
	stores := []string{filepath.Join(codexHome, "auth.json")}
	for _, name := range []string{
		".ssh", ".aws", ".gnupg", ".netrc", ".git-credentials", ".kube",
		".codex/auth.json", ".docker/config.json", ".config/gh", ".config/gcloud", ".azure",
	} {
		stores = append(stores, filepath.Join(home, name))
	}
	return stores
}

// Within returns a test for a real path being in a store. It looks at the disk
// only if it is used, and then once.
func Within(home, codexHome string) func(path string) bool {
	resolved := sync.OnceValue(func() pathtree.Tree[bool] {
		found := pathtree.Tree[bool]{}
		for _, path := range Stores(home, codexHome) {
			target, _ := realpath.Resolve(path)
			found[target.Path] = true
		}
		return found
	})
	return func(path string) bool { _, ok := resolved().Deepest(path); return ok }
}

// Package credentials lists the places where a user's keys and tokens are kept.
package credentials

import "path/filepath"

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

//go:build linux && (amd64 || arm64)

package keeper

import (
	"io/fs"
	"os"
)

// RemoveScratch removes a directory, even if commands made parts of it read-only.
func RemoveScratch(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = os.Chmod(dir, 0o700)
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	_ = os.RemoveAll(dir)
}

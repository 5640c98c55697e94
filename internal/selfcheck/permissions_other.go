//go:build !windows

package selfcheck

import "os"

func changePermissions(path string) error { return os.Chmod(path, 0o640) }

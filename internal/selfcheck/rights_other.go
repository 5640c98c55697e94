//go:build !windows

package selfcheck

import (
	"os"
	"syscall"
)

func changePermissions(path string) error { return os.Chmod(path, 0o640) }

// maySignal asks, and sends nothing.
func maySignal(pid int) error { return syscall.Kill(pid, 0) }

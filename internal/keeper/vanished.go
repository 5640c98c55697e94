//go:build linux && (amd64 || arm64)

package keeper

import (
	"time"

	"golang.org/x/sys/unix"
)

// While .git exists, its mount guards it and open is not supervised. If the
// host removes it, nothing would stop a command from writing a .git file. So no
// command runs until it is back.

// vanished returns a path that must remain and has not, or "".
func (k *keeper) vanished() string {
	for _, path := range k.mustRemain {
		if unix.Lstat(path, new(unix.Stat_t)) != nil {
			return path
		}
	}
	return ""
}

func (k *keeper) viewChanged(lost error) {
	const replacing = 100 * time.Millisecond // how long the host may take to put a new one there
	if lost != nil {
		k.end(lost)
	}
	if k.vanished() == "" {
		return
	}
	time.AfterFunc(replacing, func() {
		if k.vanished() != "" {
			k.kill(k.Tags)
		}
	})
}

//go:build linux && (amd64 || arm64)

package keeper

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/sysfilter"
	"github.com/cordon/cordon/policy"
)

// While .git exists, its mount guards it and open need not be supervised. If
// the host removes it, nothing would stop a command from writing a .git file.
// So no command runs until it is back, and a file does not pass for a directory.

// reliance is the paths that must remain, each with whether it is a directory.
type reliance map[string]bool

// relyOnMounts notes the protected paths that only their mounts guard. It is too
// late for one that a later scan wants absent: the filter cannot change. One that
// has gone, and that the scan no longer lists, is let go.
func (k *keeper) relyOnMounts(t *plan.Table, scan []policy.Entry) (err error) {
	if !k.filters.Has(sysfilter.Names) || k.filters.Has(sysfilter.Creates) {
		return nil
	}
	listed := map[string]bool{}
	for _, e := range scan {
		listed[e.Path] = !e.DirOnly
	}
	before, now := k.mustRemain(), reliance{}
	for _, e := range t.FileGuards() {
		dir, gone := isDir(e.Path)
		if gone != nil && listed[e.Path] {
			err = fmt.Errorf("%q is absent, and only a new sandbox can keep it so", e.Path)
		}
		if wasDir, relied := before[e.Path]; e.Protected && gone == nil {
			now[e.Path] = dir
		} else if e.Protected && relied && listed[e.Path] {
			now[e.Path] = wasDir
		}
	}
	k.relied.Store(&now)
	return err
}

func (k *keeper) mustRemain() reliance {
	if paths := k.relied.Load(); paths != nil {
		return *paths
	}
	return nil
}

func isDir(path string) (bool, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return stat.Mode&unix.S_IFMT == unix.S_IFDIR, err
}

func exists(path string) bool { _, err := isDir(path); return err == nil }

// vanished returns a path that must remain and has not, and what became of it.
func (k *keeper) vanished() (string, error) {
	for path, wasDir := range k.mustRemain() {
		if dir, err := isDir(path); err != nil {
			return path, err
		} else if wasDir && !dir {
			return path, unix.ENOTDIR
		}
	}
	return "", nil
}

func (k *keeper) viewChanged(lost error) {
	const replacing = 100 * time.Millisecond // how long the host may take to put a new one there
	if lost != nil {
		k.end(lost)
	}
	if _, err := k.vanished(); err == nil {
		return
	}
	time.AfterFunc(replacing, func() {
		if _, err := k.vanished(); err != nil {
			k.kill(k.Tags)
		}
	})
}

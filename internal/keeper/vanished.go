//go:build linux && (amd64 || arm64)

package keeper

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/sysfilter"
	"github.com/cordon/cordon/policy"
)

// While .git exists, its mount guards it and open need not be supervised. If
// the host removes it, nothing would stop a command from writing a .git file.
// So no command runs until it is back.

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
	var paths []string
	for _, e := range t.FileGuards() {
		missing := !exists(e.Path)
		if missing && listed[e.Path] {
			err = fmt.Errorf("%q is absent, and only a new sandbox can keep it so", e.Path)
		}
		if e.Protected && (!missing || listed[e.Path] && slices.Contains(k.mustRemain(), e.Path)) {
			paths = append(paths, e.Path)
		}
	}
	k.relied.Store(&paths)
	return err
}

func (k *keeper) mustRemain() []string {
	if paths := k.relied.Load(); paths != nil {
		return *paths
	}
	return nil
}

func exists(path string) bool { return unix.Lstat(path, new(unix.Stat_t)) == nil }

// vanished returns a path that must remain and has not, or "".
func (k *keeper) vanished() string {
	for _, path := range k.mustRemain() {
		if !exists(path) {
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

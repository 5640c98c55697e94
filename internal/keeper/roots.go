//go:build linux && (amd64 || arm64)

package keeper

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/policy"
)

// Mounts and Landlock grant a file, not a name. So a writable root that the host
// moves stays writable in its new place, and one put in its stead is not.

// root is a writable root as it was granted.
type root struct {
	path string
	fd   int
}

const rootMoved = "build a new sandbox, since the host moved or replaced"

// holdRoots runs inside the view, so that no descriptor leads out of it.
func (k *keeper) holdRoots(t *plan.Table) (roots []root, err error) {
	for _, e := range k.Plan.Entries {
		if e.Access != policy.Write || t.Above(e.Path).Access == policy.Write || plan.IsDevice(e.Path) {
			continue
		}
		fd, err := unix.Open(e.Path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) {
			continue // nothing was granted there
		} else if err != nil {
			return nil, &fs.PathError{Op: "open", Path: e.Path, Err: err}
		}
		if r := (root{e.Path, fd}); k.inPlace(r) {
			roots = append(roots, r)
		} else {
			_ = unix.Close(fd) // the view has one of its own there
		}
	}
	return roots, nil
}

// inPlace reports whether the host's path still leads to r.
func (k *keeper) inPlace(r root) bool {
	var granted, now unix.Stat_t
	dir, path := unix.AT_FDCWD, r.path
	if k.view != nil {
		dir, path = k.view.Host(), "."+path
	}
	return unix.Fstat(r.fd, &granted) == nil && unix.Fstatat(dir, path, &now, unix.AT_SYMLINK_NOFOLLOW) == nil &&
		granted.Dev == now.Dev && granted.Ino == now.Ino
}

// movedRoot returns a root that now lies elsewhere, or the workspace if it was replaced.
func (k *keeper) movedRoot() (path string, moved bool) {
	for _, r := range k.roots {
		var stat unix.Stat_t
		if !k.inPlace(r) && (r.path == k.Plan.Workspace || unix.Fstat(r.fd, &stat) == nil && stat.Nlink > 0) {
			return r.path, true
		}
	}
	return "", false
}

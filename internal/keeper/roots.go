//go:build linux && (amd64 || arm64)

package keeper

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/policy"
)

// Mounts and Landlock grant a file, not a name. So a writable root that the host
// moves stays writable in its new place, and one put in its stead is not.

// root is a writable root as it was granted.
type root struct {
	path string
	fd   int
}

const rootMoved = "build a new sandbox, since the host moved, removed or replaced"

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
		if r := (root{e.Path, fd}); k.checkPlace(r) == nil {
			roots = append(roots, r)
		} else {
			_ = unix.Close(fd) // the view has one of its own there
		}
	}
	return roots, nil
}

// checkPlace fails unless the host's path still leads to r.
func (k *keeper) checkPlace(r root) error {
	var granted, now unix.Stat_t
	dir, path := unix.AT_FDCWD, r.path
	if k.view != nil {
		dir, path = k.view.Host(), "."+path
	}
	err := cmp.Or(unix.Fstat(r.fd, &granted), unix.Fstatat(dir, path, &now, unix.AT_SYMLINK_NOFOLLOW))
	if err == nil && (granted.Dev != now.Dev || granted.Ino != now.Ino) {
		return unix.ESTALE
	}
	return err
}

// wasRemoved goes by the kernel's name for r, since an overlay still counts the links of its lower layer.
func (k *keeper) wasRemoved(r root) bool {
	name, _ := os.Readlink(procfs.Descriptor(r.fd))
	return strings.HasSuffix(name, " (deleted)") && k.checkPlace(root{name, r.fd}) != nil
}

// staleRoot returns a root that now lies elsewhere, or the workspace if it has gone.
func (k *keeper) staleRoot() (path string, err error) {
	for _, r := range k.roots {
		if err := k.checkPlace(r); err != nil && (r.path == k.Plan.Workspace || !k.wasRemoved(r)) {
			return r.path, err
		}
	}
	return "", nil
}

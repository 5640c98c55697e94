//go:build linux && (amd64 || arm64)

package mounts

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/procfs"
)

// maxSlots bounds the copies of one workspace's caches.
const maxSlots = 8

// Layer prepares a private overlay for each cache that can have one, with its
// writes kept under dir, and returns those caches' paths. The rest must be
// redirected. It may run beside Build. Call release once no command runs.
func (v *View) Layer(dir, home string, all []caches.Cache) (paths []string, release func()) {
	all = slices.DeleteFunc(slices.Clone(all), func(c caches.Cache) bool { return !c.Layerable })
	if len(all) == 0 || dir == "" {
		return nil, func() {}
	}
	slot, release, err := claimSlot(dir)
	if err != nil {
		return nil, func() {}
	}
	// An overlay takes a millisecond to mount, so one serves all that is in the
	// home directory. Commands see only the caches' parts of it.
	root := -1
	whole := sync.OnceValues(func() (_ int, err error) {
		root, err = v.hiddenOverlay(home, filepath.Join(slot, "home"))
		return root, err
	})
	defer func() {
		if root >= 0 { // it shows denied files too
			_ = unix.Close(root)
		}
	}()
	homeMount, _ := mountAt(unix.AT_FDCWD, home)
	for _, c := range all {
		layer, err := -1, errors.ErrUnsupported
		if id, _ := mountAt(unix.AT_FDCWD, c.Host); id == homeMount && pathtree.Within(c.Host, home) {
			if layer, err = whole(); err == nil {
				layer, err = cloneBeneath(layer, "./"+c.Host[len(home):])
			}
		}
		if err != nil {
			layer, err = overlay(c.Host, filepath.Join(slot, c.Name))
		}
		if err == nil {
			v.layers[c.Host], paths = layer, append(paths, c.Host)
		}
	}
	return paths, release
}

// hiddenOverlay mounts an overlay where only the keeper reaches it.
func (v *View) hiddenOverlay(host, dir string) (int, error) {
	layer, err := overlay(host, dir)
	if err != nil {
		return -1, err
	}
	_ = unix.Mkdirat(v.store, "home", 0)
	return layer, unix.MoveMount(layer, "", v.store, "home", unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func cloneBeneath(root int, path string) (int, error) {
	dir, err := lookUp(root, path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(dir)
	return clone(dir, "", unix.MOUNT_ATTR_NODEV)
}

// claimSlot locks a set of layers: two overlays on one would break each other.
func claimSlot(dir string) (slot string, release func(), err error) {
	for n := range maxSlots {
		slot = filepath.Join(dir, strconv.Itoa(n))
		if err := os.MkdirAll(slot, 0o700); err != nil {
			return "", nil, err
		}
		// Not the directory: until its exec, a command could follow that out of the view.
		fd, err := unix.Open(slot+"/lock", unix.O_RDONLY|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return "", nil, err
		}
		if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) == nil {
			return slot, func() { _ = unix.Close(fd) }, nil
		}
		_ = unix.Close(fd)
	}
	return "", nil, errors.New("every slot is in use")
}

func overlay(host, dir string) (int, error) {
	// A volatile overlay never syncs, which suits a cache; an ordinary one
	// syncs the whole disk when it ends. It leaves a mark that must go first.
	for _, mark := range []string{"incompat/volatile/dirty", "incompat/volatile"} {
		_ = os.Remove(filepath.Join(dir, "work", "work", mark))
	}
	options := []string{"userxattr", "volatile"}
	for _, part := range [][2]string{{"lowerdir", host}, {"upperdir", dir + "/upper"}, {"workdir", dir + "/work"}} {
		if part[1] != host {
			if err := os.MkdirAll(part[1], 0o755); err != nil {
				return -1, err
			}
		}
		// By descriptor, because the options give commas and colons a meaning.
		fd, err := lookUp(unix.AT_FDCWD, part[1])
		if err != nil {
			return -1, err
		}
		defer unix.Close(fd)
		options = append(options, part[0]+"="+procfs.Descriptor(fd))
	}
	return newFilesystem("overlay", unix.MOUNT_ATTR_NODEV, options...)
}

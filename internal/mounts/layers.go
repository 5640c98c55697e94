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

// layers are the private overlays on the caches.
type layers struct {
	making  sync.WaitGroup
	made    []string
	waiting map[string]int // those that are yet to be placed, by path
	lock    *os.File

	forgetting sync.RWMutex // held shared while names are being dropped
}

// StartLayers begins to make an overlay for each cache that can have one, with
// its writes kept under dir, and returns those caches' paths. An overlay takes
// as long to mount as all the rest, so Build goes on meanwhile.
func (v *View) StartLayers(dir, home string, all []caches.Cache) (paths []string) {
	all = slices.DeleteFunc(slices.Clone(all), func(c caches.Cache) bool { return !c.Layerable || dir == "" })
	for _, c := range all {
		paths = append(paths, c.Host)
	}
	if len(all) > 0 {
		v.layers.making.Go(func() { v.makeLayers(dir, home, all) })
	}
	return paths
}

// Layered returns the paths of the caches that did get a layer.
func (v *View) Layered() []string {
	v.layers.making.Wait()
	return v.layers.made
}

// UnlockLayers leaves the layers to the next sandbox, once no command runs.
func (v *View) UnlockLayers() { _ = v.layers.lock.Close() }

// ForgetMisses has the layers look at the host's files again. Until then they do
// not show one that was absent when last asked for. That takes 2 µs for each name
// that was ever looked up, so only the next Refresh waits for it.
func (v *View) ForgetMisses() {
	v.layers.forgetting.RLock()
	go func() {
		defer v.layers.forgetting.RUnlock()
		for _, layer := range v.Layered() {
			_ = v.dropCachedNames(layer) // a failure only hides newer downloads
		}
	}()
}

func (l *layers) awaitForgetting() {
	l.forgetting.Lock()
	defer l.forgetting.Unlock()
}

// uncover does so for the layer that holds path, if any does. A directory
// that is in use keeps its misses, so the next restore tries again.
func (v *View) uncover(path string) error {
	for _, layer := range v.Layered() {
		if pathtree.Within(path, layer) {
			v.unsettled = true
			return v.dropCachedNames(layer)
		}
	}
	return nil
}

func (v *View) dropCachedNames(layer string) error {
	overlay, err := unix.Fspick(v.root, "."+layer, unix.FSPICK_CLOEXEC|unix.FSPICK_SYMLINK_NOFOLLOW)
	if err != nil {
		return err
	}
	defer unix.Close(overlay)
	return unix.FsconfigReconfigure(overlay)
}

// take hands over the layer for path, once.
func (l *layers) take(path string) (int, error) {
	l.making.Wait()
	layer, ok := l.waiting[path]
	if !ok {
		return -1, unix.ENOENT // it could not be made, or the host removed its cache
	}
	delete(l.waiting, path)
	return layer, nil
}

func (v *View) makeLayers(dir, home string, all []caches.Cache) {
	slot, lock, err := claimSlot(dir)
	if err != nil {
		return
	}
	v.layers.lock, v.layers.waiting = lock, map[string]int{}
	// One serves all that is in the home directory. Commands see only the
	// caches' parts of it.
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
			v.layers.waiting[c.Host], v.layers.made = layer, append(v.layers.made, c.Host)
		}
	}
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
func claimSlot(dir string) (slot string, lock *os.File, err error) {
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
			return slot, os.NewFile(uintptr(fd), "lock"), nil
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
	layer, err := newFilesystem("overlay", unix.MOUNT_ATTR_NODEV, options...)
	// The kernel gives these no permissions, which would keep their owner from deleting the caches.
	for _, made := range []string{"", "incompat", "incompat/volatile"} {
		_ = os.Chmod(filepath.Join(dir, "work", "work", made), 0o700)
	}
	return layer, err
}

//go:build linux && (amd64 || arm64)

// Package mounts builds the commands' view of the file system in the keeper's
// mount namespace, and keeps it whole while the host changes files.
//
// The view is stacked on the host's tree, and the keeper's root is moved into
// it. The host's tree stays underneath, where only the keeper's descriptor
// reaches it. Nothing is ever created in it.
package mounts

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/procfs"
)

// View is a mounted plan.
type View struct {
	host   int // the root of the host's tree
	root   int // the root of the view
	store  int // a tmpfs that backs every directory of our own
	layers layers

	mu      sync.Mutex
	steps   []plan.Mount
	placed  map[string]placed // by path
	backing map[string]string // the directory in store behind each path
	changed func(error)
	watch   *watcher

	unsettled bool        // a denied file may be there that a layer does not show yet
	retry     *time.Timer // since no event tells that the layer can show it
}

// placed is the last mount made at a path.
type placed struct {
	kind plan.Kind
	id   uint64
}

// Open prepares a view.
func Open() (*View, error) {
	// A mount that the host makes later would arrive writable.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("making mounts private: %w", err)
	}
	host, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	store, err := newFilesystem("tmpfs", unix.MOUNT_ATTR_NODEV)
	if err == nil {
		err = attach(store, host) // only an attached mount can be cloned
	}
	if err != nil {
		return nil, fmt.Errorf("mounting a tmpfs: %w", err)
	}
	return &View{host: host, store: store, placed: map[string]placed{}, backing: map[string]string{}}, nil
}

// HostRoot returns a path that leads the keeper alone to the host's root.
func (v *View) HostRoot() string { return procfs.Descriptor(v.host) }

// Host is that root as a descriptor.
func (v *View) Host() int { return v.host }

// LastDescriptor is the highest that the view holds on anything outside it.
func (v *View) LastDescriptor() int { return max(v.host, v.store) }

// Build mounts the steps, or those that are new. The process stays in the
// host's tree until Enter.
func (v *View) Build(steps []plan.Mount) (err error) {
	if v.watch == nil {
		if v.root, err = v.source(steps[0], v.host, unix.S_IFDIR); err == nil {
			err = attach(v.root, v.store)
		}
		if err != nil {
			return fmt.Errorf("mounting the root: %w", err)
		}
		v.watch = newWatcher(v.HostRoot())
	}
	v.steps = steps[1:]
	return v.placeAll(nil)
}

// Enter moves this process into the view, and guards it from then on. changed
// is called after each change to a guarded path, with the error if its guard
// could not be restored.
func (v *View) Enter(changed func(error)) error {
	if err := errors.Join(unix.Fchdir(v.root), unix.Chroot(".")); err != nil {
		return fmt.Errorf("entering the view: %w", err)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.changed, v.retry = changed, time.AfterFunc(pollInterval, v.restore)
	go v.watch.run(v.restore)
	return nil
}

// Update adds what is new in steps, which must grant nothing more, once the
// view is in use.
func (v *View) Update(steps []plan.Mount) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	// A copy of the host's tree would uncover what is guarded beneath it, until
	// the later steps. So copies are taken from the view as it stands now.
	shown := map[string]int{}
	for _, m := range steps {
		if m.Kind != plan.ReadOnly && m.Kind != plan.Writable {
			continue
		}
		if fd, err := lookUp(v.root, "."+m.Path); err == nil {
			defer unix.Close(fd)
			shown[m.Path] = fd
		} else if !absent(err) {
			return err
		}
	}
	v.steps = steps[1:]
	return v.placeAll(shown)
}

// Refresh returns once the view has caught up with the host.
func (v *View) Refresh() {
	v.layers.awaitForgetting()
	v.restore()
}

// restore puts back the guards whose paths the host has created or replaced. A
// mount belongs to a file, not to a name, so it goes when its file does.
func (v *View) restore() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.watch.changed() || v.unsettled {
		v.changed(v.placeAll(nil))
	}
}

func (v *View) placeAll(originals map[string]int) error {
	v.watch.cover(v.steps)
	v.unsettled = false
	for _, m := range v.steps {
		if err := v.place(m, originals); err != nil && !absent(err) {
			return fmt.Errorf("mounting %v: %w", m, err)
		}
	}
	if v.unsettled && v.retry != nil {
		v.retry.Reset(pollInterval)
	}
	return nil
}

// absent reports whether err means that a path leads nowhere, for the keeper
// and so for commands too. The policy has resolved links, so none is followed.
func absent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, errOutOfReach)
}

var errOutOfReach = fmt.Errorf("out of reach: %w", os.ErrPermission)

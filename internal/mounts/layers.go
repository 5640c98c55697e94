//go:build linux && (amd64 || arm64)

package mounts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/caches"
)

// maxSlots bounds the copies of one workspace's caches.
const maxSlots = 8

// Layer prepares a private overlay for each cache that can have one, with its
// writes kept under dir, and returns those caches' paths. The rest must be
// redirected. Call it before Enter, and release once no command runs.
func (v *View) Layer(dir string, all []caches.Cache) (paths []string, release func()) {
	slot, release := "", func() {}
	for _, c := range all {
		if !c.Layerable || dir == "" {
			continue
		}
		if slot == "" {
			var err error
			if slot, release, err = claimSlot(dir); err != nil {
				return nil, func() {}
			}
		}
		if layer, err := overlay(c.Host, filepath.Join(slot, c.Name)); err == nil {
			v.layers[c.Host] = layer
			paths = append(paths, c.Host)
		}
	}
	return paths, release
}

// claimSlot locks a set of layers: two overlays on one would break each other.
func claimSlot(dir string) (slot string, release func(), err error) {
	for n := range maxSlots {
		slot = filepath.Join(dir, strconv.Itoa(n))
		if err := os.MkdirAll(slot, 0o700); err != nil {
			return "", nil, err
		}
		fd, err := unix.Open(slot, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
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
	_ = os.RemoveAll(filepath.Join(dir, "work", "work", "incompat"))
	options := []string{"userxattr", "volatile"}
	for _, part := range [][2]string{{"lowerdir", host}, {"upperdir", dir + "/upper"}, {"workdir", dir + "/work"}} {
		if part[1] != host {
			if err := os.MkdirAll(part[1], 0o755); err != nil {
				return -1, err
			}
		}
		// By descriptor, because the options give commas and colons a meaning.
		fd, _, err := lookUp(unix.AT_FDCWD, part[1])
		if err != nil {
			return -1, err
		}
		defer unix.Close(fd)
		options = append(options, fmt.Sprintf("%s=/proc/self/fd/%d", part[0], fd))
	}
	return newFilesystem("overlay", unix.MOUNT_ATTR_NODEV, options...)
}

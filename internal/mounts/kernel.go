//go:build linux && (amd64 || arm64)

package mounts

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// lookUp opens path without following any link.
func lookUp(dir int, path string) (int, error) {
	fd, err := unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.EACCES) {
		err = errOutOfReach
	}
	return fd, err
}

// mountAt returns the mount that holds a path, and whether the path is its root.
func mountAt(dir int, path string) (id uint64, isRoot bool) {
	var stat unix.Statx_t
	err := unix.Statx(dir, path, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id, err == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// clone copies the mounts at and beneath a path, with attrs set on each.
func clone(dir int, path string, attrs uint64) (int, error) {
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree, err := unix.OpenTree(dir, path, whole|unix.AT_SYMLINK_NOFOLLOW|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return -1, err
	}
	if err := unix.MountSetattr(tree, "", whole, &unix.MountAttr{Attr_set: attrs | unix.MOUNT_ATTR_NOSUID}); err != nil {
		_ = unix.Close(tree)
		return -1, err
	}
	return tree, nil
}

// newFilesystem returns a detached mount. Each option is "flag" or "key=value".
func newFilesystem(kind string, attrs uint64, options ...string) (int, error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(config)
	for _, option := range options {
		if key, value, ok := strings.Cut(option, "="); ok {
			err = unix.FsconfigSetString(config, key, value)
		} else {
			err = unix.FsconfigSetFlag(config, key)
		}
		if err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, int(attrs|unix.MOUNT_ATTR_NOSUID))
}

func attach(tree, point int) error {
	return unix.MoveMount(tree, "", point, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

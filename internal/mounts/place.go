//go:build linux && (amd64 || arm64)

package mounts

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/plan"
)

// place makes one mount, unless it is already there. It copies the host's path,
// unless that is one of originals.
func (v *View) place(m plan.Mount, originals map[string]int) error {
	if last := v.placed[m.Path]; last.kind == m.Kind {
		if now, isRoot := mountAt(v.root, "."+m.Path); isRoot && now == last.id {
			return nil
		}
	}
	original, given := originals[m.Path]
	format := uint32(unix.S_IFDIR)
	switch m.Kind {
	case plan.Link:
		return v.makeMountPoint(m, unix.S_IFLNK)
	case plan.Frame, plan.Memory, plan.Proc, plan.Ptys:
	default:
		if !given || m.Kind == plan.Pin {
			var err error
			if original, err = lookUp(v.host, "."+m.Path); err != nil {
				return err
			}
			defer unix.Close(original)
		}
		var stat unix.Stat_t
		if err := unix.Fstat(original, &stat); err != nil {
			return err
		}
		format = stat.Mode & unix.S_IFMT
	}
	switch {
	case m.Kind == plan.Pin:
		return pin(original)
	case m.In != "" && format == unix.S_IFLNK && m.Kind != plan.Hidden:
		buf := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(original, "", buf)
		if err != nil {
			return err
		}
		m.Target = string(buf[:n])
		return v.makeMountPoint(m, format)
	case m.In != "":
		if err := v.makeMountPoint(m, format); err != nil {
			return err
		}
	}
	point, err := lookUp(v.root, "."+m.Path)
	if errors.Is(err, unix.ENOENT) && m.Kind == plan.Hidden {
		if err = v.uncover(m.Path); err == nil {
			point, err = lookUp(v.root, "."+m.Path)
		}
	}
	if err != nil {
		return err
	}
	defer unix.Close(point)
	tree, err := v.source(m, original, format)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := attach(tree, point); err != nil {
		return err
	}
	id, _ := mountAt(tree, "")
	v.placed[m.Path] = placed{m.Kind, id}
	return nil
}

// source returns the detached mount that m puts in place.
func (v *View) source(m plan.Mount, original int, format uint32) (int, error) {
	const readOnly, noDevices = unix.MOUNT_ATTR_RDONLY, unix.MOUNT_ATTR_NODEV
	// Root owns the host's device nodes and its kernel settings in /proc.
	var readOnlyForRoot uint64
	if os.Geteuid() == 0 {
		readOnlyForRoot = readOnly
	}
	switch m.Kind {
	case plan.ReadOnly:
		return clone(original, "", readOnly|noDevices)
	case plan.Writable:
		return clone(original, "", noDevices)
	case plan.Device:
		return clone(original, "", readOnlyForRoot) // a device can still be written
	case plan.Proc:
		return newFilesystem("proc", noDevices|unix.MOUNT_ATTR_NOEXEC|readOnlyForRoot)
	case plan.Ptys:
		return newFilesystem("devpts", unix.MOUNT_ATTR_NOEXEC, "ptmxmode=0666", "mode=0620")
	case plan.Frame:
		return v.ownDirectory(m.Path, 0o755, readOnly)
	case plan.Memory:
		return v.ownDirectory(m.Path, 0o700, 0)
	case plan.Layer:
		return v.layers.take(m.Path)
	}
	if format == unix.S_IFDIR {
		return v.ownDirectory(m.Path, 0o111, readOnly)
	}
	// Not even root can open a device on a mount without devices.
	return clone(v.host, "dev/null", readOnly|noDevices)
}

func (v *View) ownDirectory(path string, mode uint32, attrs uint64) (int, error) {
	if _, ok := v.backing[path]; !ok {
		name := strconv.Itoa(len(v.backing))
		if err := unix.Mkdirat(v.store, name, mode); err != nil {
			return -1, err
		}
		v.backing[path] = name
	}
	return clone(v.store, v.backing[path], attrs)
}

// makeMountPoint creates m's path in the directory of our own that holds it.
func (v *View) makeMountPoint(m plan.Mount, format uint32) error {
	backing, ok := v.backing[m.In]
	if !ok {
		return unix.ENOENT
	}
	dir, err := lookUp(v.store, backing)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(dir) }()
	parents, name := filepath.Split(strings.TrimPrefix(m.Path, m.In))
	for parent := range strings.FieldsFuncSeq(parents, func(r rune) bool { return r == '/' }) {
		mode := uint32(0o111)
		if pathtree.Within(m.Path, "/dev") {
			mode = 0o755
		}
		_ = unix.Mkdirat(dir, parent, mode)
		next, err := lookUp(dir, parent) // commands write in /dev/shm, so no link is followed
		if err != nil {
			return err
		}
		_ = unix.Close(dir)
		dir = next
	}
	switch {
	case format == unix.S_IFDIR:
		err = unix.Mkdirat(dir, name, 0)
	case m.Target != "":
		err = unix.Symlinkat(m.Target, dir, name)
	default:
		err = unix.Mknodat(dir, name, unix.S_IFREG, 0)
	}
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

// pin makes a path of the host's tree a mount point. The kernel then refuses
// to rename it anywhere in this namespace, yet the view has no boundary there.
func pin(original int) error {
	if _, isRoot := mountAt(original, ""); isRoot {
		return nil
	}
	tree, err := clone(original, "", 0)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return attach(tree, original)
}

//go:build linux && (amd64 || arm64)

package walls

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/policy"
)

// Readable is the trees that Landlock lets commands read and run.
//
// Landlock can only grant, so a directory that holds a denied path is replaced
// by its other entries. A writable one is granted whole, or programs built in
// it could not run; then only the supervisor keeps its denied paths closed. But
// the supervisor does not see exec, so not if one of those holds a program.
type Readable pathtree.Tree[fileID]

// fileID is what a grant is tied to, whatever the file's name becomes.
type fileID struct{ device, inode uint64 }

func identify(path string) (id fileID, ok bool) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return fileID{stat.Dev, stat.Ino}, err == nil
}

func (b *builder) grantReadable(t *plan.Table) Readable {
	split, overProgram := map[string]bool{}, map[string]bool{}
	for _, hole := range holes(t) {
		program := hole == "/dev" || underWritable(t, hole) && holdsProgram(hole)
		for dir := range pathtree.Lineage(hole) {
			split[dir], overProgram[dir] = true, overProgram[dir] || program
		}
	}
	r := Readable{}
	grant := func(path string) {
		b.with(path, unix.RESOLVE_NO_SYMLINKS, func(f *file) {
			if f.format() != unix.S_IFCHR && f.format() != unix.S_IFBLK {
				b.add(readTree, f)
				r[path] = fileID{f.Dev, f.Ino}
			}
		})
	}
	offer := func(path string) {
		if !split[path] && t.At(path).Access != policy.Deny {
			grant(path)
		}
	}
	for _, e := range t.Entries() {
		if e.Access != policy.Deny && e.Path != plan.SharedMemory && !plan.IsDevice(e.Path) && !r.Covers(e.Path) {
			offer(e.Path)
		}
	}
	for dir := range split {
		switch access := t.At(dir).Access; {
		case dir == plan.SharedMemory || plan.IsDevice(dir):
		case access == policy.Write && !overProgram[dir]:
			grant(dir)
		case access != policy.Deny:
			children, _ := os.ReadDir(dir)
			for _, child := range children {
				offer(filepath.Join(dir, child.Name()))
			}
		}
	}
	return r
}

func underWritable(t *plan.Table, path string) bool {
	for dir := range pathtree.Lineage(path) {
		if t.At(dir).Access == policy.Write {
			return true
		}
	}
	return false
}

// holdsProgram reports whether a tree has a binary that can be run, or is too
// large to tell. A script is safe: its interpreter has to open it.
func holdsProgram(root string) bool {
	left := 10_000
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if left--; left < 0 {
			return fs.ErrExist
		} else if err != nil || !entry.Type().IsRegular() || unix.Access(path, unix.X_OK) != nil {
			return nil //nolint:nilerr // what cannot be reached cannot be run
		}
		var magic [4]byte
		if f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
			_, _ = f.Read(magic[:])
			if _ = f.Close(); string(magic[:]) != "\x7fELF" {
				return nil
			}
		}
		return fs.ErrExist
	}) != nil
}

// Covers reports whether the wall lets commands read path. It no longer does
// once the host has replaced what was granted.
func (r Readable) Covers(path string) bool {
	for dir := range pathtree.Lineage(path) {
		if granted, ok := r[dir]; ok {
			id, _ := identify(dir)
			return id == granted
		}
	}
	return false
}

// Enforces reports whether the wall alone refuses every read that t does.
func (r Readable) Enforces(t *plan.Table) bool {
	granted, seen := map[fileID]bool{}, map[string]bool{}
	for _, id := range r {
		granted[id] = true
	}
	for _, hole := range holes(t) {
		for path := range pathtree.Lineage(hole) {
			if seen[path] {
				break
			}
			seen[path] = true
			if id, ok := identify(path); ok && granted[id] {
				return false
			}
		}
	}
	return true
}

// holes are the paths that commands must not open by themselves.
func holes(t *plan.Table) []string {
	paths := []string{"/dev"}
	for _, e := range t.Entries() {
		if e.Access == policy.Deny {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

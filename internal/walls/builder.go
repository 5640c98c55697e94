//go:build linux && (amd64 || arm64)

package walls

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/policy"
)

// builder adds rules by descriptor, so that the file that is granted is the one that it examined.
type builder struct {
	handled landlock.AccessFSSet
	ruleset int
	err     error
}

// newBuilder refuses those of the rights that the given version knows.
func newBuilder(version int, files landlock.AccessFSSet, network landlock.AccessNetSet) *builder {
	if version == 0 {
		return &builder{}
	}
	known := []landlock.Config{landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9}
	all := known[min(version, len(known))-1]
	config := landlock.Config{HandledAccessFS: all.HandledAccessFS & files, HandledAccessNet: all.HandledAccessNet & network, Scoped: all.Scoped}
	ruleset, _, err := config.NewRulesetFD()
	if err != nil {
		return &builder{err: err}
	}
	return &builder{handled: config.HandledAccessFS, ruleset: ruleset}
}

// file is an open descriptor, and what it names.
type file struct {
	fd int
	unix.Stat_t
}

func (f *file) format() uint32 { return f.Mode & unix.S_IFMT }

// with calls use, unless path leads nowhere that a command could reach.
func (b *builder) with(path string, resolve uint64, use func(*file)) {
	var f file
	var err error
	switch f.fd, err = unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve}); {
	case err == nil:
		defer unix.Close(f.fd)
		if unix.Fstat(f.fd, &f.Stat_t) == nil {
			use(&f)
		}
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE), errors.Is(err, unix.ENOMEM):
		b.err = cmp.Or(b.err, err)
	}
}

func (b *builder) add(rights landlock.AccessFSSet, f *file) {
	if f.format() != unix.S_IFDIR {
		rights &= onFiles
	}
	if rights &= b.handled; rights != 0 {
		b.err = cmp.Or(b.err, ll.LandlockAddPathBeneathRule(b.ruleset, &ll.PathBeneathAttr{AllowedAccess: uint64(rights), ParentFd: f.fd}, 0))
	}
}

// grant follows links, so it is not for a path that a command could replace.
func (b *builder) grant(rights landlock.AccessFSSet, path string) {
	b.with(path, 0, func(f *file) { b.add(rights, f) })
}

// grantResolved is for the policy's paths. A link in one is a command's doing, in another sandbox.
func (b *builder) grantResolved(rights landlock.AccessFSSet, path string) {
	b.with(path, unix.RESOLVE_NO_SYMLINKS, func(f *file) { b.add(rights, f) })
}

func (b *builder) grantWritable(t *plan.Table) {
	for _, e := range t.Entries() {
		if e.Access == policy.Write {
			b.grantResolved(changeTree, e.Path)
		}
	}
}

func (b *builder) build() (w Wall, err error) {
	if b.handled != 0 {
		w.ruleset = os.NewFile(uintptr(b.ruleset), "landlock")
	}
	if b.err != nil {
		_ = w.ruleset.Close()
		return Wall{}, fmt.Errorf("building the Landlock rules: %w", b.err)
	}
	return w, nil
}

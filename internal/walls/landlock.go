//go:build linux && (amd64 || arm64)

// Package walls builds the Landlock rulesets and takes privileges away. These
// are what the kernel refuses by itself, whatever becomes of the supervisor.
package walls

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/policy"
)

const (
	changeFile = ll.AccessFSWriteFile | ll.AccessFSTruncate
	changeTree = changeFile | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	makeDevice = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
	readFile   = ll.AccessFSReadFile | ll.AccessFSExecute
	readTree   = readFile | ll.AccessFSReadDir
	onFiles    = changeFile | readFile | ll.AccessFSResolveUnix // the rest is only for directories
)

// Version returns the kernel's Landlock version, or 0 if it has none.
func Version() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

// Wall is a ruleset that is not yet in force. The zero value restricts nothing.
type Wall struct{ ruleset *os.File }

// InView returns the commands' wall where mounts give them their view. It adds
// what a read-only mount does not stop: FIFOs, the host's sockets, and running
// a program through a descriptor from outside.
func InView(p *plan.Plan, t *plan.Table, hostRoot string) (Wall, error) {
	b := newBuilder(p.Landlock, changeTree|makeDevice|ll.AccessFSExecute|ll.AccessFSResolveUnix)
	b.grant(ll.AccessFSExecute, "/") // the view's own root, which nothing outside lies beneath
	b.grantWritable(t)
	b.grant(changeFile, "/proc")
	if !p.RootAliased {
		// No path of the view passes the host's root. So this lets a command
		// reopen, as /dev/stdout, just the streams that the host gave it.
		b.grant(changeFile, hostRoot)
	}
	for _, socket := range p.Network.UnixSockets {
		b.grant(ll.AccessFSResolveUnix, socket)
	}
	return b.build()
}

// ForKeeper returns the wall of a keeper without namespaces. It confines what
// the supervisor does for commands, and encloses their own wall.
func ForKeeper(p *plan.Plan, t *plan.Table) (Wall, error) {
	if p.Landlock < plan.LandlockRename {
		return Wall{}, nil // any wall would refuse every rename between directories
	}
	b := newBuilder(p.Landlock, changeTree|makeDevice)
	b.grantWritable(t)
	b.grant(changeTree, filepath.Dir(p.Scratch)) // it has yet to make that
	return b.build()
}

// Supervised returns the commands' wall where there are no namespaces. They
// write nothing and connect nowhere by themselves.
func Supervised(p *plan.Plan, readable Readable) (Wall, error) {
	b := newBuilder(p.Landlock, changeTree|makeDevice|readTree|ll.AccessFSResolveUnix)
	if p.Landlock >= plan.LandlockTCP && p.Network.Mode != policy.NetworkOpen {
		b.config.HandledAccessNet = ll.AccessNetBindTCP | ll.AccessNetConnectTCP
	}
	for path := range readable {
		b.grant(readTree, path)
	}
	return b.build()
}

// Enter puts the calling thread, and all that it starts, behind the wall.
func (w Wall) Enter() error {
	if err := ForgoPrivileges(); err != nil || w.ruleset == nil {
		return err
	}
	defer w.ruleset.Close()
	return ll.LandlockRestrictSelf(int(w.ruleset.Fd()), 0)
}

type builder struct {
	config landlock.Config
	rules  []landlock.Rule
}

// newBuilder refuses those of rights that the given version knows.
func newBuilder(version int, rights landlock.AccessFSSet) *builder {
	if version == 0 {
		return &builder{}
	}
	known := []landlock.Config{landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9}
	config := known[min(version, len(known))-1]
	return &builder{config: landlock.Config{HandledAccessFS: config.HandledAccessFS & rights, Scoped: config.Scoped}}
}

func (b *builder) grant(rights landlock.AccessFSSet, path string) {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= onFiles
	}
	if rights &= b.config.HandledAccessFS; rights != 0 {
		b.rules = append(b.rules, landlock.PathAccess(rights, path).IgnoreIfMissing())
	}
}

func (b *builder) grantWritable(t *plan.Table) {
	for _, e := range t.Entries() {
		if e.Access == policy.Write {
			b.grant(changeTree, e.Path)
		}
	}
}

func (b *builder) build() (Wall, error) {
	if b.config.HandledAccessFS == 0 {
		return Wall{}, nil
	}
	fd, _, err := b.config.NewRulesetFD(b.rules...)
	if err != nil {
		return Wall{}, fmt.Errorf("building the Landlock rules: %w", err)
	}
	return Wall{os.NewFile(uintptr(fd), "landlock")}, nil
}

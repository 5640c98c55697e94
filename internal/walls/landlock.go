//go:build linux && (amd64 || arm64)

// Package walls builds the Landlock rulesets and takes privileges away. These
// are what the kernel refuses by itself, whatever becomes of the supervisor.
package walls

import (
	"os"
	"path/filepath"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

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
	b := newBuilder(p.Landlock, changeTree|makeDevice|ll.AccessFSExecute|ll.AccessFSResolveUnix, 0)
	b.grant(ll.AccessFSExecute, "/") // the view's own root, which nothing outside lies beneath
	b.grantWritable(t)
	b.grant(changeFile, "/proc")
	if !p.RootAliased {
		// No path of the view passes the host's root. So this lets a command
		// reopen, as /dev/stdout, just the streams that the host gave it.
		b.grant(changeFile, hostRoot)
	}
	for _, socket := range p.Network.UnixSockets {
		b.grantResolved(ll.AccessFSResolveUnix, socket)
	}
	return b.build()
}

// ForKeeper returns the wall of a keeper without namespaces. It confines what
// the supervisor does for commands, and encloses their own wall.
func ForKeeper(p *plan.Plan, t *plan.Table) (Wall, error) {
	if p.Landlock < plan.LandlockRename {
		return Wall{}, nil // any wall would refuse every rename between directories
	}
	b := newBuilder(p.Landlock, changeTree|makeDevice, 0)
	b.grantWritable(t)
	b.grant(changeTree, filepath.Dir(p.Scratch)) // it has yet to make that
	return b.build()
}

// Supervised returns the commands' wall where there are no namespaces. They
// write nothing and connect nowhere by themselves.
func Supervised(p *plan.Plan, t *plan.Table) (Wall, Readable, error) {
	var network landlock.AccessNetSet
	if p.Network.Mode != policy.NetworkOpen {
		network = ll.AccessNetBindTCP | ll.AccessNetConnectTCP
	}
	b := newBuilder(p.Landlock, changeTree|makeDevice|readTree|ll.AccessFSResolveUnix, network)
	readable := b.grantReadable(t)
	wall, err := b.build()
	return wall, readable, err
}

// Enter puts the calling thread, and all that it starts, behind the wall.
func (w Wall) Enter() error {
	if err := ForgoPrivileges(); err != nil || w.ruleset == nil {
		return err
	}
	defer w.ruleset.Close()
	return ll.LandlockRestrictSelf(int(w.ruleset.Fd()), 0)
}

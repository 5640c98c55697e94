//go:build linux && (amd64 || arm64)

// Package plan compiles a policy into what the Linux keeper applies: a table
// of paths, an ordered list of mounts and a choice of filters. It is pure, so
// a plan can be printed and tested without a kernel.
package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/sysfilter"
	"github.com/cordon/cordon/policy"
)

// The Landlock versions that change a plan.
const (
	LandlockRename      = 2
	LandlockScopes      = 6
	LandlockUnixSockets = 9
)

// Kernel is what the host offers.
type Kernel struct {
	Namespaces bool
	Listener   bool // a seccomp listener can be had
	Landlock   int  // its version; 0 for none
}

// Steady reports whether to ask for a listener whose calls only a fatal signal
// interrupts. That came with Landlock 2, but also without any Landlock.
func (k Kernel) Steady() bool { return k.Landlock != 1 }

// Plan describes one sandbox.
type Plan struct {
	Kernel
	Entries     []policy.Entry // the policy's scan
	Network     policy.Network
	Limits      policy.Limits
	Environment policy.Environment
	RootAliased bool // the host's root directory is mounted somewhere else too
	Denials     bool // observe and record what is refused

	Scratch   string // a private directory that ends with the sandbox
	Private   string // where redirected caches go: Scratch, or a lasting directory
	Workspace string
	Home      string // the user's, where most caches are
	Layers    string // where cache layers go; "" for none
	Caches    []caches.Cache
}

// PrivateScratch is Scratch where there are namespaces.
const PrivateScratch = "/dev/scratch"

// The directories whose entries the host shares where there are no namespaces.
const (
	SharedMemory = "/dev/shm"
	Terminals    = "/dev/pts"
)

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// PrivateNetwork reports whether commands have a network stack of their own.
func (p *Plan) PrivateNetwork() bool { return p.Namespaces && p.Network.Mode != policy.NetworkOpen }

// Records reports whether commands can have denials or a limit to tell of.
func (p *Plan) Records() bool { return p.Denials || p.Limits != policy.Limits{} }

// Table returns the policy's entries together with the sandbox's own. Those of
// layered are writable, since a private layer takes the writes.
func (p *Plan) Table(layered []string) *Table {
	entries := treeOf(p.Entries)
	own := func(access policy.Access, paths ...string) {
		for _, path := range paths {
			entries[path] = policy.Entry{Path: path, Access: access}
		}
	}
	if sys, _ := entries.Deepest("/sys"); sys.Access == policy.Write {
		own(policy.Read, "/sys")
	}
	own(policy.Read, "/dev", "/proc")
	own(policy.Write, devices...)
	own(policy.Write, SharedMemory, Terminals, "/dev/ptmx", Terminals+"/ptmx", p.Scratch, p.Private)
	for _, path := range layered {
		if e, _ := entries.Deepest(path); e.Access != policy.Deny { // a later scan can deny it
			own(policy.Write, path)
		}
	}
	return newTable(entries, p.Network.UnixSockets)
}

// Filter returns the seccomp filters that commands run under.
func (p *Plan) Filter(t *Table, exists func(path string) bool) sysfilter.Parts {
	const everyFile = sysfilter.Files | sysfilter.Creates | sysfilter.Sockets
	oldSockets := p.Landlock < LandlockUnixSockets
	switch {
	case !p.Listener && oldSockets:
		return sysfilter.Base | sysfilter.Unsupervised | sysfilter.NoUnixSockets
	case !p.Listener:
		return sysfilter.Base | sysfilter.Unsupervised
	}
	parts := sysfilter.Base | sysfilter.Names
	if !p.Namespaces {
		parts |= sysfilter.SharedKernel | everyFile
		if p.Network.Mode != policy.NetworkOpen {
			parts |= sysfilter.ClosedNetwork
		}
		if p.Landlock < LandlockScopes {
			parts |= sysfilter.Preemption
		}
	}
	if p.Denials || p.Landlock == 0 { // without Landlock, a mount would not close a FIFO
		parts |= everyFile
	}
	// A mount guards a file only while it exists. To keep open quick, the keeper
	// relies on that for a root's .git, which the host hardly ever removes.
	if slices.ContainsFunc(t.FileGuards(), func(e policy.Entry) bool {
		return !e.Protected || t.Above(e.Path).Path != filepath.Dir(e.Path) || filepath.Base(e.Path) != ".git" || !exists(e.Path)
	}) {
		parts |= sysfilter.Creates | sysfilter.Sockets // bind makes a file too
	}
	if oldSockets || len(p.Network.UnixSockets) > 0 {
		parts |= sysfilter.Sockets
	}
	return parts
}

// String lists the plan's steps, one to a line, as if every path existed.
func (p *Plan) String() string {
	var b strings.Builder
	t := p.Table(nil)
	if p.Namespaces {
		for _, m := range p.Mounts(t, nil, nil, nil) {
			fmt.Fprintln(&b, m)
		}
	} else {
		for _, e := range t.Entries() {
			fmt.Fprintf(&b, "%-9v %q\n", e.Access, e.Path)
		}
	}
	fmt.Fprintf(&b, "%-9s %d\n%-9s %v\n", "landlock", p.Landlock, "seccomp", p.Filter(t, func(string) bool { return true }))
	return b.String()
}

// IsDevice reports whether path is one that may name a usable device.
func IsDevice(path string) bool {
	return pathtree.Within(path, "/dev") && !slices.ContainsFunc([]string{SharedMemory, PrivateScratch}, func(dir string) bool {
		return pathtree.Within(path, dir)
	})
}

//go:build linux && (amd64 || arm64)

package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/credentials"
	"github.com/cordon/cordon/internal/keeper"
	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/walls"
	"github.com/cordon/cordon/policy"
)

// openBackend really sets namespaces up to learn whether it can: Ubuntu lets
// them be created, and then withholds every capability.
func openBackend(p *policy.Policy, o options) (backend, error) {
	if err := checkKernel(kernelRelease()); err != nil {
		return nil, err
	}
	binary, err := findBinary(p, o.helper)
	if err != nil {
		return nil, err
	}
	k := &kept{policy: p, binary: binary, noNamespaces: errors.New("another backend was asked for"), plan: &plan.Plan{
		Kernel:  plan.Kernel{Listener: true, Landlock: walls.Version()},
		Network: p.Network(), Limits: p.Limits(), Environment: p.Environment(), Denials: o.denials, Workspace: p.Dir(), Home: p.Locations().Home,
	}}
	if o.maxLandlock != nil {
		k.plan.Landlock = min(k.plan.Landlock, *o.maxLandlock)
	}
	switch o.backend {
	case "", Namespaces:
		err = k.openNamespaces()
		if failedAt(err, keeper.Listener) {
			err = k.openWithoutListener(o, err)
		}
		if k.noNamespaces = err; o.backend == Namespaces || !namespacesRefused(err) {
			return k, err
		}
	case Supervised:
	default:
		return nil, &SetupError{Err: fmt.Errorf("Linux has no backend %q", o.backend), Remedy: "leave the choice to New"} //nolint:staticcheck // a name
	}
	return k, k.openSupervised()
}

func failedAt(err error, step keeper.Step) bool {
	f, ok := errors.AsType[*keeper.Failure](err)
	return ok && f.Step == step
}

// namespacesRefused tells a host that does not allow namespaces, or has run out
// of them, from one that is short of memory or descriptors.
func namespacesRefused(err error) bool {
	refusals := []error{unix.EPERM, unix.EACCES, unix.ENOSPC, unix.EUSERS, unix.EINVAL, unix.ENOSYS, unix.ENODEV, unix.EROFS, unix.ETIMEDOUT}
	return failedAt(err, keeper.Namespaces) && slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

func (k *kept) openNamespaces() (err error) {
	k.plan.Namespaces, k.plan.Scratch = true, plan.PrivateScratch
	// The keeper starts first, and gets ready while the workspace is scanned.
	if k.keeper, err = keeper.StartInNamespaces(k.binary.own, k.plan.PrivateNetwork()); err != nil {
		return err
	}
	if err = k.planPaths(); err != nil {
		k.close()
		return err
	}
	return k.boot()
}

func (k *kept) openWithoutListener(o options, cause error) error {
	const remedy = "run where no other sandbox supervises this process (on WSL2, turn mirrored networking off)"
	switch {
	case k.plan.Landlock == 0:
		return &SetupError{Err: fmt.Errorf("there is neither Landlock nor a seccomp listener (%w), so FIFOs cannot be closed", cause), Remedy: remedy}
	case k.plan.Landlock < plan.LandlockUnixSockets && len(k.plan.Network.UnixSockets) > 0:
		return &SetupError{Err: fmt.Errorf("network.unix_sockets needs Landlock 9 or a seccomp listener: %w", cause), Remedy: remedy}
	case !o.accepts(GapAbsentNames):
		return &SetupError{Err: fmt.Errorf("protected paths that are absent cannot be kept so: %w", cause), Remedy: remedy, Gaps: []Gap{GapAbsentNames}}
	}
	k.plan.Listener, k.noListener = false, cause
	return k.openNamespaces()
}

func (k *kept) openSupervised() (err error) {
	const remedy = "allow user namespaces, or use Linux 5.13 or later with landlock in its lsm= list and no outer seccomp listener"
	if k.plan.Landlock == 0 {
		return &SetupError{Err: fmt.Errorf("there are no user namespaces (%w) and no Landlock", k.noNamespaces), Remedy: remedy}
	}
	k.plan.Namespaces, k.plan.Listener = false, true
	// The keeper makes the directory, so that a host which is killed first leaves none.
	if k.plan.Scratch, err = findScratch(k.policy, func(parent, prefix string) (string, error) {
		return filepath.Join(parent, prefix+rand.Text()[:12]), unix.Access(parent, unix.W_OK)
	}); err != nil {
		return err
	}
	var wall walls.Wall
	if err = k.planPaths(); err == nil {
		wall, err = walls.ForKeeper(k.plan, k.plan.Table(nil))
	}
	if err == nil {
		k.keeper, err = keeper.StartBehind(k.binary.own, wall)
	}
	if err != nil {
		return err
	}
	if err = k.boot(); failedAt(err, keeper.Listener) {
		return &SetupError{Err: fmt.Errorf("there are no user namespaces (%w) and no seccomp listener (%w)", k.noNamespaces, err), Remedy: remedy}
	}
	return err
}

func (k *kept) planPaths() error {
	k.plan.Private, k.plan.Layers = cacheDirs(k.policy, k.plan.Scratch)
	if !k.plan.Namespaces {
		k.plan.Layers = ""
	}
	if k.plan.Entries != nil {
		return nil
	}
	return scan(k.policy, k.plan)
}

// boot completes the plan while the keeper is starting, and has it applied.
func (k *kept) boot() error {
	k.plan.Caches = caches.For(k.policy, k.plan.Private, k.plan.Layers)
	err := k.keeper.Boot(k.plan)
	if err != nil {
		k.close()
	}
	return err
}

func scan(p *policy.Policy, into *plan.Plan) error {
	entries, err := p.Scan()
	if err != nil {
		return err
	}
	mountinfo, err := os.ReadFile("/proc/self/mountinfo")
	at := p.Locations()
	into.SetEntries(entries, credentials.Within(at.Home, at.CodexHome), string(mountinfo))
	return err
}

func kernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return unix.ByteSliceToString(name.Release[:])
}

func checkKernel(release string) error {
	if strings.HasSuffix(release, "-Microsoft") { // WSL2 spells it in lower case
		return &SetupError{Err: errors.New("WSL1 has no Linux kernel to confine commands with"), Remedy: "convert it with: wsl --set-version DISTRIBUTION 2"}
	}
	return nil
}

//go:build linux && (amd64 || arm64)

package keeper

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
)

func (k *keeper) enterView() error {
	err := k.mount(k.table.Load(), k.view.Build)
	if err == nil && k.Plan.PrivateNetwork() {
		err = raiseLoopback()
	}
	// The caches that could have no layer are redirected instead.
	if made := k.view.Layered(); err == nil && len(made) < len(k.layered) {
		k.layered = made
		k.table.Store(k.Plan.Table(made))
		err = k.mount(k.table.Load(), k.view.Build)
	}
	if err != nil {
		return err
	}
	return k.view.Enter(k.viewChanged)
}

// mount has apply make the mounts for t.
func (k *keeper) mount(t *plan.Table, apply func([]plan.Mount) error) error {
	root, err := os.Open(k.view.HostRoot())
	if err != nil {
		return err
	}
	defer root.Close()
	topLevel, err := root.Readdirnames(0)
	if err != nil {
		return err
	}
	k.steps = k.Plan.Mounts(t, topLevel, k.layered, k.steps)
	return apply(k.steps)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, _ := unix.NewIfreq("lo")
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return os.NewSyscallError("bringing loopback up", unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request))
}

//go:build linux && (amd64 || arm64)

package keeper

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/plan"
)

func (k *keeper) enterView() error {
	// An overlay takes as long to mount as all the rest, so the caches' layers
	// are made meanwhile and added last.
	var layering sync.WaitGroup
	layering.Go(func() { k.layered, k.unlock = k.view.Layer(k.Plan.Layers, k.Plan.Home, k.Plan.Caches) })
	err := k.mount(k.table.Load(), nil, k.view.Build)
	if err == nil && k.Plan.PrivateNetwork() {
		err = raiseLoopback()
	}
	if layering.Wait(); err == nil && len(k.layered) > 0 {
		k.table.Store(k.Plan.Table(k.layered))
		err = k.mount(k.table.Load(), k.layered, k.view.Build)
	}
	if err != nil {
		return err
	}
	return k.view.Enter(k.viewChanged)
}

// mount has apply make the mounts for t.
func (k *keeper) mount(t *plan.Table, layered []string, apply func([]plan.Mount) error) error {
	root, err := os.Open(k.view.HostRoot())
	if err != nil {
		return err
	}
	defer root.Close()
	topLevel, err := root.Readdirnames(0)
	if err != nil {
		return err
	}
	return apply(k.Plan.Mounts(t, topLevel, layered))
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

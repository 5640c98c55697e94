//go:build linux && (amd64 || arm64)

package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/supervisor"
	"github.com/cordon/cordon/internal/sysfilter"
	"github.com/cordon/cordon/internal/walls"
)

// setUp applies the plan, and returns the way to the launch socket.
func (k *keeper) setUp() (socket int, err error) {
	p := k.Plan
	if p.Namespaces != (k.view != nil) {
		return -1, errors.New("the keeper is not where its plan expects")
	}
	if p.Namespaces {
		k.layered = k.view.StartLayers(p.Layers, p.Home, p.Caches)
	} else {
		if err := os.Mkdir(p.Scratch, 0o700); err != nil {
			return -1, err
		}
		defer func() {
			if err != nil {
				RemoveScratch(p.Scratch)
			}
		}()
	}
	t := p.Table(k.layered)
	k.table.Store(t)
	k.filters = p.Filter(t, exists)
	if err := k.relyOnMounts(t, p.Entries); err != nil {
		return -1, err
	}
	if err := k.confine(); err != nil {
		return -1, err
	}
	if k.roots, err = k.holdRoots(t); err != nil {
		return -1, err
	}
	if err := errors.Join(k.holdDescriptors(), k.applyLimits()); err != nil {
		return -1, err
	}
	k.chooseDefaults()
	return k.listen()
}

// confine makes the spawner's thread what each command will be, and starts the
// supervisor that answers for it.
func (k *keeper) confine() error {
	k.spawner.start(k.Tags, k.Slack)
	k.family.start()
	// The filter takes a while to load, and needs nothing that follows.
	var listener sysfilter.Listener
	var filterErr error
	var filtering sync.WaitGroup
	filtering.Go(func() { listener, filterErr = k.filter() })
	wall, readable, err := k.enclose()
	if filtering.Wait(); err != nil || filterErr != nil {
		return cmp.Or(err, filterErr)
	}
	if k.spawner.do(func() { err = wall.Enter() }); err == nil && k.filters.Has(sysfilter.Supervised) {
		k.supervisor, err = supervisor.Start(supervisor.Config{
			Plan: k.Plan, Filters: k.filters, Listener: listener, Tags: k.Tags, Readable: readable,
			Unborn: k.spawner.unborn, WithUmask: k.spawner.withUmask, Denied: k.ledger.deny, Answered: k.spawner.noteGarbage, Failed: k.end,
		}, k.table.Load())
	}
	if err == nil && readable.Covers(k.Plan.Workspace) {
		k.spawner.do(func() { err = checkGrantsWork(k.Plan.Workspace) })
	}
	return err
}

func (k *keeper) holdDescriptors() (err error) {
	if k.null, err = unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	for range 2 {
		fd, err := unix.FcntlInt(uintptr(k.null), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return err
		}
		k.reserve = append(k.reserve, fd)
	}
	return nil
}

// enclose builds the commands' view, if there are namespaces, and their wall.
func (k *keeper) enclose() (wall walls.Wall, readable walls.Readable, err error) {
	if !k.Plan.Namespaces {
		wall, readable, err = walls.Supervised(k.Plan, k.table.Load())
	} else if err = k.enterView(); err != nil {
		err = failure(Namespaces, err)
	} else {
		wall, err = walls.InView(k.Plan, k.table.Load(), k.view.HostRoot())
	}
	return wall, readable, err
}

// filter puts the thread that forks commands under seccomp.
func (k *keeper) filter() (listener sysfilter.Listener, err error) {
	if k.filters.Has(sysfilter.Supervised) && k.unsupervisable != nil {
		return listener, failure(Listener, k.unsupervisable)
	}
	k.spawner.do(func() {
		if err = errors.Join(walls.DropCapabilities(), walls.ForgoPrivileges()); err != nil {
			return
		}
		if listener, err = sysfilter.Install(k.filters, k.Plan.Steady()); errors.Is(err, unix.EBUSY) {
			err = failure(Listener, fmt.Errorf("an outer seccomp listener is in place: %w", err))
		} else if err != nil {
			err = fmt.Errorf("installing the seccomp filter: %w", err)
		}
	})
	return listener, err
}

// checkGrantsWork runs as a command would. Landlock knows a file by its inode,
// which some shared folders do not keep.
func checkGrantsWork(workspace string) error {
	fd, err := unix.Open(workspace, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		return unix.Close(fd)
	} else if errors.Is(err, unix.EACCES) && unix.Access(workspace, unix.R_OK) == nil {
		return errors.New("the workspace's file system does not support Landlock; on Docker Desktop, use a named volume")
	}
	return nil
}

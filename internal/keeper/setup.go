//go:build linux && (amd64 || arm64)

package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/stub"
	"github.com/cordon/cordon/internal/supervisor"
	"github.com/cordon/cordon/internal/sysfilter"
	"github.com/cordon/cordon/internal/walls"
	"github.com/cordon/cordon/internal/wire"
	"github.com/cordon/cordon/policy"
)

// setUp applies the plan, and returns the way to the launch socket.
func (k *keeper) setUp() (socket int, err error) {
	p := k.Plan
	if p.Namespaces != (k.view != nil) {
		return -1, errors.New("the keeper is not where its plan expects")
	}
	if !p.Namespaces {
		if err := os.Mkdir(p.Scratch, 0o700); err != nil {
			return -1, err
		}
		defer func() {
			if err != nil {
				RemoveScratch(p.Scratch)
			}
		}()
	}
	k.table = p.Table(nil)
	parts := p.Filter(k.table, func(path string) bool { return unix.Lstat(path, new(unix.Stat_t)) == nil })

	if parts.Has(sysfilter.Names) && !parts.Has(sysfilter.Creates) {
		k.mustRemain = k.table.RootGuards()
	}
	// The filter takes a while to load, and needs nothing that follows.
	k.spawner.start(k.Tags)
	var listener sysfilter.Listener
	var filterErr error
	var filtering sync.WaitGroup
	filtering.Go(func() { listener, filterErr = k.filter(parts) })
	wall, readable, err := k.enclose()
	if filtering.Wait(); err != nil || filterErr != nil {
		return -1, cmp.Or(err, filterErr)
	}
	if k.spawner.do(func() { err = wall.Enter() }); err != nil {
		return -1, err
	}
	if parts.Has(sysfilter.Supervised) {
		if k.supervisor, err = supervisor.Start(supervisor.Config{
			Plan: p, Listener: listener, Tags: k.Tags, Readable: readable,
			Unborn: k.spawner.unborn, WithUmask: k.spawner.withUmask, Denied: k.ledger.deny, Answered: k.spawner.noteGarbage, Failed: k.end,
		}, k.table); err != nil {
			return -1, err
		}
	}
	if readable.Covers(p.Workspace) {
		if k.spawner.do(func() { err = checkGrantsWork(p.Workspace) }); err != nil {
			return -1, err
		}
	}
	if size := uint64(p.Limits.FileSize); size > 0 {
		if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}); err != nil {
			return -1, fmt.Errorf("limiting the size of files: %w", err)
		}
	}
	if k.null, err = unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0); err != nil {
		return -1, err
	}
	for range 2 {
		fd, err := unix.FcntlInt(uintptr(k.null), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return -1, err
		}
		k.reserve = append(k.reserve, fd)
	}
	k.chooseDefaults()
	k.family.start()
	if p.Limits.Processes > 0 || p.Limits.Memory > 0 {
		go k.watchLimits()
	}
	return k.listen()
}

func (k *keeper) chooseDefaults() {
	if k.Plan.Network.Mode == policy.NetworkOff { // projects skip their network tests by it
		k.defaults = []caches.Variable{{Name: "CODEX_SANDBOX_NETWORK_DISABLED", Value: "1"}}
	}
	for _, c := range k.Plan.Caches {
		if slices.Contains(k.layered, c.Host) {
			k.defaults = append(k.defaults, c.Layered...)
		} else {
			k.defaults = append(k.defaults, c.Redirected...)
		}
	}
}

// enclose builds the commands' view, if there are namespaces, and their wall.
func (k *keeper) enclose() (wall walls.Wall, readable walls.Readable, err error) {
	if !k.Plan.Namespaces {
		readable = walls.ReadableIn(k.table)
		wall, err = walls.Supervised(k.Plan, readable)
	} else if err = k.enterView(); err != nil {
		err = failure(Namespaces, err)
	} else {
		wall, err = walls.InView(k.Plan, k.table, k.view.HostRoot())
	}
	return wall, readable, err
}

func (k *keeper) enterView() error {
	if k.Plan.PrivateNetwork() {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("bringing loopback up: %w", err)
		}
	}
	if k.layered, k.unlock = k.view.Layer(k.Plan.Layers, k.Plan.Home, k.Plan.Caches); len(k.layered) > 0 {
		k.table = k.Plan.Table(k.layered)
	}
	if err := k.mount(k.table, k.view.Build); err != nil {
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
	return apply(k.Plan.Mounts(t, topLevel, k.layered))
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, _ := unix.NewIfreq("lo")
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// filter puts the thread that forks commands under seccomp.
func (k *keeper) filter(parts sysfilter.Parts) (listener sysfilter.Listener, err error) {
	if parts.Has(sysfilter.Supervised) && k.unsupervisable != nil {
		return listener, failure(Listener, k.unsupervisable)
	}
	k.spawner.do(func() {
		if err = errors.Join(walls.DropCapabilities(), walls.Wall{}.Enter()); err != nil {
			return
		}
		if listener, err = sysfilter.Install(parts, k.Plan.Landlock != 1); errors.Is(err, unix.EBUSY) {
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

// listen opens the launch socket, and takes its name away again.
func (k *keeper) listen() (handle int, err error) {
	dir, err := unix.Open(k.Plan.Scratch, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(dir)
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return -1, err
	}
	path := ownDescriptor(dir) + "/launch" // short, wherever the directory is
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrUnix{Name: path}), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
		return -1, fmt.Errorf("opening the launch socket: %w", err)
	}
	handle, err = unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err = errors.Join(err, unix.Unlink(path)); err == nil && !k.Plan.Namespaces {
		err = checkOwn(handle)
	}
	if err != nil {
		return -1, fmt.Errorf("hiding the launch socket: %w", err)
	}
	go k.accept(os.NewFile(uintptr(fd), "launch"))
	return handle, nil
}

// checkOwn makes sure that no other sandbox which can write the same temporary
// directory replaced the socket, or gave it a second name.
func checkOwn(handle int) error {
	fd, err := stub.Connect(ownDescriptor(handle))
	if err != nil {
		return err
	}
	defer wire.Close(fd)
	var stat unix.Stat_t
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err = errors.Join(err, unix.Fstat(handle, &stat)); err == nil && (int(peer.Pid) != os.Getpid() || stat.Nlink != 0) {
		return errors.New("it was tampered with")
	}
	return err
}

func ownDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

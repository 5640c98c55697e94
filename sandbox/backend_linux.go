//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/keeper"
	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/wire"
	"github.com/cordon/cordon/policy"
)

// kept is both Linux backends: a keeper holds the sandbox and forks its commands.
type kept struct {
	policy *policy.Policy
	plan   *plan.Plan
	keeper *keeper.Handle
	binary *binary
	// noNamespaces and noListener are why the host lacks those, if it does.
	noNamespaces, noListener error
}

func (k *kept) close() {
	k.keeper.Close()
	if !k.plan.Namespaces {
		keeper.RemoveScratch(k.plan.Scratch) // in case the keeper could not
	}
}

func (k *kept) ask(call keeper.Call) (keeper.Record, []int, error) {
	record, fds, err := k.keeper.Ask(call)
	if err != nil && !errors.As(err, new(*keeper.Failure)) {
		err = fmt.Errorf("%w: %w", ErrClosed, err)
	}
	return record, fds, err
}

func (k *kept) rescan() error {
	var scanned plan.Plan
	if err := scan(k.policy, &scanned); err != nil {
		return err
	}
	_, _, err := k.ask(keeper.Call{Entries: scanned.Entries})
	return err
}

func (k *kept) isPrivate() bool { return k.plan.PrivateNetwork() }

func (k *kept) setVariables(of func(id string) []string) error {
	_, _, err := k.ask(keeper.Call{Variables: of(keeper.CommandPlaceholder)})
	return err
}

func (k *kept) listen(ports []uint16) (listeners []net.Listener, err error) {
	for some := range slices.Chunk(ports, wire.MaxDescriptors) {
		_, fds, askErr := k.ask(keeper.Call{Listen: some})
		err = errors.Join(err, askErr)
		for _, fd := range fds {
			file := os.NewFile(uintptr(fd), "listener")
			if l, fileErr := net.FileListener(file); fileErr != nil {
				err = fileErr
			} else {
				listeners = append(listeners, l)
			}
			_ = file.Close()
		}
	}
	if err != nil {
		for _, l := range listeners {
			_ = l.Close()
		}
	}
	return listeners, err
}

// dial connects a socket that the keeper made, which stays in its network.
func (k *kept) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if !k.isPrivate() {
		return dialHost(ctx, to)
	}
	family, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
	if to.Addr().Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	_, fds, err := k.ask(keeper.Call{Socket: family})
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fds[0]), "socket")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.SetDeadline(time.Now()) })()
	raw, _ := file.SyscallConn()
	if raw.Write(func(fd uintptr) bool {
		err = unix.Connect(int(fd), address)
		return !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY)
	}) != nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(to), Err: err}
	}
	return net.FileConn(file)
}

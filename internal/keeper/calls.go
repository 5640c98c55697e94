//go:build linux && (amd64 || arm64)

package keeper

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/wire"
	"github.com/cordon/cordon/policy"
)

func (k *keeper) handle(call Call) (a Answer, fds []int) {
	var err error
	switch {
	case call.Record != "":
		return Answer{Record: k.ledger.lookUp(call.Record)}, nil
	case call.Entries != nil:
		err = k.update(call.Entries)
	case call.Variables != nil:
		k.variables.Store(&call.Variables)
	case call.Listen != nil:
		fds, err = k.listenTCP(call.Listen)
	default:
		fds = []int{0}
		if fds[0], err = tcpSocket(call.Socket); err != nil {
			fds = nil
		}
	}
	if err != nil {
		wire.Close(fds...)
		return Answer{Failure: failure("", err)}, nil
	}
	return Answer{}, fds
}

// update adds the restrictions of a newer scan.
func (k *keeper) update(entries []policy.Entry) error {
	k.Plan.Narrow(entries)
	t := k.Plan.Table(k.layered)
	if k.supervisor != nil {
		k.supervisor.Update(t)
	}
	if k.view != nil {
		k.view.ForgetMisses()
		k.view.Refresh()
		if err := k.mount(t, k.view.Update); err != nil {
			return err
		}
	}
	k.table.Store(t)
	err := k.relyOnMounts(t, entries)
	if path, stale := k.staleRoot(); stale != nil {
		return fmt.Errorf("%s %q", rootMoved, path)
	}
	return err
}

func tcpSocket(family int) (int, error) {
	return unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
}

func (k *keeper) listenTCP(ports []uint16) (fds []int, err error) {
	const backlog = 4096
	for _, port := range ports {
		fd, err := tcpSocket(unix.AF_INET)
		if err != nil {
			return fds, err
		}
		fds = append(fds, fd)
		if err := errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)}), unix.Listen(fd, backlog)); err != nil {
			return fds, err
		}
		if k.supervisor != nil {
			k.supervisor.OwnListener(fd)
		}
	}
	return fds, nil
}

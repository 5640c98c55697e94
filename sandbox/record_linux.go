//go:build linux && (amd64 || arm64)

package sandbox

import (
	"io/fs"
	"os/exec"
	"syscall"

	"github.com/cordon/cordon/internal/keeper"
	"github.com/cordon/cordon/internal/sockdiag"
	"github.com/cordon/cordon/internal/wire"
)

// addRecord puts in r what the keeper knows of a command.
func (k *kept) addRecord(r *Result, id string) error {
	record, _, err := k.ask(keeper.Call{Record: id})
	switch {
	case err != nil:
		return err
	case record.Refused != nil:
		return refusalError(record.Refused)
	case record.Limit == "" && record.Denials == nil:
		return nil // it may have been forgotten since r was filled
	}
	r.Limit, r.Denials = Limit(record.Limit), nil
	for _, d := range record.Denials {
		if Op(d.Op) != OpConnect || !nobodyThere(d.Target) {
			r.Denials = append(r.Denials, Denial{Op: Op(d.Op), Target: d.Target})
		}
	}
	return nil
}

// nobodyThere reports whether target is a loopback port on which the host has
// no server either, so that the sandbox was not what refused it.
func nobodyThere(target string) bool {
	port, ok := hostPort(target)
	if !ok {
		return false
	}
	listeners, err := sockdiag.Listeners(port)
	return err == nil && len(listeners) == 0
}

func refusalError(r *wire.Reply) error {
	switch {
	case r.Op == wire.OpExec:
		return &exec.Error{Name: r.Object, Err: r.Errno}
	case r.Errno == syscall.ESHUTDOWN:
		return ErrClosed
	}
	return &fs.PathError{Op: r.Op, Path: r.Object, Err: r.Errno}
}

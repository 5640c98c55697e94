//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"io/fs"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/keeper"
	"github.com/cordon/cordon/internal/sockdiag"
	"github.com/cordon/cordon/internal/stub"
	"github.com/cordon/cordon/internal/wire"
)

// ticketOf returns the ticket of a Cmd that a sandbox of this process wrapped.
func ticketOf(cmd *exec.Cmd) (stub.Ticket, bool) {
	t, ok := stub.ParseTicket(cmd.Args)
	return t, ok && filepath.Dir(cmd.Path) == t.Host+"/fd"
}

// programOf returns what cmd runs, whether or not this sandbox has wrapped it.
func (k *kept) programOf(cmd *exec.Cmd) (string, error) {
	t, ok := ticketOf(cmd)
	switch {
	case !ok:
		return cmd.Path, nil
	case t.Sandbox != k.keeper.ID:
		return "", errOtherSandbox
	}
	return t.Path, nil
}

func (k *kept) wrap(cmd *exec.Cmd, id string) error {
	path, err := k.programOf(cmd)
	if err != nil {
		return err
	}
	// Start itself can no longer tell that the program is missing.
	if err := unix.Access(path, unix.F_OK); filepath.IsAbs(path) && errors.Is(err, unix.ENOENT) {
		return &exec.Error{Name: path, Err: err}
	}
	trampoline, err := k.binary.trampoline()
	if err != nil {
		return err
	}
	ticket := stub.Ticket{Host: k.binary.host, Socket: strconv.Itoa(k.keeper.Socket), Sandbox: k.keeper.ID, ID: id, Path: path, Args: commandOf(cmd)}
	cmd.Path, cmd.Args = trampoline, ticket.Argv(trampoline)
	return nil
}

func (k *kept) result(cmd *exec.Cmd) (string, Result, error) {
	t, ok := ticketOf(cmd)
	if !ok {
		return "", Result{}, errors.New("sandbox: the command was not wrapped, or its Path or Args were replaced")
	} else if t.Sandbox != k.keeper.ID {
		return "", Result{}, errOtherSandbox
	}
	var r Result
	err := k.addRecord(&r, t.ID)
	return t.ID, r, err
}

// addRecord adds what the keeper knows of a command to r.
func (k *kept) addRecord(r *Result, id string) error {
	record, _, err := k.ask(keeper.Call{Record: id})
	if err != nil {
		return err
	} else if record.Refused != nil {
		return refusalError(record.Refused)
	}
	r.Limit = Limit(record.Limit)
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
	to, err := netip.ParseAddrPort(target)
	if err != nil || !to.Addr().IsLoopback() && !to.Addr().IsUnspecified() || to.Port() == 53 {
		return false
	}
	listeners, err := sockdiag.Listeners(to.Port())
	return err == nil && len(listeners) == 0
}

func refusalError(r *wire.Reply) error {
	if r.Op == wire.OpExec {
		return &exec.Error{Name: r.Object, Err: r.Errno}
	}
	return &fs.PathError{Op: r.Op, Path: r.Object, Err: r.Errno}
}

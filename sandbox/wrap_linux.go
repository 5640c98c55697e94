//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/stub"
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

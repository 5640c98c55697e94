package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os/exec"
	"syscall"

	"github.com/cordon/cordon/policy"
)

// unconfined is the backend of policy.DangerFullAccess. It only filters the
// environment, as that stands when the command is wrapped.
type unconfined struct{ policy *policy.Policy }

func (u unconfined) report() Report {
	r := Report{Backend: Unconfined}
	if u.policy.Limits() != (policy.Limits{}) {
		r.Missing = []string{"limits: they apply only to confined commands"}
	}
	return r
}

func (u unconfined) wrap(cmd *exec.Cmd, _ string) error {
	cmd.Env = u.policy.Environment().Apply(cmd.Environ())
	return nil
}

func (u unconfined) start(cmd *exec.Cmd, id string) (running, error) {
	own := copyOf(cmd)
	_ = u.wrap(own, id)
	return startChild(own)
}

func (unconfined) result(*exec.Cmd) (string, Result, error) { return "", Result{}, nil }
func (unconfined) rescan() error                            { return nil }
func (unconfined) close()                                   {}

func (unconfined) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return dialHost(ctx, to)
}

func (unconfined) listen([]uint16) ([]net.Listener, error)  { return nil, errors.ErrUnsupported }
func (unconfined) setVariables(func(string) []string) error { return errors.ErrUnsupported }
func (unconfined) isPrivate() bool                          { return false }

// copyOf returns a Cmd with the fields that Run reads.
func copyOf(cmd *exec.Cmd) *exec.Cmd {
	return &exec.Cmd{
		Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, SysProcAttr: cmd.SysProcAttr, WaitDelay: cmd.WaitDelay,
		Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, ExtraFiles: cmd.ExtraFiles,
	}
}

// child is a command that runs as the host's own child process.
type child struct{ cmd *exec.Cmd }

func startChild(cmd *exec.Cmd) (running, error) {
	err := cmd.Start()
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "fork/exec" {
		err = &exec.Error{Name: failed.Path, Err: failed.Err}
	}
	return child{cmd}, err
}

func (c child) signal(sig syscall.Signal) error { return c.cmd.Process.Signal(sig) }

func (c child) wait() (Result, error) {
	err := c.cmd.Wait()
	if c.cmd.ProcessState == nil {
		return Result{}, err
	} else if errors.As(err, new(*exec.ExitError)) {
		err = nil
	}
	return resultOf(c.cmd.ProcessState), err
}

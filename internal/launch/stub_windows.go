package launch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/cordon/cordon/internal/acl"
)

// StubName is the name to give the copy of the program that serves as stub. A
// host can replace a Cmd's whole command line, ticket included, but not this.
const StubName = "cordon-stub.exe"

func isStubCopy() bool {
	self, _ := os.Executable()
	return strings.EqualFold(filepath.Base(self), StubName)
}

// run starts the command in the stub's jobs and waits for it. The error is an
// *fs.PathError if the program is at fault.
func run(t Ticket, o Orders) (status int, err error) {
	token, err := acl.RestrictedToken(o.SIDs)
	if err != nil {
		return 0, err
	}
	cmd := &exec.Cmd{
		Path: t.Path, Args: t.Args, Env: o.environ(os.Environ()), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Token: syscall.Token(token), CmdLine: t.Line},
	}
	if path, err := exec.LookPath(t.Path); (err == nil || errors.Is(err, exec.ErrDot)) && t.Line == "" && isBatchFile(path) {
		if err := interpret(cmd, path); err != nil {
			return 0, err
		}
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console sends the command its own
	if err := cmd.Start(); errors.As(err, new(*exec.Error)) {
		return 0, &fs.PathError{Op: "exec", Path: t.Path, Err: syscall.ERROR_FILE_NOT_FOUND}
	} else if err != nil {
		return 0, err
	}
	_, _ = os.Stdin.Close(), os.Stdout.Close() // so that the host sees the command close them
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// interpret has the system's own cmd.exe run a batch file.
func interpret(cmd *exec.Cmd, batchFile string) error {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	if batchFile, err = filepath.Abs(batchFile); err != nil {
		return err
	}
	cmd.Path = filepath.Join(system, "cmd.exe")
	cmd.SysProcAttr.CmdLine, err = batchLine(batchFile, cmd.Args[1:])
	return err
}

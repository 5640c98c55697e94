package hooks

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"syscall"
)

// command runs a hook in cmd.exe, which has quoting rules of its own.
func command(ctx context.Context, h handler) *exec.Cmd {
	shell := cmp.Or(os.Getenv("COMSPEC"), `C:\Windows\System32\cmd.exe`)
	cmd := exec.CommandContext(ctx, shell)
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: syscall.EscapeArg(shell) + ` /D /S /C "` + h.script() + `"`}
	return cmd
}

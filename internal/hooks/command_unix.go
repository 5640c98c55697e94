//go:build unix

package hooks

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// command runs a hook in the user's shell, in a session of its own so that its
// children end with it and it cannot answer a question on the terminal.
func command(ctx context.Context, h handler) *exec.Cmd {
	shell := os.Getenv("SHELL")
	if !filepath.IsAbs(shell) {
		shell = "/bin/sh"
	}
	cmd := exec.CommandContext(ctx, shell, "-c", h.script())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

//go:build (linux && (amd64 || arm64)) || darwin || windows

package sandbox

import (
	"errors"
	"os/exec"
)

// A wrapped Cmd's Args are a ticket, which each platform reads with ticketOf.

var errOtherSandbox = errors.New("sandbox: the command belongs to another sandbox")

// commandOf returns the arguments of what cmd runs, wrapped or not.
func commandOf(cmd *exec.Cmd) []string {
	if t, ok := ticketOf(cmd); ok {
		return t.Args
	} else if len(cmd.Args) == 0 {
		return []string{cmd.Path}
	}
	return cmd.Args
}

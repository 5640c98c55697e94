//go:build !(linux && (amd64 || arm64)) && !darwin && !windows

package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"

	"github.com/cordon/cordon/policy"
)

func openBackend(*policy.Policy, options) (backend, error) {
	return nil, &SetupError{
		Err:    fmt.Errorf("there is no backend for %s/%s: %w", runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported),
		Remedy: "use Linux on amd64 or arm64, macOS or Windows",
	}
}

func commandOf(cmd *exec.Cmd) []string { return cmd.Args }

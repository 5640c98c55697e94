//go:build (linux && (amd64 || arm64)) || darwin || windows

package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/cordon/cordon/policy"
)

// Every backend runs a program outside the sandbox: the host's own, or a helper.

// builtAsProgram reports whether the executable starts with Go's init functions.
var builtAsProgram = sync.OnceValue(func() bool {
	info, ok := debug.ReadBuildInfo()
	return !ok || !slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
})

func needsHelper() error {
	return &SetupError{Err: errors.New("this program cannot run itself again, being a plugin or a library"), Remedy: "name a cordon binary with sandbox.WithHelper"}
}

// vetHelper returns the helper's absolute path, unless commands could put
// another program there.
func vetHelper(p *policy.Policy, helper string) (string, error) {
	path, err := filepath.Abs(helper)
	if err != nil {
		return "", badHelper(helper, err)
	}
	if p.Check(path).Access == policy.Write || p.Check(filepath.Dir(path)).Access == policy.Write {
		return "", badHelper(helper, errors.New("commands could replace it"))
	}
	return path, nil
}

func badHelper(helper string, err error) error {
	return &SetupError{Err: fmt.Errorf("the helper %q: %w", helper, err), Remedy: "install cordon outside the writable roots"}
}

//go:build linux && (amd64 || arm64)

package keeper

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/caches"
	"github.com/cordon/cordon/policy"
)

// chooseDefaults picks the variables that a command gets unless it has its own.
func (k *keeper) chooseDefaults() {
	if k.Plan.Network.Mode == policy.NetworkOff { // projects skip their network tests by it
		k.defaults = []caches.Variable{{Name: "CODEX_SANDBOX_NETWORK_DISABLED", Value: "1"}}
	}
	for _, c := range k.Plan.Caches {
		if slices.Contains(k.layered, c.Host) {
			k.defaults = append(k.defaults, c.Layered...)
		} else {
			k.defaults = append(k.defaults, c.Redirected...)
		}
	}
}

// environment is what the command starts with.
func (c *command) environment() []string {
	env := caches.Apply(c.Plan.Environment.Apply(c.Env), c.defaults)
	if !c.mayWriteTemp(env) {
		env = caches.Set(env, "TMPDIR="+c.Plan.Scratch)
	}
	if variables := c.variables.Load(); variables != nil {
		for _, entry := range *variables {
			env = caches.Set(env, strings.ReplaceAll(entry, CommandPlaceholder, c.ID))
		}
	}
	return env
}

func (c *command) mayWriteTemp(env []string) bool {
	writable := func(dir string) bool {
		return filepath.IsAbs(dir) && c.table.Load().At(filepath.Clean(dir)).Access == policy.Write
	}
	dir := cmp.Or(caches.Get(env, "TMPDIR"), "/tmp")
	if writable(dir) || !filepath.IsAbs(dir) {
		return true
	}
	dir, _ = filepath.EvalSymlinks(dir)
	return writable(dir)
}

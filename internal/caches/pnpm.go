package caches

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cordon/cordon/policy"
)

// pnpm must be told where its store is: left alone, it finds that it cannot link
// to it, and makes another in the project.
func pnpm(at policy.Locations) tool {
	const before11, from11 = "npm_config_store_dir", "pnpm_config_store_dir"
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), map[string]string{
		"darwin": filepath.Join(at.Home, "Library"), "windows": os.Getenv("LOCALAPPDATA"),
	}[runtime.GOOS], filepath.Join(at.Home, ".local", "share"))
	store := cmp.Or(os.Getenv(from11), os.Getenv(before11), filepath.Join(cmp.Or(os.Getenv("PNPM_HOME"), filepath.Join(data, "pnpm")), "store"))
	return tool{"pnpm", before11, store, func(c *Cache, own string, offline bool) {
		c.Layered, c.Redirected = append(c.Layered, variable(from11, store)), append(c.Redirected, variable(from11, own))
		if c.Layerable && offline { // from 11, it must be told not to write its index
			c.Redirected = append(slices.Clone(c.Layered), variable("pnpm_config_frozen_store", "true"))
		}
	}}
}

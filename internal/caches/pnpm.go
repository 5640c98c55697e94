package caches

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cordon/cordon/internal/pathtree"
)

// pnpm must be told where its store is: left alone, it finds that it cannot link
// to it, and makes another in the project.
func pnpm(h *host) tool {
	const before11, from11 = "npm_config_store_dir", "pnpm_config_store_dir"
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), map[string]string{
		"darwin": filepath.Join(h.Home, "Library"), "windows": os.Getenv("LOCALAPPDATA"),
	}[runtime.GOOS], filepath.Join(h.Home, ".local", "share"))
	store := cmp.Or(os.Getenv(from11), os.Getenv(before11), filepath.Join(cmp.Or(os.Getenv("PNPM_HOME"), filepath.Join(data, "pnpm")), "store"))
	return tool{"pnpm", from11, store, func(c *Cache, own string, offline bool) {
		if h.inProject("pnpm-lock.yaml") { // npm warns of this one
			c.Layered, c.Redirected = append(c.Layered, variable(before11, store)), append(c.Redirected, variable(before11, own))
		}
		if c.Layerable && offline { // from 11, it must be told not to write its index
			c.Redirected = append(slices.Clone(c.Layered), variable("pnpm_config_frozen_store", "true"))
		}
	}}
}

// runtimeDir is where pnpm, from 12, must write a lock. The host's stays if
// clients need it to find a socket that they are granted.
func runtimeDir(sockets []string) tool {
	const name = "XDG_RUNTIME_DIR"
	return tool{"runtime", "", cmp.Or(os.Getenv(name), "/tmp"), func(c *Cache, own string, _ bool) {
		c.Layerable = false
		if !slices.ContainsFunc(sockets, func(path string) bool { return pathtree.Within(path, c.Host) || pathtree.Within(c.Host, path) }) {
			c.Redirected = []Variable{variable(name, filepath.Dir(own))} // it must exist
		}
	}}
}

package caches

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/policy"
)

// maxMirrored bounds the work of mirroring to a fraction of a second.
const maxMirrored = 5000

// npm finds the cache as npm does, since the variable outranks every file.
func npm(h *host, fill bool) tool {
	name := "npm_config_cache"
	if upper := strings.ToUpper(name); os.Getenv(name) == "" && os.Getenv(upper) != "" {
		name = upper
	}
	setting := func(npmrc map[string]string) string {
		value := strings.Trim(npmrc["cache"], `"'`)
		if comment := strings.IndexAny(value, ";#"); comment >= 0 && value == npmrc["cache"] { // unless quoted
			value = strings.TrimSpace(value[:comment])
		}
		if rest, ok := strings.CutPrefix(strings.Replace(value, "${HOME}", "~", 1), "~/"); ok {
			value = filepath.Join(h.Home, rest)
		}
		if strings.Contains(value, "${") {
			return ""
		}
		return value
	}
	// Commands can edit the project's file, so it counts only for a cache that needs nothing.
	project := setting(h.settings(filepath.Join(h.workspace, ".npmrc")))
	if project != "" && h.access(project) != policy.Write {
		project = ""
	}
	user := setting(h.userSettings(filepath.Join(h.Home, ".npmrc")))
	return tool{"npm", name, cmp.Or(os.Getenv(name), project, user, filepath.Join(h.Home, ".npm")), npmOffline(h, fill)}
}

// npmOffline allows for npm writing to its cache even to read it. The private one
// gets the host's files one by one or, where that is not worth it, their two
// read-only directories.
func npmOffline(h *host, fill bool) redirect {
	return func(c *Cache, own string, offline bool) {
		if !c.Layerable || !offline {
			return
		}
		parts := []string{"_cacache/index-v5", "_cacache/content-v2"}
		if _, err := os.Stat(filepath.Join(h.workspace, "package.json")); !fill || err != nil || mirror(h, own, c.Host, parts) != nil {
			c.Redirected[0].Value = own + "-offline"
			link(own+"-offline", c.Host, parts...)
		}
	}
}

// mirror links the host's content and copies its index, to which npm appends.
func mirror(h *host, own, cache string, parts []string) error {
	root, err := os.OpenRoot(filepath.Dir(own))
	if err != nil {
		return err
	}
	defer root.Close()
	// Whatever npm stores passes through this directory.
	passage, err := os.Stat(filepath.Join(cache, "_cacache", "tmp"))
	if err != nil {
		return err
	}
	stamp := filepath.Join(filepath.Base(own), "mirrored")
	if done, err := root.Stat(stamp); err == nil && done.ModTime().Equal(passage.ModTime()) {
		return nil
	}
	tooLarge := stamp + "-never"
	if _, err := root.Lstat(tooLarge); err == nil {
		return fs.ErrInvalid
	}
	var files []string
	for _, part := range parts {
		if err := fs.WalkDir(os.DirFS(cache), part, func(name string, entry fs.DirEntry, err error) error {
			if h.access(filepath.Join(cache, name)) == policy.Deny {
				return fs.ErrPermission // a copy would show it, and one without it would last
			}
			if err == nil && entry.Type().IsRegular() {
				if files = append(files, name); len(files) > maxMirrored {
					_ = root.MkdirAll(tooLarge, 0o700)
					return fs.ErrInvalid
				}
			}
			return err
		}); err != nil {
			return err
		}
	}
	for _, name := range files {
		from, to := filepath.Join(cache, name), filepath.Join(filepath.Base(own), name)
		_, _ = root.MkdirAll(filepath.Dir(to), 0o700), root.Remove(to)
		if !strings.HasPrefix(name, parts[0]) {
			_ = root.Symlink(from, to)
		} else if index, err := h.read(from); err == nil {
			// Exclusively, since a command may have left a FIFO there.
			if f, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
				_, _ = f.Write(index)
				_ = f.Close()
			}
		}
	}
	_ = root.MkdirAll(stamp, 0o700)
	return root.Chtimes(stamp, passage.ModTime(), passage.ModTime())
}

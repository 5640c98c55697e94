package caches

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cordon/cordon/internal/nofollow"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/textfile"
	"github.com/cordon/cordon/policy"
)

// maxFile bounds a file of settings, or of npm's index.
const maxFile = 1 << 20

// host looks at the host's files. It runs unconfined, and what it reads reaches
// commands, so it reads only what they could.
type host struct {
	policy.Locations
	workspace string
	check     func(path string) (resolved string, e policy.Entry)
	steered   bool // commands can change a file that says where caches are
}

func (h *host) access(path string) policy.Access {
	_, e := h.check(path)
	return e.Access
}

// canChoose reports whether commands can change what is at an absolute path, or where it leads.
func (h *host) canChoose(path string) bool {
	target, _ := realpath.Resolve(path)
	return h.access(path) == policy.Write ||
		slices.ContainsFunc(target.Links, func(link string) bool { return h.access(filepath.Dir(link)) == policy.Write })
}

// read returns a regular file that is not denied.
func (h *host) read(path string) ([]byte, error) {
	resolved, e := h.check(path)
	if resolved == "" || e.Access == policy.Deny {
		return nil, fs.ErrNotExist
	}
	f, err := nofollow.OpenFile(resolved, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFile))
}

// settings reads a file of NAME=value lines.
func (h *host) settings(file string) map[string]string {
	raw, _ := h.read(file)
	text, _ := io.ReadAll(textfile.Decode(bytes.NewReader(raw)))
	values := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if name, value, ok := strings.Cut(line, "="); ok {
			values[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return values
}

// userSettings reads one that may say where a cache is.
func (h *host) userSettings(file string) map[string]string {
	values := h.settings(file)
	h.steered = h.steered || len(values) > 0 && h.canChoose(realpath.Join(h.workspace, file))
	return values
}

// userCache is the directory that holds State, or a link to it.
func (h *host) userCache() string {
	dir := cmp.Or(os.Getenv("XDG_CACHE_HOME"), map[string]string{
		"darwin": filepath.Join(h.Home, "Library", "Caches"), "windows": os.Getenv("LOCALAPPDATA"),
	}[runtime.GOOS], filepath.Join(h.Home, ".cache"))
	if state, _ := h.check(filepath.Join(dir, "cordon")); state == h.State && filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Dir(h.State) // the policy had an environment of its own
}

// inProject reports whether name is in the workspace, or above it up to the project's root.
func (h *host) inProject(name string) bool {
	for dir := range pathtree.Lineage(h.workspace) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return true
		}
		if len(dir) <= len(h.ProjectRoot) {
			break
		}
	}
	return false
}

//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/policy"
)

// An open that the policy allows is left to the kernel where a wall would refuse
// it anyway, should the caller change its arguments after the check.

// plainlyReadable is the quick way for the commonest call. It only predicts
// that the wall will allow it: if the caller then cheats, the wall refuses.
func (c *call) plainlyReadable(from int, path string) bool {
	if !c.rules.wallDecidesReads || path == "" {
		return false
	}
	if path[0] != '/' {
		var dir string
		err := c.inProc(func(p *procFiles) (err error) { dir, err = c.linkText(p.dir, descriptorLink(from)); return err })
		if err != nil || !filepath.IsAbs(dir) {
			return false
		}
		path = dir + "/" + path
	}
	if clean := filepath.Clean(path); c.wallAllowsReading(clean) {
		if _, err := c.hold(openPath(unix.AT_FDCWD, path, 0)); !errors.Is(err, unix.ELOOP) {
			return err == nil || errors.Is(err, unix.ENOENT)
		}
	}
	// A link, such as /lib, could lead anywhere.
	fd, err := c.hold(unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}))
	if err == nil {
		path, err = c.pathOf(fd)
	}
	return err == nil && c.wallAllowsReading(path)
}

// wallAllowsReading reports whether the kernel can be left to read path.
func (c *call) wallAllowsReading(path string) bool {
	return c.rules.wallDecidesReads && c.rules.At(path).Access != policy.Deny && (c.Plan.Namespaces || c.Readable.Covers(path))
}

// wallDecides reports whether the kernel may be left to open n, which the
// policy allows.
func (c *call) wallDecides(n *node, flags int) bool {
	if flags&unix.O_CREAT != 0 {
		return false // the path could become that of an absent name
	}
	if c.Plan.Namespaces {
		return c.Plan.Landlock > 0 || need(flags) == policy.Read
	}
	return need(flags) == policy.Read && c.wallAllowsReading(n.path) && n.dir >= 0
}

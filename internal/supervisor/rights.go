//go:build linux && (amd64 || arm64)

package supervisor

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/policy"
)

// deleted is what the kernel appends to the path of a file that has lost it.
const deleted = " (deleted)"

// access says what the caller may do to n.
func (c *call) access(n *node) policy.Access {
	former, wasDeleted := strings.CutSuffix(n.path, deleted)
	switch {
	case !filepath.IsAbs(n.path), strings.HasPrefix(n.path, "/memfd:") && n.exists() && n.stat.Nlink == 0:
		if n.is(unix.S_IFDIR) || !n.exists() {
			return policy.Deny
		}
		return policy.Write // a pipe, a socket or memory, which the caller already holds
	case wasDeleted:
		return min(c.accessAs(n, former), c.accessAs(n, n.path))
	}
	return c.accessAs(n, n.path)
}

func (c *call) accessAs(n *node, path string) policy.Access {
	e := c.rules.At(c.respell(path))
	if c.shared(e.Path) && path != e.Path {
		top, _, nested := strings.Cut(path[len(e.Path)+1:], "/")
		stat := n.stat
		if nested && unix.Lstat(e.Path+"/"+top, &stat) != nil || (nested || n.exists()) && !c.owned.has(&stat) {
			return policy.Deny
		}
	}
	return e.Access
}

// shared reports whether dir holds the host's entries beside the sandbox's own.
func (c *call) shared(dir string) bool {
	return !c.Plan.Namespaces && (dir == plan.SharedMemory || dir == plan.Terminals)
}

// respell returns path as the table spells it, if the file system ignores case.
// Where neither spelling exists, it assumes so.
func (c *call) respell(path string) string {
	restricted, prefix := c.rules.Lookalike(path)
	if restricted == "" {
		return path
	}
	var ours, theirs unix.Stat_t // zero if absent
	_, _ = unix.Lstat(restricted, &ours), unix.Lstat(prefix, &theirs)
	if idOf(&ours) != idOf(&theirs) {
		return path
	}
	return restricted + path[len(prefix):]
}

// hidden reports whether path lies under a denied path that exists. Under one
// that does not, there is nothing to refuse.
func (c *call) hidden(path string) bool {
	e := c.rules.At(path)
	return e.Access == policy.Deny && unix.Lstat(e.Path, new(unix.Stat_t)) == nil
}

func (c *call) refuse(need policy.Access, path string) error {
	if need == policy.Write {
		c.deny(Write, path)
	} else {
		c.deny(Read, path)
	}
	return unix.EACCES
}

// require checks that n exists and allows need.
func (c *call) require(n *node, need policy.Access) error {
	switch {
	case !n.exists() && !c.hidden(n.path):
		return unix.ENOENT
	case c.access(n) < need:
		return c.refuse(need, n.path)
	}
	return nil
}

// requireOwn checks that the file itself may be changed. A device may be
// writable, yet its node is the host's.
func (c *call) requireOwn(n *node) error {
	if err := c.require(n, policy.Write); err != nil {
		return err
	}
	if plan.IsDevice(n.path) && filepath.Dir(n.path) != plan.Terminals || n.path == plan.Terminals+"/ptmx" || c.shared(n.path) {
		return unix.EPERM
	}
	return nil
}

// requireName checks that n's name may be added to its directory or taken from
// it. Where a name is pinned, only a new directory will do.
func (c *call) requireName(n *node, newDirectory bool) error {
	path := c.respell(n.path)
	if n.dir < 0 || c.access(n) < policy.Write || c.rules.Above(path).Access < policy.Write ||
		plan.IsDevice(path) || c.rules.Pinned(path) && !newDirectory {
		return c.refuse(policy.Write, n.path)
	}
	return nil
}

// claim notes a new entry of a shared directory as the sandbox's own.
func (c *call) claim(n *node) {
	if pathtree.Within(n.path, plan.SharedMemory) && c.shared(filepath.Dir(n.path)) {
		c.owned.add(n.dir, n.name)
	}
}

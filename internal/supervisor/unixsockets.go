//go:build linux && (amd64 || arm64)

package supervisor

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/sockdiag"
)

// abstractName is unique among open sockets; each kind has names of its own.
type abstractName struct {
	name string
	kind int
}

// path returns the path in a Unix address, or "" if it is abstract or empty.
func (a address) path() string { return unix.ByteSliceToString(a[2:]) }

func unixAddress(path string) address {
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), path...)
}

func (c *call) bindUnix(s socket, a address) error {
	if a.path() == "" {
		return c.bindAbstract(s, a)
	}
	// The socket must bear the caller's own spelling of the path, so the kernel
	// resolves it a second time. No command can make it lead elsewhere meanwhile.
	c.naming.Lock()
	defer c.naming.Unlock()
	cwd, err := c.descriptor(unix.AT_FDCWD)
	if err != nil {
		return err
	}
	n, err := c.walk(unix.AT_FDCWD, a.path(), asNew)
	if err == nil {
		err = c.requireName(n, false)
	}
	if errors.Is(err, unix.EEXIST) {
		return unix.EADDRINUSE
	} else if err != nil {
		return err
	}
	if !c.leadsTo(cwd, a.path(), n) {
		cwd, a = n.dir, unixAddress(n.name)
	}
	if err := c.create(func() error {
		defer unix.Fchdir(c.root) //nolint:errcheck // only so as not to keep the directory busy
		if err := unix.Fchdir(cwd); err != nil {
			return err
		}
		return s.call(unix.SYS_BIND, a)
	}); err != nil {
		return err
	}
	c.owned.add(n.dir, n.name)
	return nil
}

// leadsTo reports whether path, from cwd, means n to the keeper as well.
func (c *call) leadsTo(cwd int, path string, n *node) bool {
	if len(path) < len(n.name) {
		return false
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	dir, err := c.hold(unix.Openat2(cwd, path[:len(path)-len(n.name)]+".", &how))
	var ours, theirs unix.Stat_t
	return err == nil && unix.Fstat(dir, &ours) == nil && unix.Fstat(n.dir, &theirs) == nil && idOf(&ours) == idOf(&theirs)
}

func (c *call) bindAbstract(s socket, a address) error {
	if err := c.bindTo(s, a); err != nil || c.Plan.PrivateNetwork() {
		return err
	}
	name := string(a[2:])
	if bound, _ := unix.Getsockname(s.fd); name == "" && bound != nil { // the kernel chose one
		name = "\x00" + bound.(*unix.SockaddrUnix).Name[1:]
	}
	c.sockets.mu.Lock()
	defer c.sockets.mu.Unlock()
	maps.DeleteFunc(c.sockets.abstract, func(_ abstractName, inode uint64) bool { return !sockdiag.UnixOpen(inode) })
	c.sockets.abstract[abstractName{name, s.kind}] = s.inode
	return nil
}

// admitUnix checks that a leads to a socket of the sandbox, or to one that the
// policy names. It returns an address that cannot lead anywhere else.
func (c *call) admitUnix(s socket, a address) (address, error) {
	switch {
	case a.family() != unix.AF_UNIX || len(a) == 2:
		return nil, unix.EINVAL
	case a.path() == "":
		return a, c.admitAbstract(abstractName{string(a[2:]), s.kind})
	}
	n, err := c.walk(unix.AT_FDCWD, a.path(), follow)
	switch {
	case err != nil:
		return nil, err
	case !n.exists():
		return nil, unix.ENOENT
	case !n.is(unix.S_IFSOCK):
		return nil, unix.ECONNREFUSED
	case !c.owned.has(&n.stat) && !slices.Contains(c.Plan.Network.UnixSockets, n.path):
		if abandoned(n) {
			return nil, unix.ECONNREFUSED // by which a server knows to replace it
		}
		c.deny(UnixSocket, n.path)
		return nil, unix.EACCES
	}
	return unixAddress(n.handle()), nil
}

// abandoned reports whether no socket is bound to a socket file. Connecting a
// datagram socket tells, and reaches no server.
func abandoned(n *node) bool {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return errors.Is(unix.Connect(fd, &unix.SockaddrUnix{Name: n.handle()}), unix.ECONNREFUSED)
}

func (c *call) admitAbstract(name abstractName) error {
	if c.Plan.PrivateNetwork() {
		return nil
	}
	c.sockets.mu.Lock()
	inode, ok := c.sockets.abstract[name]
	c.sockets.mu.Unlock()
	if !ok || !sockdiag.UnixOpen(inode) {
		c.deny(UnixSocket, "@"+name.name[1:])
		return unix.ECONNREFUSED
	}
	return nil
}

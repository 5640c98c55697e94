//go:build linux && (amd64 || arm64)

package supervisor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/policy"
)

const maxLinks = 40 // as in the kernel

// node is where a path led, held by descriptors that no later change to the
// file system can redirect.
type node struct {
	dir  int    // the directory that holds it, or -1 if a descriptor led here
	name string // its name there, with any trailing slash
	fd   int    // -1 if it is absent
	stat unix.Stat_t
	path string // not absolute for a pipe or a socket
}

func (n *node) exists() bool          { return n.fd >= 0 }
func (n *node) is(format uint32) bool { return n.exists() && n.stat.Mode&unix.S_IFMT == format }

// handle is a path that leads to exactly this file, even if it is a link.
func (n *node) handle() string { return procfs.Descriptor(n.fd) }

func (n *node) holdsEntries() bool {
	dir, err := os.OpenFile(n.handle(), unix.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

// following says what to do with a link at the end of a path.
type following int

const (
	asName   following = iota // nothing: the call is about the name itself
	asNew                     // fail with EEXIST, as for anything else that is there
	noFollow                  // follow it only before a trailing slash
	follow
)

// locate resolves a path argument as the kernel would for the caller.
func (c *call) locate(arg at, how following) (*node, error) {
	path, err := c.text(arg.address)
	if err != nil {
		return nil, err
	}
	return c.walk(arg.dir, path, how)
}

// walk follows links itself, because /proc/self would mean the keeper.
func (c *call) walk(from int, path string, how following) (n *node, err error) {
	dir := c.root
	if path == "" {
		return nil, unix.ENOENT
	} else if path[0] != '/' {
		if dir, err = c.descriptor(from); err != nil {
			return nil, err
		}
	}
	for links := 0; links <= maxLinks; links++ {
		if path[0] == '/' {
			dir = c.root
		}
		var name, rest string // rest follows name, if that is a link on the way
		if dir, name, rest, err = c.advance(dir, path); err != nil {
			return nil, err
		}
		if rest == "" && how == asNew {
			return c.vacancy(dir, name)
		}
		switch n, err = c.child(dir, name); {
		case err != nil, rest == "" && how == asName:
			return n, err
		case rest != "" && !n.exists():
			return nil, unix.ENOENT
		}
		wantDir := strings.HasSuffix(name, "/")
		if n.is(unix.S_IFLNK) && (rest != "" || how == follow || wantDir) {
			var target string
			if target, n, err = c.readLink(n); err != nil {
				return nil, err
			}
			if target != "" {
				if dir, path = n.dir, target; wantDir {
					path += "/" + rest
				}
				continue
			}
		}
		switch {
		case wantDir && n.exists() && !n.is(unix.S_IFDIR):
			return nil, unix.ENOTDIR
		case rest == "":
			return n, nil
		}
		dir, path = n.fd, rest
	}
	return nil, unix.ELOOP
}

// advance goes from dir to the directory that holds the last name of path, or
// the first link before it.
func (c *call) advance(dir int, path string) (holder int, name, rest string, err error) {
	if path = strings.TrimLeft(path, "/"); path == "" {
		path = "."
	}
	cut := strings.LastIndexByte(strings.TrimRight(path, "/"), '/') + 1
	for linked := false; cut > 0; {
		step := cut // all the way, unless there is a link
		if linked {
			step = len(path) - len(strings.TrimLeft(path[strings.IndexByte(path, '/'):], "/"))
		}
		next, err := c.hold(openPath(dir, path[:step], unix.O_DIRECTORY))
		switch {
		case err == nil:
			dir, path, cut = next, path[step:], cut-step
		case !errors.Is(err, unix.ELOOP):
			return -1, "", "", c.lost(dir, path, err)
		case linked:
			return dir, path[:step], path[step:], nil
		default:
			linked = true
		}
	}
	return dir, path, "", nil
}

func openPath(dir int, path string, flags uint64) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// child looks at one name, without following it.
func (c *call) child(dir int, name string) (*node, error) {
	bare := strings.TrimRight(name, "/")
	fd, err := c.hold(openPath(dir, bare, unix.O_NOFOLLOW))
	if err == nil {
		n, err := c.describe(fd)
		if errors.Is(err, unix.ENAMETOOLONG) {
			n.path, err = c.pathOf(dir)
			n.path += "/" + bare
		}
		n.dir, n.name = dir, name
		return n, err
	} else if !errors.Is(err, unix.ENOENT) {
		return nil, err
	}
	return c.absent(dir, name)
}

// vacancy is child for a name that must be absent, so nothing need be opened.
func (c *call) vacancy(dir int, name string) (*node, error) {
	err := unix.Fstatat(dir, strings.TrimRight(name, "/"), new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW)
	if !errors.Is(err, unix.ENOENT) {
		return nil, cmp.Or(err, error(unix.EEXIST))
	}
	return c.absent(dir, name)
}

func (c *call) absent(dir int, name string) (*node, error) {
	parent, err := c.pathOf(dir)
	return &node{dir: dir, name: name, fd: -1, path: filepath.Join(parent, name)}, err
}

// describe says what an open file is, and where it is now.
func (c *call) describe(fd int) (n *node, err error) {
	n = &node{dir: -1, fd: fd}
	if err = unix.Fstat(fd, &n.stat); err == nil {
		n.path, err = c.pathOf(fd)
	}
	return n, err
}

// pathOf returns where an open file is. For a directory too deep for the kernel
// to name, it is a path under the nearest that it can: no entry lies deeper.
func (c *call) pathOf(fd int) (string, error) {
	path, err := c.linkText(c.ownFD, strconv.Itoa(fd))
	if !errors.Is(err, unix.ENAMETOOLONG) {
		return path, err
	}
	parent, upErr := openPath(fd, "..", 0)
	if upErr != nil {
		return "", err
	}
	defer unix.Close(parent)
	path, err = c.pathOf(parent)
	return path + "/…", err
}

func (c *call) linkText(dir int, name string) (string, error) {
	n, err := unix.Readlinkat(dir, name, c.buf[:])
	return string(c.buf[:max(n, 0)]), err
}

// readLink returns a link's text and the link. One of /proc that stands for an
// open file has no text worth reading: then it returns that file.
func (c *call) readLink(link *node) (string, *node, error) {
	var fs unix.Statfs_t
	if err := unix.Fstatfs(link.fd, &fs); err != nil {
		return "", nil, err
	}
	switch {
	case fs.Type == unix.PROC_SUPER_MAGIC && !pathtree.Within(link.path, "/proc"):
		return "", nil, unix.EACCES // its process ids may not be ours
	case link.path == "/proc/self", link.path == "/proc/thread-self":
		pid, err := c.pid()
		if link.path == "/proc/self" {
			return strconv.Itoa(pid), link, err
		}
		return strconv.Itoa(pid) + "/task/" + strconv.Itoa(int(c.tid)), link, err
	case processOf(link.path) == 0:
		text, err := c.linkText(link.fd, "")
		return text, link, err
	case !c.inside(processOf(link.path)):
		return "", nil, unix.EACCES
	}
	fd, err := c.hold(unix.Openat(link.dir, strings.TrimRight(link.name, "/"), unix.O_PATH|unix.O_CLOEXEC, 0))
	if err != nil {
		return "", nil, err
	}
	n, err := c.describe(fd)
	return "", n, err
}

// processOf returns the process whose /proc directory holds path, or 0.
func processOf(path string) int {
	rest, ok := strings.CutPrefix(path, "/proc/")
	if !ok {
		return 0
	}
	name, _, _ := strings.Cut(rest, "/")
	pid, _ := strconv.Atoi(strings.TrimSuffix(name, deleted))
	return pid
}

// lost reports a path that could not be followed into a denied directory as a
// denial, since a mount may be what hid the rest of it.
func (c *call) lost(dir int, path string, err error) error {
	if from, pathErr := c.pathOf(dir); pathErr == nil && c.hidden(filepath.Join(from, path)) {
		return c.refuse(policy.Read, filepath.Join(from, path))
	}
	return err
}

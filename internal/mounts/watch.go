//go:build linux && (amd64 || arm64)

package mounts

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/plan"
)

const pollInterval = 100 * time.Millisecond

// watcher notices when a guarded path, or a directory above one, is created,
// removed or replaced. Once the user's inotify quota is spent, it reports a change every
// time that it is asked.
type watcher struct {
	root   string
	fd     int
	file   *os.File
	dirs   map[int32]string
	names  map[string]bool
	buf    []byte
	blind  chan struct{}
	giveUp func()
}

func newWatcher(root string) *watcher {
	w := &watcher{root: root, dirs: map[int32]string{}, buf: make([]byte, 4096), blind: make(chan struct{})}
	w.giveUp = sync.OnceFunc(func() { close(w.blind) })
	var err error
	if w.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		w.giveUp()
	} else {
		w.file = os.NewFile(uintptr(w.fd), "inotify")
	}
	return w
}

// cover watches the directories above each guard, as they are now.
func (w *watcher) cover(steps []plan.Mount) {
	w.names = map[string]bool{}
	watched := map[string]bool{}
	var add func(path string)
	add = func(path string) {
		if path == "/" || w.names[path] {
			return
		}
		w.names[path] = true
		dir := filepath.Dir(path)
		add(dir) // from the top down, so that no new directory slips between two watches
		if watched[dir] {
			return
		}
		watched[dir] = true
		id, err := unix.InotifyAddWatch(w.fd, w.root+dir, unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		if err == nil {
			w.dirs[int32(id)] = dir
		} else if !absent(err) {
			w.giveUp()
		}
	}
	for _, m := range steps {
		if m.Guard && !pathtree.Within(m.Path, "/proc") {
			add(m.Path)
		}
	}
}

// changed drains the events and reports whether one of them matters.
func (w *watcher) changed() (changed bool) {
	for {
		n, err := unix.Read(w.fd, w.buf)
		if err != nil {
			break
		}
		for event := w.buf[:n]; len(event) > 0; {
			id := int32(binary.NativeEndian.Uint32(event))
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(event[12:])
			name := unix.ByteSliceToString(event[unix.SizeofInotifyEvent:end])
			changed = changed || id < 0 /* overflow */ || w.names[filepath.Join(w.dirs[id], name)]
			event = event[end:]
		}
	}
	select {
	case <-w.blind:
		return true
	default:
		return changed
	}
}

// run calls refresh whenever changed may be true.
func (w *watcher) run(refresh func()) {
	if conn, err := w.file.SyscallConn(); err == nil {
		go conn.Read(func(uintptr) bool { refresh(); return false }) //nolint:errcheck // it waits for the life of the process
	}
	<-w.blind
	for range time.Tick(pollInterval) {
		refresh()
	}
}

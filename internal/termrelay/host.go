//go:build linux && (amd64 || arm64)

package termrelay

import (
	"sync"

	"golang.org/x/sys/unix"
)

// hostTerminal is a terminal of the host's, with the settings that the host gave it.
type hostTerminal struct {
	device   uint32
	settings unix.Termios
}

// altered holds the relays that have made their host's terminal raw. Several
// can share one, and only the first of them saw its real settings.
var altered = struct {
	sync.Mutex
	by map[*Relay]bool
}{by: map[*Relay]bool{}}

func alteredBy(device uint32) *Relay {
	for r := range altered.by {
		if r.host.device == device {
			return r
		}
	}
	return nil
}

// hostTerminalOf returns the terminal of fd, and the settings that it has now.
func hostTerminalOf(fd int) (t hostTerminal, now *unix.Termios, err error) {
	altered.Lock()
	defer altered.Unlock()
	if now, err = unix.IoctlGetTermios(fd, unix.TCGETS); err != nil {
		return t, nil, err
	}
	t.settings = *now
	t.device, err = unix.IoctlGetUint32(fd, unix.TIOCGDEV)
	if other := alteredBy(t.device); other != nil {
		t = other.host
	}
	return t, now, err
}

func (r *Relay) alter(raw *unix.Termios) {
	altered.Lock()
	defer altered.Unlock()
	if *raw != r.host.settings {
		_ = unix.IoctlSetTermios(r.input, unix.TCSETS, raw)
		altered.by[r] = true
	}
}

// Restore gives the host's terminal its settings back, unless another Relay has its keyboard.
func (r *Relay) Restore() {
	altered.Lock()
	defer altered.Unlock()
	if !altered.by[r] {
		return
	}
	if delete(altered.by, r); alteredBy(r.host.device) == nil {
		_ = unix.IoctlSetTermios(r.input, unix.TCSETS, &r.host.settings)
	}
}

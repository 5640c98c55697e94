package sandbox

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/cordon/cordon/internal/proxy"
)

// refusalLog names commands, and remembers what the proxy refused each.
type refusalLog struct {
	clock atomic.Uint64 // orders commands and refusals

	mu      sync.Mutex
	refused []refusal // oldest first
}

type refusal struct {
	command uint64 // 0 if the client named none
	target  string
	remedy  string
	at      uint64
}

const (
	refusalsKept       = 1000
	refusalsPerCommand = 100
)

// nextID names a command. Its proxy credentials carry the name.
func (l *refusalLog) nextID() string { return strconv.FormatUint(l.clock.Add(1), 10) }

// note keeps each command's refusals once, so that one that tries again and again pushes out no others'.
func (l *refusalLog) note(r proxy.Refusal) {
	command, _ := strconv.ParseUint(r.Client, 10, 64)
	now := refusal{command, r.Target(), r.Remedy, l.clock.Add(1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	own := 0
	for i, old := range l.refused {
		if old.command == command && old.target == now.target {
			l.refused[i].at = now.at
			return
		} else if old.command == command {
			own++
		}
	}
	if own < refusalsPerCommand || command == 0 {
		l.refused = append(l.refused[max(0, len(l.refused)+1-refusalsKept):], now)
	}
}

// refusals returns what the proxy refused a command. A client that named none
// counts for every command that was named before it was refused.
func (l *refusalLog) refusals(id string) (denials []Denial) {
	command, _ := strconv.ParseUint(id, 10, 64)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.refused {
		if r.command != command && (r.command != 0 || r.at < command) || len(denials) == refusalsPerCommand {
			continue
		}
		if !slices.ContainsFunc(denials, func(d Denial) bool { return d.Target == r.target }) {
			denials = append(denials, Denial{Op: OpConnect, Target: r.target, Remedy: r.remedy})
		}
	}
	return denials
}

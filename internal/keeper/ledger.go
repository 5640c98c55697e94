//go:build linux && (amd64 || arm64)

package keeper

import (
	"slices"
	"sync"

	"github.com/cordon/cordon/internal/proctag"
	"github.com/cordon/cordon/internal/supervisor"
	"github.com/cordon/cordon/internal/wire"
)

// The bounds on what is remembered.
const (
	maxDenials = 100  // for each command
	maxRecords = 1000 // of commands that have ended
)

// ledger holds the Records of running commands, and of the last to end.
type ledger struct {
	mu      sync.Mutex
	running []*entry
	past    []*entry // oldest first
}

type entry struct {
	tag proctag.Tag
	id  string
	Record
}

func (l *ledger) open(tag proctag.Tag, id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = append(l.running, &entry{tag: tag, id: id})
}

func (l *ledger) refuse(id string, refused *wire.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retire(&entry{id: id, Refused: refused})
}

// ended reports whether there is anything to tell of the command.
func (l *ledger) ended(tag proctag.Tag) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.running, func(e *entry) bool { return e.tag == tag })
	if i < 0 {
		return false
	}
	e := l.running[i]
	l.running = slices.Delete(l.running, i, i+1)
	l.retire(e)
	return len(e.Denials) > 0 || e.Limit != ""
}

func (l *ledger) retire(e *entry) { l.past = append(l.past[max(0, len(l.past)+1-maxRecords):], e) }

// with runs f on the newest entry that matches.
func (l *ledger) with(matches func(*entry) bool, f func(*entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entries := range [][]*entry{l.running, l.past} {
		for _, e := range slices.Backward(entries) {
			if matches(e) {
				f(e)
				return
			}
		}
	}
}

func tagged(tag proctag.Tag) func(*entry) bool { return func(e *entry) bool { return e.tag == tag } }

func (l *ledger) deny(tag proctag.Tag, d supervisor.Denial) {
	l.with(tagged(tag), func(e *entry) {
		if len(e.Denials) < maxDenials && !slices.Contains(e.Denials, d) {
			e.Denials = append(e.Denials, d)
		}
	})
}

func (l *ledger) limit(tag proctag.Tag, limit Limit) {
	l.with(tagged(tag), func(e *entry) { e.Limit = limit })
}

func (l *ledger) lookUp(id string) (r Record) {
	l.with(func(e *entry) bool { return e.id == id }, func(e *entry) { r = e.Record })
	return r
}

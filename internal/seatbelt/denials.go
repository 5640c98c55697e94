package seatbelt

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// Denial is a refusal from the system log. Op is one of package sandbox's.
type Denial struct{ Op, Target string }

// ledger sorts the system log's messages by command.
type ledger struct {
	sandbox Mark

	mu      sync.Mutex
	denials map[string][]Denial
	order   []string                 // the keys of denials, oldest first
	awaited map[string]chan struct{} // closed at the first message for an id
}

func newLedger(sandbox Mark) *ledger {
	return &ledger{sandbox: sandbox, denials: map[string][]Denial{}, awaited: map[string]chan struct{}{}}
}

// read takes the output of "log stream --style ndjson" until it ends.
func (l *ledger) read(stream io.Reader) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var event struct {
			EventMessage string
			ProcessID    int
		}
		// Any process can log such words, but only the kernel as process 0.
		if json.Unmarshal(lines.Bytes(), &event) == nil && event.ProcessID == 0 {
			l.note(event.EventMessage)
		}
	}
}

// note takes a message such as "Sandbox: sh(7) deny(1) file-write-create /a\nMARK".
func (l *ledger) note(message string) {
	const keptCommands, keptDenials = 1000, 100
	end := strings.LastIndexByte(message, '\n')
	id, ours := l.sandbox.commandIn(message[end+1:])
	if !ours || end < 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if seen, ok := l.awaited[id]; ok {
		close(seen)
		delete(l.awaited, id)
		return
	}
	d, ok := parseDenial(message[:end])
	known := l.denials[id]
	if !ok || len(known) == keptDenials || slices.Contains(known, d) {
		return
	}
	if l.denials[id] = append(known, d); known == nil {
		l.order = append(l.order, id)
	}
	if len(l.order) > keptCommands {
		delete(l.denials, l.order[0])
		l.order = l.order[1:]
	}
}

// parseDenial leaves out what no policy could grant, such as system services.
func parseDenial(text string) (d Denial, ok bool) {
	_, text, _ = strings.Cut(text, ") deny(")
	_, text, _ = strings.Cut(text, ") ")
	operation, target, _ := strings.Cut(text, " ")
	switch {
	case strings.HasPrefix(operation, "file-read"), strings.HasPrefix(operation, "process-exec"):
		d.Op = "read"
	case strings.HasPrefix(operation, "file-write"), operation == "file-link":
		d.Op = "write"
	case operation == "network-outbound" && strings.HasPrefix(target, "/"):
		d.Op = "unix-socket"
	case operation == "network-outbound":
		d.Op, target = "connect", strings.TrimPrefix(target, "remote:")
	case operation == "signal":
		d.Op = "signal"
	}
	d.Target = target
	return d, d.Op != "" && target != ""
}

// catchUp has provoke cause a denial for id, and reports whether that came
// through in time. The log is in order, so all before it have too.
func (l *ledger) catchUp(id string, provoke func(Mark), patience time.Duration) bool {
	seen := make(chan struct{})
	l.mu.Lock()
	l.awaited[id] = seen
	l.mu.Unlock()
	provoke(l.sandbox.Command(id))
	select {
	case <-seen:
		return true
	case <-time.After(patience):
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.awaited, id)
		return false
	}
}

func (l *ledger) of(id string) []Denial {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.denials[id])
}

package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// MaxOutput is the most bytes that a hook may write to each stream.
	MaxOutput = 1 << 20

	// grace is how long to wait for a hook's leftover children, and at Close for async hooks.
	grace = time.Second
)

// Set is the hooks that may run.
type Set struct {
	dir   string
	hooks []hook

	background context.Context // of async hooks
	stop       context.CancelFunc
	running    sync.WaitGroup
	mu         sync.Mutex
	closed     bool
}

func newSet(dir string, hooks []hook) *Set {
	s := &Set{dir: dir, hooks: hooks}
	s.background, s.stop = context.WithCancel(context.Background())
	return s
}

// Close ends the async hooks that are still running after a moment's grace.
func (s *Set) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	defer s.stop()
	defer time.AfterFunc(grace, s.stop).Stop()
	s.running.Wait()
}

// Input is what a hook reads.
type Input struct {
	Event          Event   `json:"hook_event_name"`
	SessionID      string  `json:"session_id"`
	TurnID         string  `json:"turn_id"`
	TranscriptPath *string `json:"transcript_path"`
	Dir            string  `json:"cwd"`
	Model          string  `json:"model"`
	PermissionMode string  `json:"permission_mode"`
	Tool           string  `json:"tool_name"`
	ToolInput      any     `json:"tool_input"`
	ToolUseID      *string `json:"tool_use_id,omitempty"`
}

// Outcome is what the hooks of one event said. Denial outranks Err, which outranks the rest.
type Outcome struct {
	Denial  string          // why a hook denied the call
	Err     error           // why a hook gave no usable answer
	Allowed bool            // a PermissionRequest hook said yes
	Updated json.RawMessage // a PreToolUse hook rewrote the tool's input
}

// Has reports whether any hook runs at event.
func (s *Set) Has(event Event) bool {
	return slices.ContainsFunc(s.hooks, func(h hook) bool { return h.event == event })
}

// Run runs the matching hooks at once, and waits for those that are not async.
func (s *Set) Run(ctx context.Context, in Input) Outcome {
	names := []string{in.Tool}
	if in.Tool == "apply_patch" {
		names = append(names, "Edit", "Write")
	}
	outcomes := make([]Outcome, len(s.hooks))
	var wg sync.WaitGroup
	for i, h := range s.hooks {
		switch {
		case h.event != in.Event || !slices.ContainsFunc(names, h.matches):
		case h.Async:
			s.startAsync(h, in)
		default:
			wg.Go(func() { outcomes[i] = h.run(ctx, s.dir, in) })
		}
	}
	wg.Wait()

	var all Outcome
	for i, o := range outcomes {
		if o.Updated != nil && all.Updated != nil && !bytes.Equal(o.Updated, all.Updated) {
			o.Err = errors.New("rewrites a call that another hook rewrote differently")
		}
		if o.Err != nil && all.Err == nil {
			all.Err = fmt.Errorf("hook %s: %w", s.hooks[i].key, o.Err)
		}
		if o.Updated != nil {
			all.Updated = o.Updated
		}
		all.Denial, all.Allowed = cmp.Or(all.Denial, o.Denial), all.Allowed || o.Allowed
	}
	if all.Denial != "" || all.Err != nil {
		all.Allowed, all.Updated = false, nil
	}
	return all
}

func (s *Set) startAsync(h hook, in Input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Go(func() { h.run(s.background, s.dir, in) })
	}
}

func (h hook) run(ctx context.Context, dir string, in Input) Outcome {
	input, err := encode(in)
	if err != nil {
		return Outcome{Err: err}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ctx, release := context.WithTimeoutCause(ctx, h.timeout(), fmt.Errorf("no answer within %v", h.timeout()))
	defer release()

	stdout, stderr := boundedBuffer{full: cancel}, boundedBuffer{full: cancel}
	cmd := command(ctx, h.handler)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, bytes.NewReader(input), &stdout, &stderr, grace
	err = cmd.Run()
	complaint := strings.TrimSpace(string(stderr.bytes))
	switch {
	case ctx.Err() != nil:
		return Outcome{Err: context.Cause(ctx)}
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return parseReply(h.event, stdout.bytes)
	case complaint == "":
		return Outcome{Err: err}
	case cmd.ProcessState.ExitCode() == 2:
		return Outcome{Denial: complaint}
	}
	return Outcome{Err: fmt.Errorf("%w: %.200s", err, complaint)}
}

// boundedBuffer ends its hook rather than pass MaxOutput.
type boundedBuffer struct {
	bytes []byte
	full  context.CancelCauseFunc
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.bytes)+len(p) > MaxOutput {
		err := fmt.Errorf("more than %d bytes of output", MaxOutput)
		b.full(err)
		return 0, err
	}
	b.bytes = append(b.bytes, p...)
	return len(p), nil
}

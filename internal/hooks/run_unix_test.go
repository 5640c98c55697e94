//go:build unix

package hooks

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const allows = `echo '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}'`

func runHandlers(t *testing.T, dir string, handlers ...handler) Outcome {
	t.Setenv("SHELL", "/bin/sh")
	var hooks []hook
	for _, h := range handlers {
		hooks = append(hooks, hook{h, PermissionRequest, "key", func(tool string) bool { return tool == "Write" }})
	}
	s := newSet(dir, hooks)
	defer s.Close()
	return s.Run(t.Context(), Input{Event: PermissionRequest, Tool: "apply_patch"})
}

func TestOnlyACleanYesAllows(t *testing.T) {
	yes := handler{Command: allows}
	assert.Equal(t, Outcome{Allowed: true}, runHandlers(t, t.TempDir(), yes, handler{Command: "true"}))
	assert.Equal(t, Outcome{Denial: "no"}, runHandlers(t, t.TempDir(), yes, handler{Command: "echo no >&2; exit 2"}))
	for command, want := range map[string]string{"exit 2": "status 2", allows + "; exit 1": "status 1", "yes": "bytes of output", "yes >&2": "bytes of output"} {
		o := runHandlers(t, t.TempDir(), yes, handler{Command: command})
		assert.ErrorContains(t, o.Err, want)
		assert.False(t, o.Allowed, command)
	}
}

func TestTimeoutEndsTheHooksChildren(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "held"), 0o600))
	released := make(chan string)
	go func() {
		f, _ := os.Open(filepath.Join(dir, "held"))
		text, _ := io.ReadAll(f)
		released <- string(text)
	}()
	o := runHandlers(t, dir, handler{Command: allows + "; (sleep 5; echo survived) > held", Timeout: new(uint32(1))})
	assert.ErrorContains(t, o.Err, "no answer within 1s")
	assert.False(t, o.Allowed)
	assert.Empty(t, <-released)
}

func TestAsyncHookRunsButHasNoSay(t *testing.T) {
	dir := t.TempDir()
	assert.Equal(t, Outcome{}, runHandlers(t, dir, handler{Command: "touch ran; " + allows, Async: true}))
	assert.FileExists(t, filepath.Join(dir, "ran"))
}

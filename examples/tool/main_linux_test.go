package main

import (
	"context"
	"io/fs"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
	"github.com/cordon/cordon/sandbox"
)

// deadline is a context whose time runs out when the test says so.
type deadline struct {
	context.Context
	passed chan struct{}
}

func (d deadline) Done() <-chan struct{} { return d.passed }

func (d deadline) Err() error {
	select {
	case <-d.passed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func TestShellTool(t *testing.T) {
	f := policytest.Load(t, "-- repo/.git/HEAD --\n-- outside/ --", policy.Options{Mode: policy.WorkspaceWrite})
	sb, err := sandbox.New(f.Policy, sandbox.WithDenials())
	require.NoError(t, err)
	defer sb.Close()
	tool := shellTool{sandbox: sb, dir: f.Policy.Dir(), timeout: time.Minute}
	call := func(script string) string {
		report, err := tool.call(t.Context(), script)
		require.NoError(t, err)
		return report
	}

	assert.Equal(t, "1\n[exit status 0]\n", call("echo $NO_COLOR | tee note"))
	assert.FileExists(t, f.Path("repo/note"))

	assert.Contains(t, call("touch ../outside/file"), `[the sandbox denied write "`+f.Path("outside/file")+`": to allow it`)
	assert.NoFileExists(t, f.Path("outside/file"))

	assert.Equal(t, "[exit status 0]\n", call("sleep 60 &"))

	require.NoError(t, syscall.Mkfifo(f.Path("repo/started"), 0o600))
	ctx := deadline{t.Context(), make(chan struct{})}
	go func() { _, _ = os.ReadFile(f.Path("repo/started")); close(ctx.passed) }()
	report, err := tool.call(ctx, "sleep 60 & : > started; sleep 60")
	require.NoError(t, err)
	assert.Equal(t, "[timed out]\n", report)

	tool.dir = f.Path("absent")
	_, err = tool.call(t.Context(), "true")
	assert.ErrorIs(t, err, fs.ErrNotExist)

	tool.dir = f.Policy.Dir()
	require.NoError(t, sb.Close())
	_, err = tool.call(t.Context(), "touch late")
	assert.ErrorIs(t, err, sandbox.ErrClosed)
	assert.NoFileExists(t, f.Path("repo/late"))
}

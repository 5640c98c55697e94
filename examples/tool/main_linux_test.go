package main

import (
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
	"github.com/cordon/cordon/sandbox"
)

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

	tool.timeout = 200 * time.Millisecond
	assert.Equal(t, "[timed out]\n", call("sleep 60 & sleep 60"))

	tool.dir = f.Path("absent")
	_, err = tool.call(t.Context(), "true")
	assert.ErrorIs(t, err, fs.ErrNotExist)

	tool.dir = f.Policy.Dir()
	require.NoError(t, sb.Close())
	_, err = tool.call(t.Context(), "touch late")
	assert.ErrorIs(t, err, sandbox.ErrClosed)
	assert.NoFileExists(t, f.Path("repo/late"))
}

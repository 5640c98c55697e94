//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"context"
	"io"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/sandbox"
)

func TestTerminalThatNobodyReads(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		master, tty := w.terminal()
		cmd := w.place(exec.Command("seq", "1000000000"))
		cmd.Stdout, cmd.WaitDelay = tty, 100*time.Millisecond
		sb := w.sandbox()
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		done := make(chan error, 1)
		go func() { _, err := sb.Run(ctx, cmd); done <- err }()
		select {
		case err := <-done:
			require.ErrorIs(t, err, context.DeadlineExceeded)
		case <-time.After(time.Minute):
			t.Error("Run outlasts its context")
			go func() { _, _ = io.Copy(io.Discard, master) }()
			require.Error(t, <-done)
		}
	})
}

func TestTerminalOfTwoCommands(t *testing.T) {
	each(t, append(backends(), control), func(t *testing.T, w *world) {
		master, tty := w.terminal()
		go func() { _, _ = io.Copy(io.Discard, master) }()
		modes := func() unix.Termios {
			settings, err := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
			require.NoError(t, err)
			return *settings
		}
		start := func(cmd *exec.Cmd) *sandbox.Process {
			cmd.Stdin, cmd.Stdout = tty, tty
			p, err := w.sandbox().Start(t.Context(), w.place(cmd))
			require.NoError(t, err)
			return p
		}
		before := modes()
		first, second := start(actor("await go")), start(shell("head -n 1 > typed"))
		w.write("go")
		_, _ = first.Wait()
		require.Equal(t, w.unconfined, modes() == before, "the second still has the keyboard")
		_, _ = master.WriteString("a line\r")
		_, _ = second.Wait()
		require.Equal(t, "a line\n", w.read("typed"))
		require.Equal(t, before, modes())
	})
}

func TestWallTimeOnATerminalThatNobodyReads(t *testing.T) {
	each(t, backends(), func(t *testing.T, w *world) {
		w.config = "cordon.limits.wall_time = '500ms'\n"
		_, tty := w.terminal()
		cmd := w.place(exec.Command("seq", "1000000000"))
		cmd.Stdout = tty
		sb := w.sandbox()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		res, err := sb.Run(ctx, cmd)
		require.NoError(t, err)
		require.Equal(t, sandbox.LimitWallTime, res.Limit)
	})
}

//go:build linux && (amd64 || arm64)

package proctag

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAwaitGivesUpOnProcessesThatGoOn(t *testing.T) {
	tags, err := NewRange()
	require.NoError(t, err)
	var pids []int
	for range 3 {
		cmd := exec.Command("sleep", "60")
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		tag := unix.Rlimit{Cur: uint64(tags.Low), Max: uint64(tags.Low)}
		require.NoError(t, unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_LOCKS, &tag, nil))
		pids = append(pids, cmd.Process.Pid)
	}
	members, err := tags.Members()
	require.NoError(t, err)
	require.ElementsMatch(t, pids, members)
	ended := func(pid int) bool {
		var info unix.Siginfo
		require.NoError(t, unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil))
		return info.Signo != 0
	}

	tags.Await(10)
	for _, pid := range pids {
		require.False(t, ended(pid))
		require.NoError(t, unix.Kill(pid, unix.SIGKILL))
	}
	tags.Await(60_000)
	for _, pid := range pids {
		require.True(t, ended(pid))
	}
}

package proxy

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestLoopbackIsNotPaced(t *testing.T) {
	conn := dial(t, tcpServer(t, echo))
	unpace(conn)
	raw, err := conn.SyscallConn()
	require.NoError(t, err)
	var algorithm string
	require.NoError(t, raw.Control(func(fd uintptr) {
		algorithm, err = unix.GetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION)
	}))
	require.NoError(t, err)
	require.Equal(t, "reno", algorithm)
	requireEcho(t, conn)
}

//go:build linux && (amd64 || arm64)

package wire

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func pair(t *testing.T) (ends [2]syscall.RawConn, files [2]*os.File) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_NONBLOCK, 0)
	require.NoError(t, err)
	for i, fd := range fds {
		files[i] = os.NewFile(uintptr(fd), "end")
		ends[i], _ = files[i].SyscallConn()
		t.Cleanup(func() { _ = files[i].Close() })
	}
	return ends, files
}

func TestRequestLargerThanTheSocketsBuffer(t *testing.T) {
	ends, files := pair(t)
	sent := Request{Path: "/\xff", Args: []string{"", strings.Repeat("x", 2<<20)}, Env: []string{}, Slots: []int{0, 9}, Umask: 0o22, LeadsGroup: true}
	go func() { assert.NoError(t, Write(ends[0], &sent, make([]int, MaxDescriptors)...)); _ = files[0].Close() }()
	var got Request
	fds, err := Read(ends[1], &got)
	require.NoError(t, err)
	defer Close(fds...)
	require.Equal(t, sent, got)
	require.Len(t, fds, MaxDescriptors)
	_, err = Read(ends[1], &got)
	require.ErrorIs(t, err, syscall.ECONNRESET)
}

func TestEveryTruncationIsRefused(t *testing.T) {
	ends, _ := pair(t)
	var whole codec
	(&Request{Path: "path", Args: []string{"a", "b"}, Slots: []int{1}}).fields(&whole)
	for size := range whole.buf {
		require.NoError(t, Send(ends[0], whole.buf[:size]))
		_, err := Read(ends[1], new(Request))
		require.ErrorIs(t, err, syscall.EBADMSG)
	}
}

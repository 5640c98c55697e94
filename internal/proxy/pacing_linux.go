package proxy

import (
	"net"

	"golang.org/x/sys/unix"
)

// unpace keeps BBR, where it is the default, off a loopback connection. There it
// has no network to measure, and its pauses cost a third of the speed.
func unpace(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if peer, ok := tcp.RemoteAddr().(*net.TCPAddr); ok && peer.IP.IsLoopback() {
		raw, _ := tcp.SyscallConn()
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
	}
}

package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// trickleSize is the buffer that a quiet direction holds.
	trickleSize = 4 << 10
	// burstTime is how long a busy direction is left to io.Copy at a time.
	burstTime = 200 * time.Millisecond
	// drainTime is how long one direction may go on after the other has failed.
	drainTime = 2 * time.Second
)

// join copies between a and b in both directions, passing on a half-close or a reset, and closes
// both when the two directions have ended. It takes over their deadlines, and calls active when bytes move.
func join(a, b net.Conn, active func()) {
	closeBoth := func() { a.Close(); b.Close() }
	defer closeBoth()
	_, _ = a.SetDeadline(time.Time{}), b.SetDeadline(time.Time{})
	unpace(a)
	unpace(b)

	var both sync.WaitGroup
	direction := func(dst, src net.Conn) {
		if relay(dst, src, active) == nil {
			_ = closeWrite(dst)
			return
		}
		if tcp, ok := dst.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0) // closing then resets, so a cut stream does not look whole
		}
		// A server may answer and hang up during an upload; its answer should still arrive.
		time.AfterFunc(drainTime, closeBoth)
	}
	both.Go(func() { direction(a, b) })
	direction(b, a)
	both.Wait()
}

// relay copies src to dst. Between sockets on Linux io.Copy splices, which is fastest but holds a
// 1 MiB pipe until it returns, and a user has a quota of 64 such pipes. So it runs in short
// bursts, and only while src fills the buffer.
func relay(dst, src net.Conn, active func()) error {
	buf := make([]byte, trickleSize)
	for {
		n, err := src.Read(buf)
		if n > 0 {
			active()
			if _, err := dst.Write(buf[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if n == len(buf) {
			_ = src.SetReadDeadline(time.Now().Add(burstTime))
			if _, err := io.Copy(dst, src); !errors.Is(err, os.ErrDeadlineExceeded) {
				return err
			}
			_ = src.SetReadDeadline(time.Time{})
		}
	}
}

// closeWrite tells the peer that nothing more is coming, by hanging up if there is no other way.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

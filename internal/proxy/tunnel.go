package proxy

import (
	"bufio"
	"context"
	"net"
	"time"
)

// tunnel serves a CONNECT or SOCKS5 request that was read through in. The protocol's reply to the
// outcome comes from reply.
func (s *Server) tunnel(c *client, in *bufio.Reader, req request, reply func(error) []byte) {
	_ = c.SetDeadline(time.Time{})
	ctx, stopWatching := untilHangUp(c, in)
	remote, err := s.connect(ctx, req)
	stopWatching()
	if err != nil {
		_, _ = c.Write(reply(err))
		return
	}
	defer remote.Close()
	defer context.AfterFunc(c.ctx, func() { remote.Close() })()
	if _, err := c.Write(reply(nil)); err != nil {
		return
	}
	if early, _ := in.Peek(in.Buffered()); len(early) > 0 {
		if _, err := remote.Write(early); err != nil {
			return
		}
	}
	join(c.Conn, remote, c.active)
}

func (s *Server) connect(ctx context.Context, req request) (net.Conn, error) {
	req.scheme = "https"
	route, err := s.admit(ctx, req)
	if err != nil {
		return nil, err
	}
	hop, err := s.dialFirstHop(ctx, route)
	if err != nil || route.upstream == nil {
		return hop, err
	}
	remote, err := s.throughUpstream(ctx, hop, route)
	if err != nil {
		hop.Close()
	}
	return remote, err
}

// untilHangUp returns a context that ends if the client leaves, so that nobody is kept waiting
// over a question about it. Only after stop may in be used again.
func untilHangUp(c *client, in *bufio.Reader) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if _, err := in.Peek(1); err != nil {
			cancel()
		}
	}()
	return ctx, func() {
		_ = c.SetReadDeadline(time.Unix(1, 0))
		<-done
		cancel()
	}
}

package proxy

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// client is an accepted connection. It holds one of the server's slots until whoever serves it
// calls Close, and is cut off when it falls idle or the server closes.
type client struct {
	net.Conn
	ctx     context.Context // ends when the client is cut off or closed
	active  func()          // restarts the idle time-out
	release func()
	peeked  []byte
}

func (s *Server) newClient(conn net.Conn) *client {
	s.running.Add(1)
	ctx, cancel := context.WithCancel(s.ctx)
	context.AfterFunc(ctx, func() { conn.Close() })
	idle := time.AfterFunc(s.limits.idle, cancel)
	return &client{
		Conn:   conn,
		ctx:    ctx,
		active: func() { idle.Reset(s.limits.idle) },
		release: sync.OnceFunc(func() {
			idle.Stop()
			cancel()
			<-s.slots
			s.running.Done()
		}),
	}
}

// peek returns the first byte, and leaves it for Read.
func (c *client) peek() (byte, error) {
	c.peeked = make([]byte, 1)
	_, err := io.ReadFull(c.Conn, c.peeked)
	return c.peeked[0], err
}

func (c *client) Read(p []byte) (int, error) {
	if n := copy(p, c.peeked); n > 0 {
		c.peeked = nil
		return n, nil
	}
	return c.count(c.Conn.Read(p))
}

func (c *client) Write(p []byte) (int, error) { return c.count(c.Conn.Write(p)) }

func (c *client) count(n int, err error) (int, error) {
	if n > 0 {
		c.active()
	}
	return n, err
}

// CloseWrite lets net/http deliver an early response before it hangs up.
func (c *client) CloseWrite() error { return closeWrite(c.Conn) }

func (c *client) Close() error {
	defer c.release()
	return c.Conn.Close()
}

// oneClient is a listener that hands a single client to net/http.
type oneClient struct {
	client   *client
	accepted bool
}

func (l *oneClient) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.client, nil
}

func (l *oneClient) Addr() net.Addr { return l.client.LocalAddr() }
func (l *oneClient) Close() error   { return nil }

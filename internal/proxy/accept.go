package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// accept hands each client of l to serve, until ctx ends or l is closed, and closes l. It puts a
// value in slots for each client, which must be taken out when that has gone; while slots is full,
// clients wait. So they cannot use up the host's descriptors.
func accept(ctx context.Context, l net.Listener, slots chan struct{}, serve func(net.Conn)) error {
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	for {
		slots <- struct{}{} // the end of ctx ends every client, which frees the slots
		conn, err := l.Accept()
		if err == nil {
			serve(conn)
			continue
		}
		<-slots
		if ctx.Err() != nil {
			return nil
		} else if errors.Is(err, net.ErrClosed) {
			return err
		}
		time.Sleep(20 * time.Millisecond) // out of descriptors or memory, until a client leaves
	}
}

// Forward joins each client of l to a connection from dial, and judges nothing. When ctx ends it
// closes l and every connection, and returns.
func Forward(ctx context.Context, l net.Listener, dial func(context.Context) (net.Conn, error)) {
	forward(ctx, l, dial, defaultLimits.clients)
}

func forward(ctx context.Context, l net.Listener, dial func(context.Context) (net.Conn, error), clients int) {
	var serving sync.WaitGroup
	defer serving.Wait()
	slots := make(chan struct{}, clients)
	_ = accept(ctx, l, slots, func(client net.Conn) {
		serving.Go(func() {
			defer func() { client.Close(); <-slots }()
			if server, err := dial(ctx); err == nil {
				defer context.AfterFunc(ctx, func() { client.Close(); server.Close() })()
				join(client, server, func() {})
			}
		})
	})
}

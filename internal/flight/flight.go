// Package flight lets callers that want the same thing at the same time share
// one call. Unlike singleflight's, the call lasts while anyone waits for it,
// and no longer.
package flight

import (
	"context"
	"sync"
)

// Group is a set of calls in progress. The zero value is ready.
type Group[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]*call[V]
}

type call[V any] struct {
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	value   V
	err     error
}

// Do returns the result of fn, or of the call with this key that is in
// progress. fn gets the first caller's context values.
func (g *Group[K, V]) Do(ctx context.Context, key K, fn func(context.Context) (V, error)) (value V, err error) {
	if err := ctx.Err(); err != nil {
		return value, err
	}
	c := g.join(ctx, key, fn)
	select {
	case <-c.done:
		return c.value, c.err
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.waiters--; c.waiters == 0 {
		g.end(key, c)
	}
	return value, ctx.Err()
}

func (g *Group[K, V]) join(ctx context.Context, key K, fn func(context.Context) (V, error)) *call[V] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c := g.calls[key]; c != nil {
		c.waiters++
		return c
	}
	if g.calls == nil {
		g.calls = map[K]*call[V]{}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c := &call[V]{waiters: 1, cancel: cancel, done: make(chan struct{})}
	g.calls[key] = c
	go func() {
		defer close(c.done)
		c.value, c.err = fn(ctx)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.end(key, c)
	}()
	return c
}

// end cancels c and lets the next caller start afresh. g.mu is held.
func (g *Group[K, V]) end(key K, c *call[V]) {
	c.cancel()
	if g.calls[key] == c {
		delete(g.calls, key)
	}
}

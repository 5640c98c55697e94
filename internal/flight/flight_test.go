package flight

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestCallLastsWhileAnyoneWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Group[string, int]
		var calls []context.Context
		var leave [2]context.CancelFunc
		for i := range leave {
			var ctx context.Context
			ctx, leave[i] = context.WithCancel(t.Context())
			go func() {
				_, err := g.Do(ctx, "key", func(ctx context.Context) (int, error) {
					calls = append(calls, ctx)
					<-ctx.Done()
					return 0, ctx.Err()
				})
				assert.ErrorIs(t, err, context.Canceled)
			}()
			synctest.Wait()
		}
		assert.Len(t, calls, 1)
		leave[0]()
		synctest.Wait()
		assert.NoError(t, calls[0].Err())
		leave[1]()
		synctest.Wait()
		assert.Error(t, calls[0].Err())

		got, err := g.Do(t.Context(), "key", func(context.Context) (int, error) { return 7, nil })
		assert.NoError(t, err)
		assert.Equal(t, 7, got)
	})
}

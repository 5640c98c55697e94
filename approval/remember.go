package approval

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
)

// remembers reports whether every one of keys was approved for the session.
func (g *Gate) remembers(keys []string) bool {
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool {
		_, ok := g.remembered.Load(key)
		return !ok
	})
}

// remember keeps an answer for as long as it was given.
func (g *Gate) remember(ctx context.Context, choice Choice, keys []string, rule string) error {
	if choice == Session {
		for _, key := range keys {
			g.remembered.Store(key, true)
		}
	}
	if choice != Always {
		return nil
	}
	g.saving.Lock()
	defer g.saving.Unlock()
	set, err := g.rules.Load().Save(ctx, g.policy.Locations().CodexHome, rule)
	if err != nil {
		return fmt.Errorf("saving the rule: %w", err)
	}
	g.rules.Store(set)
	return nil
}

// digest is the same only for equal values: Go syntax quotes every string.
func digest(values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", values))
	return string(sum[:])
}

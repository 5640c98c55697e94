// Package property runs property tests on the same inputs each time, so that a
// failure repeats. -rapid.seed=0 tries new ones.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// The command line is parsed later, and so wins.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Check is [rapid.Check] with a fixed seed.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, holds)
}

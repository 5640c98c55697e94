package seatbelt

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSweepOutrunsATreeThatForksAndExits(t *testing.T) {
	marked, hops := map[int]bool{2: false, 10: true}, 5
	err := processes{
		list: func() ([]int, error) { return slices.Collect(maps.Keys(marked)), nil },
		marked: func(pid int) (bool, bool) {
			if hops > 0 && marked[pid] {
				delete(marked, pid)
				marked[pid+1], hops = true, hops-1
			}
			is, exists := marked[pid]
			return is, exists
		},
		kill: func(pid int) { delete(marked, pid) },
	}.sweep(time.Minute)
	require.NoError(t, err)
	require.Equal(t, map[int]bool{2: false}, marked)
}

package policy

import "slices"

// union keeps the order, and drops repeats.
func union[T comparable](a, b []T) (all []T) {
	seen := map[T]bool{}
	for _, v := range slices.Concat(a, b) {
		if !seen[v] {
			seen[v], all = true, append(all, v)
		}
	}
	return all
}

func intersection[T comparable](a, b []T) []T {
	inB := make(map[T]bool, len(b))
	for _, v := range b {
		inB[v] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(v T) bool { return !inB[v] })
}

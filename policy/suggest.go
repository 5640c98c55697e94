package policy

import (
	"fmt"
	"strconv"
	"strings"
)

// suggest returns `; did you mean "x"?` if name is a slip for one of names.
func suggest(name string, names []string) string {
	name = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
	for slips := range 3 {
		for _, candidate := range names {
			if slips <= len(candidate)/5 && withinEdits(name, strings.ReplaceAll(candidate, "-", "_"), slips) {
				return fmt.Sprintf("; did you mean %q?", candidate)
			}
		}
	}
	return ""
}

// withinEdits reports whether a becomes b in at most n insertions, deletions,
// replacements and swaps.
func withinEdits(a, b string, n int) bool {
	if max(len(a)-len(b), len(b)-len(a)) > n {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return true
	}
	if n == 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinEdits(a[1:], b, n-1) || withinEdits(a, b[1:], n-1) || withinEdits(a[1:], b[1:], n-1) ||
		swapped && withinEdits(a[2:], b[2:], n-1)
}

// alternatives gives `"a", "b" or "c"`.
func alternatives[T ~string](values []T) string {
	var b strings.Builder
	for i, v := range values {
		switch {
		case i == 0:
		case i == len(values)-1:
			b.WriteString(" or ")
		default:
			b.WriteString(", ")
		}
		b.WriteString(strconv.Quote(string(v)))
	}
	return b.String()
}

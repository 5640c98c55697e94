package rules

import (
	"fmt"
	"slices"

	"github.com/cordon/cordon/internal/shell"
)

// index is a tree of patterns, in which a command follows its own words and so
// meets no rule that does not fit them. The zero value is empty.
type index struct {
	nodes map[edge]*node   // by all the words that lead there
	next  map[edge][]*node // by any one of them
}

// node holds the best of the rules whose patterns end there.
type node struct{ allow, restrict *Rule }

type edge struct {
	from *node // nil at the root
	text string
}

// maxCopies bounds the branches that one pattern is spread over. Past it,
// alternatives share a branch, since their combinations could be very many.
const maxCopies = 8

func spreads(branches int, alternatives []string) bool {
	return branches*len(alternatives) <= maxCopies
}

// edgeSize is about how many bytes an edge takes.
const edgeSize = 200

// edgesFor returns the most edges that a pattern can add to an index.
func edgesFor(pattern [][]string) (edges int) {
	branches := 1
	for _, alternatives := range pattern {
		if edges += branches * len(alternatives); spreads(branches, alternatives) {
			branches *= len(alternatives)
		}
	}
	return edges
}

func (x *index) add(r *Rule) {
	if x.next == nil {
		x.nodes, x.next = map[edge]*node{}, map[edge][]*node{}
	}
	branches := []*node{nil}
	for _, alternatives := range r.Pattern {
		var grown []*node
		for _, from := range branches {
			if !spreads(len(branches), alternatives) {
				grown = append(grown, x.child(from, alternatives...))
				continue
			}
			for _, word := range alternatives {
				grown = append(grown, x.child(from, word))
			}
		}
		branches = grown
	}
	for _, n := range branches {
		if r.Decision == Allow {
			n.allow = better(n.allow, r)
		} else {
			n.restrict = better(n.restrict, r)
		}
	}
}

// child returns the node that just these words lead to.
func (x *index) child(from *node, words ...string) *node {
	all := edge{from, fmt.Sprintf("%q", words)}
	n := x.nodes[all]
	if n == nil {
		n = new(node)
		x.nodes[all] = n
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
			x.next[edge{from, word}] = append(x.next[edge{from, word}], n)
		}
	}
	return n
}

// find returns the best allow rule and the best other rule for a program with these arguments.
func (x *index) find(program string, args []shell.Word) (allow, restrict *Rule) {
	reached, certain := x.next[edge{nil, program}], true
	for i := 0; len(reached) > 0; i++ {
		var further []*node
		for _, n := range reached {
			// What an allow rule names must be certain. The others match what is written.
			if restrict = better(restrict, n.restrict); certain {
				allow = better(allow, n.allow)
			}
			if i < len(args) {
				further = append(further, x.next[edge{n, args[i].Text}]...)
			}
		}
		reached, certain = further, certain && i < len(args) && !args[i].Varies
	}
	return allow, restrict
}

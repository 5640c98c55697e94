package rules

import (
	"fmt"
	"slices"
	"sync"

	"github.com/cordon/cordon/internal/shell"
)

// index is a tree of patterns, in which a command follows its own words and so
// meets no rule that does not fit them. Rules are added before the first find.
type index struct {
	nodes map[edge]*node   // by all the alternatives that lead there
	next  map[edge][]*node // by any one of them

	merging sync.Mutex
}

// node holds the best of the rules whose patterns end there.
type node struct {
	allow, restrict *Rule
	words           []string // those that lead on from it
}

type edge struct {
	from *node // nil at the root
	text string
}

// edgeSize is about how many bytes each word of a pattern takes in an index.
const edgeSize = 200

func newIndex() *index { return &index{nodes: map[edge]*node{}, next: map[edge][]*node{}} }

func (x *index) add(r *Rule) {
	var n *node
	for _, alternatives := range r.Pattern {
		n = x.child(n, alternatives)
	}
	if r.Decision == Allow {
		n.allow = better(n.allow, r)
	} else {
		n.restrict = better(n.restrict, r)
	}
}

// child returns the node that just these words lead to.
func (x *index) child(from *node, words []string) *node {
	all := edge{from, fmt.Sprintf("%q", words)}
	if x.nodes[all] == nil {
		x.nodes[all] = new(node)
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
			x.link(edge{from, word}, x.nodes[all])
		}
	}
	return x.nodes[all]
}

func (x *index) link(e edge, to ...*node) {
	if e.from != nil && x.next[e] == nil {
		e.from.words = append(e.from.words, e.text)
	}
	x.next[e] = append(x.next[e], to...)
}

// find returns the best allow rule and the best other rule for a program with these arguments.
func (x *index) find(program string, args []shell.Word) (allow, restrict *Rule) {
	x.merging.Lock()
	defer x.merging.Unlock()
	certain := true // what an allow rule names must be; the others match what is written
	for n := x.follow(edge{nil, program}); n != nil; n, args = x.follow(edge{n, args[0].Text}), args[1:] {
		if restrict = better(restrict, n.restrict); certain {
			allow = better(allow, n.allow)
		}
		if len(args) == 0 {
			break
		}
		certain = certain && !args[0].Varies
	}
	return allow, restrict
}

// follow returns the node that a word leads to. Where alternatives overlap there
// are several, which it merges: on first use, since all the combinations could be very many.
func (x *index) follow(e edge) *node {
	to := x.next[e]
	switch len(to) {
	case 0:
		return nil
	case 1:
		return to[0]
	}
	all := new(node)
	for _, n := range to {
		all.allow, all.restrict = better(all.allow, n.allow), better(all.restrict, n.restrict)
		for _, word := range n.words {
			x.link(edge{all, word}, x.next[edge{n, word}]...)
		}
	}
	x.next[e] = []*node{all}
	return all
}

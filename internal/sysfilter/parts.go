// Package sysfilter holds cordon's seccomp filters. Their rules are in
// gen/rules.go; libseccomp compiles them ahead of time, so that users need
// neither cgo nor the library.
package sysfilter

//go:generate go run -tags seccompgen ./gen

import "strings"

// Parts is a set of filters. The first that does not allow a call decides.
type Parts uint

// The parts, in the order in which they are consulted.
const (
	// Base refuses what no sandbox allows.
	Base Parts = 1 << iota
	// Unsupervised refuses what a supervisor would have to judge, where there is none.
	Unsupervised
	// NoUnixSockets closes Unix sockets where nothing else can guard the host's.
	NoUnixSockets
	// SharedKernel closes or supervises what namespaces would have isolated.
	SharedKernel
	// ClosedNetwork guards the socket options that act on a network which commands
	// share with the host, but may not use.
	ClosedNetwork
	// Preemption supervises the one signal that is too frequent to supervise
	// where Landlock can scope it.
	Preemption
	// Names supervises the calls that make or move a directory or a link.
	Names
	// Creates supervises the other calls that can make a file.
	Creates
	// Files supervises every call that opens or changes a file.
	Files
	// Sockets supervises making, binding and connecting sockets.
	Sockets

	// Supervised are the parts that need a listener.
	Supervised = SharedKernel | ClosedNetwork | Preemption | Names | Creates | Files | Sockets
)

// Has reports whether p holds any of parts.
func (p Parts) Has(parts Parts) bool { return p&parts != 0 }

func (p Parts) String() string {
	var words []string
	for i, name := range []string{"base", "unsupervised", "no-unix-sockets", "shared-kernel", "closed-network", "preemption", "names", "creates", "files", "sockets"} {
		if p.Has(1 << i) {
			words = append(words, name)
		}
	}
	return strings.Join(words, " ")
}

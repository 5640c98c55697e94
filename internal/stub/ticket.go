//go:build linux && (amd64 || arm64)

package stub

import _ "unsafe" // for go:linkname

const ticketWord = "cordon"

// Ticket is what the stub's arguments say. It holds no secret: the keeper's
// socket has no name but a descriptor of the host, which confined processes
// cannot open.
type Ticket struct {
	Host    string // the host's directory in /proc
	Socket  string // the number of its descriptor for the keeper's socket
	Sandbox string
	ID      string
	Path    string
	Args    []string
}

// Argv returns the stub's arguments. The command's own name stays first and
// its arguments last, so a host can still change the one and add to the other.
func (t Ticket) Argv() []string {
	return append([]string{t.Args[0], ticketWord, t.Host, t.Socket, t.Sandbox, t.ID, t.Path}, t.Args[1:]...)
}

// ParseTicket is the inverse of Argv. It also takes the extra first word that
// exec.Command(cmd.Path, cmd.Args...) adds.
func ParseTicket(argv []string) (Ticket, bool) {
	const fixed = 7
	if len(argv) > fixed && argv[2] == ticketWord {
		argv = argv[1:]
	}
	if len(argv) < fixed || argv[1] != ticketWord {
		return Ticket{}, false
	}
	return Ticket{argv[2], argv[3], argv[4], argv[5], argv[6], append(argv[:1:1], argv[fixed:]...)}, true
}

// arguments is os.Args, before package os is initialised.
//
//go:linkname arguments os.runtime_args
func arguments() []string

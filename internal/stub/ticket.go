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

// Argv returns the stub's arguments. They begin with the trampoline, so a Cmd
// that is made from them alone is confined too, and end with the command's own,
// so a host can add to those.
func (t Ticket) Argv(trampoline string) []string {
	return append([]string{trampoline, ticketWord, t.Host, t.Socket, t.Sandbox, t.ID, t.Path}, t.Args...)
}

// ParseTicket is the inverse of Argv. It also takes the extra first word that
// exec.Command(cmd.Path, cmd.Args...) adds, and a first word that the host has
// changed to rename the command.
func ParseTicket(argv []string) (Ticket, bool) {
	const fixed = 7
	if len(argv) > 2 && argv[2] == ticketWord {
		argv = argv[1:]
	}
	if len(argv) <= fixed || argv[1] != ticketWord {
		return Ticket{}, false
	}
	t := Ticket{argv[2], argv[3], argv[4], argv[5], argv[6], append([]string(nil), argv[fixed:]...)}
	if first := argv[0]; len(first) <= len(t.Host) || first[:len(t.Host)] != t.Host {
		t.Args[0] = first
	}
	return t, true
}

// arguments is os.Args, before package os is initialised.
//
//go:linkname arguments os.runtime_args
func arguments() []string

// Package seatbelt is the macOS sandbox: a profile made from a policy's
// entries, the marks by which confined processes are found again, and the
// system log's account of what they were refused.
package seatbelt

import (
	_ "embed" // for the fixed rules
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

// Program applies a profile and runs a command under it.
const Program = "/usr/bin/sandbox-exec"

// maxPaths bounds a profile, which is compiled again for every command.
const maxPaths = 4000

// A later rule beats an earlier one for the same operation. But a rule for a
// single operation beats a wildcard wherever it stands, so paths are always
// opened and closed by these same lists.
const (
	reading = "file-read* file-clone process-exec"
	writing = "file-write* file-link"
)

// refused ends each denial, so that the system log names the command.
const refused = `(with message "$COMMAND")`

var (
	//go:embed rules/base.sb
	baseRules string
	//go:embed rules/devices.sb
	deviceRules string
	//go:embed rules/trust.sb
	trustRules string
	//go:embed rules/internet.sb
	internetRules string
	//go:embed rules/last.sb
	lastRules string
)

// Spec is everything that a profile depends on. Paths have their links
// resolved, as Seatbelt's have: /tmp is /private/tmp.
type Spec struct {
	Entries  []policy.Entry
	Network  policy.Network
	Ports    []uint16 // more ports of the host's loopback: the proxy's
	Loopback bool     // all of loopback, the host's servers included
	// Sockets allows Unix sockets wherever commands may write, the host's
	// included. No directory could be kept for their own: they could move the
	// host's into it.
	Sockets bool
}

// Profile is a Seatbelt profile. No path of the policy is ever in its text.
type Profile struct {
	text   strings.Builder
	params []string
	index  map[string]int
}

// Generate makes a profile that denies whatever spec does not grant.
func Generate(spec Spec) (*Profile, error) {
	p, access := &Profile{index: map[string]int{}}, accessTable{}
	for _, e := range spec.Entries {
		access[e.Path] = e.Access
	}
	for _, socket := range spec.Network.UnixSockets {
		if access.at(socket) == policy.Write { // or another socket could be moved to its name
			access[socket] = policy.Read
		}
	}
	spec.Entries = access.entries()
	isDevice := func(e policy.Entry) bool { return strings.HasPrefix(e.Path, "/dev/") }

	p.text.WriteString(baseRules)
	p.line("\n; Paths, each after those that hold it.")
	for _, e := range spec.Entries {
		if !isDevice(e) {
			p.change(e.Path, access.above(e.Path), e.Access)
		}
	}
	p.line("")
	p.text.WriteString(deviceRules)
	for _, e := range spec.Entries {
		if isDevice(e) {
			p.device(e)
		}
	}
	p.network(spec)
	p.ancestors(spec.Entries, access)
	p.line("")
	p.text.WriteString(lastRules)

	if len(p.params) > maxPaths {
		return nil, fmt.Errorf("the policy comes to %d paths, and a Seatbelt profile may have %d", len(p.params), maxPaths)
	}
	return p, nil
}

// Argv is the start of the command line that runs one command under p.
func (p *Profile) Argv(sandbox, command Mark) []string {
	text := strings.NewReplacer("$SANDBOX", string(sandbox), "$COMMAND", string(command)).Replace(p.text.String())
	argv := []string{Program, "-p", text}
	for i, value := range p.params {
		argv = append(argv, "-D", "P"+strconv.Itoa(i)+"="+value)
	}
	return append(argv, "--")
}

func (p *Profile) line(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

// param returns the expression that stands for a path.
func (p *Profile) param(value string) string {
	if _, ok := p.index[value]; !ok {
		p.index[value], p.params = len(p.params), append(p.params, value)
	}
	return `(param "P` + strconv.Itoa(p.index[value]) + `")`
}

// change takes a path, present or absent, from one level of access to another.
func (p *Profile) change(name string, from, to policy.Access) {
	for i, operations := range []string{reading, writing} {
		switch level := policy.Read + policy.Access(i); {
		case from < level && level <= to:
			p.line("(allow %s (subpath %s))", operations, p.param(name))
		case to < level && level <= from:
			p.line("(deny %s (literal %s) (subpath %[2]s) %s)", operations, p.param(name), refused)
		}
	}
}

func (p *Profile) device(e policy.Entry) {
	switch name := p.param(e.Path); e.Access {
	case policy.Write:
		p.line("(allow file-read* file-write-data file-ioctl (subpath %s))", name)
	case policy.Read:
		p.line("(allow file-read* (subpath %s))", name)
	case policy.Deny:
		p.line("(deny file-read* file-write-data file-ioctl (subpath %s) %s)", name, refused)
	}
}

func (p *Profile) network(spec Spec) {
	p.line("\n; The network. Only a remote address limits where a connection leads.")
	for _, e := range spec.Entries {
		if spec.Sockets && e.Access == policy.Write {
			p.line("(allow network-bind network-inbound (local unix-socket (subpath %s)))", p.param(e.Path))
			p.line("(allow network-outbound (remote unix-socket (subpath %s)))", p.param(e.Path))
		} else if spec.Sockets {
			p.line("(deny network-outbound (remote unix-socket (subpath %s)) %s)", p.param(e.Path), refused)
		}
	}
	for _, socket := range spec.Network.UnixSockets {
		p.line("(allow network-outbound (remote unix-socket (literal %s)))", p.param(socket))
	}
	for _, port := range slices.Concat(spec.Network.HostPorts, spec.Ports) {
		p.line(`(allow network-outbound (remote tcp "localhost:%d"))`, port)
	}
	if spec.Loopback {
		p.line(`(allow network-bind network-inbound (local ip "localhost:*"))`)
		p.line(`(allow network-outbound (remote ip "localhost:*"))`)
	}
	if spec.Network.Mode != policy.NetworkOff {
		p.text.WriteString(trustRules)
	}
	if spec.Network.Mode == policy.NetworkOpen {
		p.text.WriteString(internetRules)
	}
}

// ancestors handles the directories above each entry. Rules follow names, so
// moving one of those would carry a protected path out from under its rule,
// and making one could bring another in.
func (p *Profile) ancestors(entries []policy.Entry, access accessTable) {
	const (
		passable = "(allow file-read-metadata (literal %s))"
		anchored = "(deny file-write-unlink (literal %s) " + refused + ")"
		pinned   = "(deny file-write-unlink file-write-create (literal %s) " + refused + ")"
	)
	rules := map[string]string{}
	for _, e := range entries {
		if e.Access == policy.Write {
			rules[e.Path] = anchored
		}
		for dir := range pathtree.Lineage(e.Path) {
			switch {
			case access.at(dir) == policy.Deny && e.Access != policy.Deny:
				rules[dir] = passable
			case access.at(dir) == policy.Write && e.Access != policy.Write:
				rules[dir] = pinned
			}
		}
	}
	p.line("\n; The way to each path stays open, and stays where it is.")
	for _, dir := range slices.Sorted(maps.Keys(rules)) {
		p.line(rules[dir], p.param(dir))
	}
}

type accessTable map[string]policy.Access

// entries puts each path after those that hold it.
func (t accessTable) entries() (entries []policy.Entry) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		entries = append(entries, policy.Entry{Path: name, Access: t[name]})
	}
	return entries
}

func (t accessTable) at(name string) policy.Access {
	access, _ := pathtree.Tree[policy.Access](t).Deepest(name) // the zero value denies
	return access
}

func (t accessTable) above(name string) policy.Access {
	if name == "/" {
		return policy.Deny
	}
	return t.at(path.Dir(name))
}

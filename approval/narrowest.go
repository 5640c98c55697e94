package approval

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/hostmatch"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// remedy is what could be done about a denial.
type remedy uint8

const (
	noRemedy      remedy = iota // the denial is meant, or was just put to the approver
	byGrant                     // a grant lifts it
	byUnconfining               // only leaving the sandbox would
)

// narrowest returns the least that would lift a denial met under p.
func (g *Gate) narrowest(p *policy.Policy, j *job, tried trials, d sandbox.Denial) (Grant, remedy) {
	switch d.Op {
	case sandbox.OpRead, sandbox.OpWrite:
		return g.narrowestPath(p, tried, d)
	case sandbox.OpConnect:
		return g.narrowestHost(p, j, d)
	case sandbox.OpUnixSocket:
		return g.narrowestSocket(tried, d)
	}
	return Grant{}, byUnconfining
}

func (g *Gate) narrowestSocket(tried trials, d sandbox.Denial) (Grant, remedy) {
	socket, err := realpath.Resolve(d.Target)
	if err != nil || !filepath.IsAbs(d.Target) || !socket.Exists {
		return Grant{}, byUnconfining
	}
	grant := Grant{d.Op, socket.Path}
	if wider := g.try(tried, grant); wider != nil && !grant.holdsIn(wider) {
		return Grant{}, noRemedy // the configuration denies it
	}
	return grant, byGrant
}

func (g *Gate) narrowestPath(p *policy.Policy, tried trials, d sandbox.Denial) (Grant, remedy) {
	target, err := realpath.Resolve(d.Target)
	if err != nil || !filepath.IsAbs(d.Target) || d.Op == sandbox.OpWrite && incidental(target.Path) {
		return Grant{}, noRemedy
	}
	if g.hostsOwn(target.Path) && !isDevice(target.Path) {
		return Grant{}, byUnconfining
	}
	lacks := func(path string) bool { return p.Check(path).Access < accessFor(d.Op) }
	path, entry := target.Path, p.Check(target.Path)
	switch {
	case entry.Access == policy.Deny && !g.mayLift(tried, entry, d.Op):
		return Grant{}, noRemedy
	case d.Op == sandbox.OpRead:
	case entry.Protected && filepath.Base(entry.Path) == ".git":
		path = entry.Path // git needs all of it; its hooks and configuration stay locked
	case !target.Exists || !lacks(path):
		// Making, renaming or removing a name is a change to its directory.
		if parent := existingParent(path); lacks(parent) && !g.hostsOwn(parent) {
			path = parent
		} else if entry.Protected {
			path = entry.Path
		}
	}
	if grant := (Grant{d.Op, path}); lacks(path) && g.opens(tried, grant, target.Path) {
		return grant, byGrant
	}
	if entry.Access == policy.Deny {
		return Grant{}, noRemedy
	}
	return Grant{}, byUnconfining
}

// incidental reports whether path is one that tools write in passing and do
// without, so that it is not why a test failed.
func incidental(path string) bool {
	path = filepath.ToSlash(path) + "/"
	if strings.HasSuffix(path, "/.config/") || strings.HasSuffix(path, "/.config/go/") {
		return true // the way to Go's telemetry, where no go command has run yet
	}
	return strings.Contains(path, "/go/telemetry/") || strings.Contains(path, "/__pycache__/")
}

// isDevice reports whether path is a character device, such as a GPU. A disk is not one.
func isDevice(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func existingParent(path string) string {
	for dir := range pathtree.Lineage(filepath.Dir(path)) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return dir
		}
	}
	return realpath.Root(path)
}

func (g *Gate) narrowestHost(p *policy.Policy, j *job, d sandbox.Denial) (Grant, remedy) {
	c, named := parseConnection(d.Target)
	if !named {
		return Grant{}, byUnconfining // a kind of socket that no host's name opens
	}
	host, err := hostmatch.Parse(c.Host)
	if err != nil {
		return Grant{}, noRemedy
	}
	c.Host = host.String()
	question, _ := j.hosts.Load(c)
	addr, isAddr := host.Addr()
	switch network := p.Network(); {
	case question == settled, g.decideConnection(c).Verdict != Ask:
		return Grant{}, noRemedy
	case question == postponed, listed(network.Deny, host): // denied only for its prompt rule
		return Grant{d.Op, c.Host}, byGrant
	case isAddr && c.Port == dnsPort:
		return Grant{}, byUnconfining // the name that was wanted is unknown
	case addr.IsLoopback():
		return Grant{d.Op, Connection{"localhost", c.Port}.address()}, byGrant
	case network.Mode == policy.NetworkProxied:
		return Grant{}, byUnconfining // it went round the proxy
	}
	return Grant{d.Op, c.Host}, byGrant
}

const dnsPort = 53

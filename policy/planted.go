package policy

import (
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
)

// dropPlantedLinks removes grants that lead through a link which a command
// could have made, or which came with the project. Without this, one session
// could point a writable root at the home directory for the next.
func (p *Policy) dropPlantedLinks(r *reader) {
	linked := func(rule rule) bool { return len(rule.Links) > 0 && rule.access != Deny && rule.isConfigured() }
	if len(p.network.UnixSockets) == 0 && !slices.ContainsFunc(p.rules, linked) {
		return
	}
	all := p.lay(p.rules)
	plantable := func(link string) bool { return all.at(filepath.Dir(link)).Access == Write }
	suspect := func(rule rule) bool {
		return linked(rule) && slices.ContainsFunc(rule.Links, func(link string) bool {
			return plantable(link) || slices.ContainsFunc(rule.projects, func(dir string) bool { return pathtree.Within(link, dir) })
		})
	}
	const message = "ignored: the project or its commands can replace a link on the way to %s; name that path itself"

	rest := p.lay(slices.DeleteFunc(slices.Clone(p.rules), suspect))
	p.rules = slices.DeleteFunc(p.rules, func(rule rule) bool {
		if !suspect(rule) {
			return false
		}
		widens := rule.access > rest.at(rule.Path).Access
		if widens {
			r.warn(rule.origin, message, rule.Path)
		}
		// A write that seems to add nothing would still open a protected path that only a scan finds.
		return widens || rule.access == Write
	})
	var sockets []string
	for _, path := range p.network.UnixSockets {
		if target, _ := realpath.Resolve(path); slices.ContainsFunc(target.Links, plantable) {
			r.warn(builtIn("unix_sockets"), message, target.Path)
		} else {
			sockets = append(sockets, target.Path)
		}
	}
	p.network.UnixSockets = sockets
	p.settle()
}

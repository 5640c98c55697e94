package policy

import (
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/realpath"
)

// dropPlantedLinks removes grants that lead through a link which a command
// could have made, to a place that it could not otherwise reach. Without this,
// one session could point a writable root at the home directory for the next.
func (p *Policy) dropPlantedLinks(r *reader) {
	// What the host names itself, it names now.
	linked := func(rule rule) bool {
		return len(rule.Links) > 0 && rule.access != Deny && rule.kind != implied &&
			rule.origin != flag("--add-dir") && rule.origin.Layer != layerDerived
	}
	if len(p.network.UnixSockets) == 0 && !slices.ContainsFunc(p.rules, linked) {
		return
	}
	all := p.lay(p.rules)
	plantable := func(link string) bool { return all.at(filepath.Dir(link)).Access == Write }
	suspect := func(rule rule) bool { return linked(rule) && slices.ContainsFunc(rule.Links, plantable) }
	const message = "ignored: commands can replace a link on the way to %s; name that path itself"

	rest := p.lay(slices.DeleteFunc(slices.Clone(p.rules), suspect))
	p.rules = slices.DeleteFunc(p.rules, func(rule rule) bool {
		widens := suspect(rule) && rule.access > rest.at(rule.Path).Access
		if widens {
			r.warn(rule.origin, message, rule.Path)
		}
		return widens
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

package approval

import (
	"context"
	"errors"
	"slices"

	"github.com/cordon/cordon/internal/hostmatch"
	"github.com/cordon/cordon/internal/rules"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// ApplyNetworkRules is for hosts that use package sandbox directly: a [Gate] does this itself. It
// returns p with the network_rule entries of its rules files in its domain list. A list has no
// ports, so the rules that allow one come as options for sandbox.New, which a later
// [sandbox.WithHostApprover] replaces. Unless p has a domain list, no file is read.
func ApplyNetworkRules(p *policy.Policy) (*policy.Policy, []sandbox.Option, error) {
	if p.Network().Mode != policy.NetworkProxied {
		return p, nil, nil
	}
	set, err := rules.Load(p)
	if err != nil {
		return nil, nil, err
	}
	byPort := sandbox.WithHostApprover(func(_ context.Context, name string, port uint16) bool {
		host, err := hostmatch.Parse(name)
		return err == nil && set.Connection(host, port).Decision == rules.Allow
	})
	p, err = widen(p, set, nil)
	return p, []sandbox.Option{byPort}, err
}

// addHostRules adds what the rules say to a change that leaves p with a domain list.
func addHostRules(change *policy.Change, p *policy.Policy, set *rules.Set) {
	network := p.Network()
	for _, host := range set.Hosts(rules.Forbidden) {
		change.DenyHosts = append(change.DenyHosts, host.String())
	}
	allow, _ := hostmatch.ParseList(network.Allow) // the policy has validated them
	for _, host := range set.Hosts(rules.Prompt) {
		// The proxy asks only about hosts that are not listed, so a listed one is
		// denied until it is granted.
		if _, listed := allow.Match(host); listed && !slices.Contains(change.AllowHosts, host.String()) {
			change.DenyHosts = append(change.DenyHosts, host.String())
		}
	}
	if network.Mode == policy.NetworkProxied && !network.Managed {
		for _, host := range set.Hosts(rules.Allow) { // the proxy asks about those allowed on one port
			change.AllowHosts = append(change.AllowHosts, host.String())
		}
	}
}

// unenforcedHosts warns of the rules that an open network gets round.
func unenforcedHosts(p *policy.Policy, set *rules.Set) (warnings []policy.Warning) {
	if p.Network().Mode != policy.NetworkOpen || p.Mode() == policy.DangerFullAccess {
		return nil
	}
	for _, host := range slices.Concat(set.Hosts(rules.Forbidden), set.Hosts(rules.Prompt)) {
		origin := set.Connection(host, 0).Origin
		origin.Key = "network_rule"
		warnings = append(warnings, policy.Warning{Origin: origin, Message: "commands can reach " + host.String() +
			`, since the network is open; a domain list, even "*" = "allow", would enforce the rule`})
	}
	return warnings
}

func listed(patterns []string, host hostmatch.Host) bool {
	list, _ := hostmatch.ParseList(patterns) // the policy has validated them
	_, ok := list.Match(host)
	return ok
}

func (g *Gate) decideConnection(c Connection) ruling {
	host, err := hostmatch.Parse(c.Host)
	if err != nil {
		return refuse(err.Error())
	}
	network, rule := g.policy.Network(), g.rules.Load().Connection(host, c.Port)
	proxied := network.Mode == policy.NetworkProxied
	allowed := network.Mode == policy.NetworkOpen || proxied && listed(network.Allow, host)
	switch {
	case rule.Decision == rules.Forbidden:
		return cite(refuse(explain(rule)), rule)
	case network.Mode != policy.NetworkOpen && listed(network.Deny, host):
		return refuse("the domain list denies " + c.Host)
	case network.Managed && !allowed:
		return refuse("the requirements do not allow " + c.Host)
	case rule.Decision == rules.Prompt && allowed:
		return cite(g.ask(explain(rule), aboutRules), rule)
	case rule.Decision == rules.Prompt:
		return cite(g.ask(explain(rule), aboutRules, aboutSandbox), rule)
	case allowed:
		return run("the policy allows " + c.Host)
	case !proxied:
		return g.ask("the network is off", aboutSandbox)
	case rule.Decision == rules.Allow:
		return cite(run(explain(rule)), rule)
	}
	r := g.ask("the domain list does not name "+c.Host, aboutSandbox)
	r.savable = rules.ForConnection(host, c.Port)
	return r
}

// approveHost answers the proxy while a command waits for its connection. The
// proxy cannot tell whose that is, so every running command hears the outcome.
func (g *Gate) approveHost(ctx context.Context, host string, port uint16) bool {
	c := Connection{host, port}
	var jobs []*job
	for j := range g.jobs.Range {
		jobs = append(jobs, j.(*job))
	}
	// A command on the terminal would take the keys meant for the question, which so waits for it to fail.
	if slices.ContainsFunc(jobs, (*job).hasTerminal) && g.decideConnection(c).Verdict == Ask && !g.remembers([]string{digest(c.identity())}) {
		for _, j := range jobs {
			j.hosts.Store(c, postponed)
		}
		return false
	}
	_, err := g.Authorize(ctx, c)
	refusal, refused := errors.AsType[*RefusedError](err)
	for _, j := range jobs {
		if j.hosts.Store(c, settled); refused {
			j.refusal.Store(refusal)
		}
		if errors.Is(err, ErrAborted) {
			j.cancel(err)
		}
	}
	return err == nil
}

// hostQuestion is what became of the proxy's question about a host.
type hostQuestion uint8

const (
	postponed hostQuestion = iota
	settled
)

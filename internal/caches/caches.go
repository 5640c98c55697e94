// Package caches gives toolchains somewhere to write. They keep their caches
// under the home directory, where a command must not write: an unconfined
// build would later run what it left there. So each workspace has caches of
// its own, which only confined commands read.
package caches

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"github.com/cordon/cordon/policy"
)

// Cache is one toolchain's cache.
type Cache struct {
	Name string
	Host string // where the host keeps it
	// Layerable says that Host exists and may be read, so that a backend with
	// overlays can put a private layer on top of it.
	Layerable bool
	// Layered and Redirected are the variables to set with and without such
	// a layer.
	Layered, Redirected []Variable
}

// Dir returns the directory that holds the caches of p's workspace.
func Dir(p *policy.Policy) string {
	sum := sha256.Sum256([]byte(p.Dir()))
	return filepath.Join(p.Locations().State, "caches", hex.EncodeToString(sum[:8]))
}

// Temp returns the variable that points a command at scratch, unless p lets it
// write the host's temporary directory.
func Temp(p *policy.Policy, scratch string) []Variable {
	if p.Check(cmp.Or(p.Locations().TempDir, "/tmp")).Access == policy.Write {
		return nil
	}
	return []Variable{variable("TMPDIR", scratch)}
}

// For lists the caches that p does not let commands write. Those that are
// redirected go beneath private, which commands must be able to write.
// layers is where the backend will try to keep layers, or "".
func For(p *policy.Policy, private, layers string) []Cache {
	// Filling a private cache pays only if it will be used, and will last.
	fill := layers == "" && p.Mode() != policy.ReadOnly
	var caches []Cache
	offline := p.Network().Mode == policy.NetworkOff
	h := &host{Locations: p.Locations(), workspace: p.Dir(), check: p.Checker()}
	for _, t := range append(tools(h, fill), runtimeDir(p.Network().UnixSockets)) {
		resolved, e := h.check(t.host)
		if e.Access == policy.Write || !filepath.IsAbs(t.host) {
			continue
		}
		c := Cache{Name: t.name, Host: cmp.Or(resolved, t.host), Layerable: resolved != "" && e.Access == policy.Read}
		own := filepath.Join(private, t.name)
		if t.variable != "" {
			c.Layered = []Variable{variable(t.variable, t.host)}
			c.Redirected = []Variable{variable(t.variable, own)}
		}
		if t.redirect != nil {
			t.redirect(&c, own, offline)
		}
		// A layer takes writes, so commands must have no say in where it goes.
		c.Layerable = c.Layerable && !h.steered && (resolved == t.host || !h.canChoose(t.host))
		caches = append(caches, c)
	}
	return caches
}

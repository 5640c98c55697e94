package policy

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/textfile"
	"github.com/cordon/cordon/internal/tomltree"
)

const (
	maxFileSize = 8 << 20
	configName  = "config.toml"
)

// Layer is one source of settings.
type Layer struct {
	Kind LayerKind `json:"kind"`
	File string    `json:"file,omitempty"`
	// Found says whether there were settings. Rules and hooks count without.
	Found bool `json:"found"`
	// Dir is where the layer's rules and hooks are. Where layers share a
	// directory, only the lowest has it.
	Dir     string `json:"dir,omitempty"`
	Managed bool   `json:"managed"` // an administrator owns it
	// Skipped marks a project's .codex that was not read, for want of trust.
	// It has no settings and no Dir.
	Skipped bool `json:"skipped"`

	tree *node
}

// Layers returns the layers, lowest first, with the requirements last.
func (p *Policy) Layers() []Layer { return slices.Clone(p.layers) }

// Decode stores the layer's own value of a dotted key in v, as go-toml would,
// and reports whether there is one.
func (l Layer) Decode(key string, v any) (bool, error) { return decode(l.tree, key, v) }

// Decode stores the merged value of a dotted key in v, as go-toml would, and
// reports whether there is one. It is how a host reads keys of its own. The
// requirements are not merged: they are a [Layer].
func (p *Policy) Decode(key string, v any) (bool, error) { return decode(p.merged, key, v) }

func decode(tree *node, key string, v any) (bool, error) {
	n, err := tree.Lookup(key)
	if err != nil {
		return false, builtIn(key).errorf("%w", err)
	}
	if n == nil {
		return false, nil
	}
	if err := n.Decode(v); err != nil {
		return true, originOf(n).errorf("%w", err)
	}
	return true, nil
}

// readLayers finds the layers and merges them. Those that no project can touch
// come first, since they say which projects are trusted.
func (c *config) readLayers(r *reader, opts Options) {
	system := readLayer(r, layerSystem, c.loc.SystemDir, configName)
	user := readLayer(r, LayerUser, c.loc.CodexHome, configName)
	system.Dir, user.Dir = c.loc.SystemDir, c.loc.CodexHome
	below := []Layer{system, user}
	above := found(c.overrideLayer(r, opts.Overrides), readLayer(r, layerManaged, c.loc.SystemDir, "managed_config.toml"))
	below = append(below, c.profileLayers(r, opts.Profile, slices.Concat(below, above))...)

	c.layers = slices.Concat(below, above)
	c.merge()
	if projects := c.projectLayers(r); len(projects) > 0 {
		c.layers = slices.Concat(below, projects, above)
		c.merge()
	}
	c.layers = append(c.layers, found(readLayer(r, LayerRequirements, c.loc.SystemDir, "requirements.toml"))...)
}

func (c *config) merge() {
	c.merged = nil
	for rank, l := range c.layers {
		if l.tree != nil {
			l.tree.Source.Rank = rank
			c.merged = tomltree.Merge(c.merged, l.tree)
		}
	}
}

func (c *config) layer(kind LayerKind) *node {
	if i := slices.IndexFunc(c.layers, func(l Layer) bool { return l.Kind == kind }); i >= 0 {
		return c.layers[i].tree
	}
	return nil
}

func found(layers ...Layer) []Layer {
	return slices.DeleteFunc(layers, func(l Layer) bool { return !l.Found })
}

func readLayer(r *reader, kind LayerKind, dir, name string) Layer {
	l := Layer{Kind: kind, File: filepath.Join(dir, name)}
	l.Managed = kind == layerSystem || kind == layerManaged || kind == LayerRequirements
	text, err := textfile.Read(l.File, maxFileSize)
	if textfile.Absent(err) {
		// Settings that have gone missing must not pass for no settings.
		if target, err := os.Readlink(l.File); err == nil {
			r.fail(Origin{Layer: kind, File: l.File}.errorf("a link to %q, which does not exist", target))
		}
		return l
	}
	if err == nil {
		l.tree, err = tomltree.Parse(text, &tomltree.Source{Layer: string(kind), File: l.File, Base: dir})
	}
	if err != nil {
		r.fail(fileError(kind, l.File, err))
		return l
	}
	l.Found = true
	checkKeys(r, l)
	return l
}

func fileError(kind LayerKind, file string, err error) error {
	e := &Error{Origin: Origin{Layer: kind, File: file}, Err: err}
	if syntax, ok := errors.AsType[*tomltree.SyntaxError](err); ok {
		e.Origin.Line, e.Origin.Key, e.Err = syntax.Line, syntax.Key, syntax.Err
	} else if path, ok := errors.AsType[*os.PathError](err); ok && path.Path == file {
		e.Err = path.Err
	}
	return e
}

func (c *config) overrideLayer(r *reader, overrides []string) Layer {
	l := Layer{Kind: layerOverride, Found: len(overrides) > 0}
	l.tree = tomltree.NewTable(&tomltree.Source{Layer: string(layerOverride), Base: c.dir})
	for _, assignment := range overrides {
		if err := l.tree.Assign(assignment); err != nil {
			r.fail(flag("-c").errorf("got %q, %w", assignment, err))
		}
	}
	checkKeys(r, l)
	return l
}

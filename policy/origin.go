package policy

import (
	"strconv"
	"strings"
)

// LayerKind names a source of settings. From the lowest, the kinds are
// "built-in", "system", "user", "profile", "project", "override" (-c),
// "managed", "flag" (the other Options), "derived" (a Change) and "requirements".
type LayerKind string

// The kinds that differ in how far their word is to be taken.
const (
	LayerBuiltIn      LayerKind = "built-in"     // a default, which nobody wrote
	LayerUser         LayerKind = "user"         // the Codex home
	LayerProject      LayerKind = "project"      // it came with the repository
	LayerRequirements LayerKind = "requirements" // nobody can override it
)

const (
	layerSystem   LayerKind = "system"
	layerProfile  LayerKind = "profile"
	layerOverride LayerKind = "override"
	layerManaged  LayerKind = "managed"
	layerFlag     LayerKind = "flag"
	layerDerived  LayerKind = "derived"
)

// Origin says where a value came from.
type Origin struct {
	Layer LayerKind `json:"layer"`
	File  string    `json:"file,omitempty"`
	Line  int       `json:"line,omitempty"`
	Key   string    `json:"key,omitempty"` // the dotted key, the flag, or the built-in reason
}

// String gives, for example, "sandbox_mode (user, /home/a/.codex/config.toml:3)".
func (o Origin) String() string {
	if o.Key == "" {
		return o.place()
	}
	return o.Key + " (" + o.place() + ")"
}

func (o Origin) place() string {
	if o.File == "" {
		return string(o.Layer)
	}
	return string(o.Layer) + ", " + o.position()
}

func (o Origin) position() string {
	if o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}

// prefix starts a message as a compiler would, so that editors can jump to it.
func (o Origin) prefix() string {
	var b strings.Builder
	if o.File != "" {
		b.WriteString(o.position() + ": ")
	} else if o.Layer == layerOverride {
		b.WriteString("-c ")
	}
	if o.Key != "" {
		b.WriteString(o.Key + ": ")
	}
	return b.String()
}

func builtIn(reason string) Origin { return Origin{Layer: LayerBuiltIn, Key: reason} }

func flag(name string) Origin { return Origin{Layer: layerFlag, Key: name} }

func nameOf[T ~uint8](value T, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return strconv.Itoa(int(value))
}

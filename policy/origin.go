package policy

import (
	"strconv"
	"strings"
)

// LayerKind names a source of settings.
type LayerKind string

// The layers, lowest first.
const (
	LayerBuiltIn      LayerKind = "built-in"
	LayerSystem       LayerKind = "system"
	LayerUser         LayerKind = "user"
	LayerProfile      LayerKind = "profile"
	LayerProject      LayerKind = "project"
	LayerOverride     LayerKind = "override" // Options.Overrides, or -c
	LayerManaged      LayerKind = "managed"
	LayerFlag         LayerKind = "flag"    // the other Options
	LayerDerived      LayerKind = "derived" // a Change
	LayerRequirements LayerKind = "requirements"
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
	} else if o.Layer == LayerOverride {
		b.WriteString("-c ")
	}
	if o.Key != "" {
		b.WriteString(o.Key + ": ")
	}
	return b.String()
}

func builtIn(reason string) Origin { return Origin{Layer: LayerBuiltIn, Key: reason} }

func flag(name string) Origin { return Origin{Layer: LayerFlag, Key: name} }

func nameOf[T ~uint8](value T, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return strconv.Itoa(int(value))
}

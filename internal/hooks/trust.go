package hooks

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/cordon/cordon/internal/realpath"
)

// state is what the configuration says of one hook.
type state struct {
	TrustedHash string `toml:"trusted_hash"`
	Enabled     *bool  `toml:"enabled"`
}

// resolved spells a trust key's directory without links, since a Codex home is often one.
func resolved(key string) string {
	dir, rest := filepath.Split(key)
	if target, err := realpath.Resolve(dir); filepath.IsAbs(dir) && err == nil {
		return realpath.Child(target.Path, rest)
	}
	return key
}

// trustHash is the digest that Codex CLI records when a user accepts a hook.
func trustHash(event Event, matcher *string, h handler) string {
	fields := map[string]any{"async": h.Async, "command": h.script(), "timeout": h.seconds(), "type": h.Type}
	if h.StatusMessage != nil {
		fields["statusMessage"] = *h.StatusMessage
	}
	identity := map[string]any{"event_name": event.label(), "hooks": []any{fields}}
	if matcher != nil {
		identity["matcher"] = *matcher
	}
	text, _ := encode(identity) // strings and numbers cannot fail
	return fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(text)))
}

// encode writes compact JSON with sorted keys, and leaves "&", "<" and ">" for hooks that search the text.
func encode(v any) ([]byte, error) {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return text.Bytes(), err
}

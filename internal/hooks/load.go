// Package hooks loads and runs Codex CLI's PreToolUse and PermissionRequest
// hooks: programs of the user's that are told about a call and may stop it.
package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/internal/textfile"
	"github.com/cordon/cordon/policy"
)

const (
	maxFile        = 1 << 20
	defaultTimeout = 600 // seconds
)

// Event is the moment at which a hook runs.
type Event string

// The events.
const (
	PreToolUse        Event = "PreToolUse"
	PermissionRequest Event = "PermissionRequest"
)

// label is the event's name in trust keys and hashes.
func (e Event) label() string {
	if e == PreToolUse {
		return "pre_tool_use"
	}
	return "permission_request"
}

// table is the "hooks" table of either format. Other events are the host's.
type table struct {
	PreToolUse        []group          `json:"PreToolUse" toml:"PreToolUse"`
	PermissionRequest []group          `json:"PermissionRequest" toml:"PermissionRequest"`
	State             map[string]state `json:"-" toml:"state"`
}

type group struct {
	Matcher *string   `json:"matcher" toml:"matcher"`
	Hooks   []handler `json:"hooks" toml:"hooks"`
}

type handler struct {
	Type           string  `json:"type" toml:"type"`
	Command        string  `json:"command" toml:"command"`
	CommandWindows string  `json:"commandWindows" toml:"commandWindows"`
	Timeout        *uint32 `json:"timeout" toml:"timeout"`
	Async          bool    `json:"async" toml:"async"`
	StatusMessage  *string `json:"statusMessage" toml:"statusMessage"`
}

// script is the text that runs on this platform.
func (h handler) script() string {
	if runtime.GOOS == "windows" {
		return cmp.Or(h.CommandWindows, h.Command)
	}
	return h.Command
}

func (h handler) seconds() uint32 { return max(1, *cmp.Or(h.Timeout, new(uint32(defaultTimeout)))) }

// hook is a handler that may run.
type hook struct {
	handler
	event   Event
	key     string // FILE:EVENT:GROUP:HANDLER
	matches func(tool string) bool
}

func (h hook) timeout() time.Duration { return time.Duration(h.seconds()) * time.Second }

// source is one file's hooks.
type source struct {
	table
	file  string
	layer policy.Layer
}

// Load collects the hooks of every layer. Those that are skipped, for want of
// trust or of support, come back as warnings.
func Load(p *policy.Policy) (*Set, []policy.Warning, error) {
	l := loader{states: map[string]state{}}
	enabled, managedOnly := true, false
	if _, err := p.Decode("features.hooks", &enabled); err != nil {
		return nil, nil, err
	}
	for _, layer := range p.Layers() {
		if err := l.read(layer); err != nil {
			return nil, nil, err
		}
		var own bool
		if set, _ := layer.Decode("features.hooks", &own); set && !own && !enabled && layer.Kind == policy.LayerProject {
			origin := policy.Origin{Layer: layer.Kind, File: layer.File, Key: "features.hooks"}
			l.warnings = append(l.warnings, policy.Warning{Origin: origin, Message: "this project turns hooks off, yours too"})
		}
		if layer.Kind == policy.LayerRequirements {
			if _, err := layer.Decode("allow_managed_hooks_only", &managedOnly); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, s := range l.sources {
		if !s.layer.Managed && (managedOnly || !enabled) {
			continue
		}
		if err := errors.Join(l.add(s, PreToolUse, s.PreToolUse), l.add(s, PermissionRequest, s.PermissionRequest)); err != nil {
			return nil, nil, err
		}
	}
	return newSet(p.Dir(), l.hooks), l.warnings, nil
}

type loader struct {
	sources  []source
	states   map[string]state
	hooks    []hook
	warnings []policy.Warning
}

func (l *loader) read(layer policy.Layer) error {
	if layer.Dir != "" {
		beside := source{file: filepath.Join(layer.Dir, "hooks.json"), layer: layer}
		if err := readJSON(beside.file, &beside.table); err != nil {
			return err
		}
		l.sources = append(l.sources, beside)
	}
	inline := source{file: cmp.Or(layer.File, "/<session-flags>/config.toml"), layer: layer}
	if _, err := layer.Decode("hooks", &inline.table); err != nil {
		return err
	}
	l.sources = append(l.sources, inline)
	if layer.Kind != policy.LayerProject { // a project cannot vouch for itself
		for key, s := range inline.State {
			old := l.states[resolved(key)]
			l.states[resolved(key)] = state{cmp.Or(s.TrustedHash, old.TrustedHash), cmp.Or(s.Enabled, old.Enabled)}
		}
	}
	return nil
}

func readJSON(path string, t *table) error {
	text, err := textfile.Read(path, maxFile)
	if textfile.Absent(err) || err == nil && len(bytes.TrimSpace(text)) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	var keys map[string]json.RawMessage
	err = json.Unmarshal(text, &keys)
	for key := range keys {
		if key != "hooks" && key != "description" {
			err = fmt.Errorf(`unknown key %q: events belong under "hooks"`, key)
		}
	}
	if err == nil {
		err = json.Unmarshal(text, &struct{ Hooks *table }{t})
	}
	if err == nil {
		return nil
	}
	line := func(offset int64) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, line(e.Offset), err)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := cmp.Or(e.Field[strings.LastIndexByte(e.Field, '.')+1:], "the file")
		return fmt.Errorf("%s:%d: %s cannot hold a JSON %s", path, line(e.Offset), key, e.Value)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (l *loader) add(s source, event Event, groups []group) error {
	for i, g := range groups {
		for j, h := range g.Hooks {
			key := fmt.Sprintf("%s:%s:%d:%d", s.file, event.label(), i, j)
			origin := policy.Origin{Layer: s.layer.Kind, File: s.file, Key: fmt.Sprintf("hooks.%s[%d].hooks[%d]", event, i, j)}
			warn := func(format string, args ...any) {
				l.warnings = append(l.warnings, policy.Warning{Origin: origin, Message: fmt.Sprintf(format, args...)})
			}
			matches, err := matcher(*cmp.Or(g.Matcher, new("")))
			st, hash := l.states[resolved(key)], trustHash(event, g.Matcher, h)
			switch {
			case !s.layer.Managed && st.Enabled != nil && !*st.Enabled:
			case err != nil:
				return &policy.Error{Origin: origin, Err: fmt.Errorf("matcher: %w", err)}
			case h.Type == "mcp_tool" || h.Type == "prompt" || h.Type == "agent":
				warn("a hook of type %q is not run", h.Type)
			case h.Type != "command":
				return &policy.Error{Origin: origin, Err: fmt.Errorf(`type %q is not "command"`, h.Type)}
			case strings.TrimSpace(h.Command) == "":
				return &policy.Error{Origin: origin, Err: errors.New("command is missing")}
			case !s.layer.Managed && st.TrustedHash != hash:
				warn("the hook %q is skipped until your config.toml trusts it:\n  [hooks.state.%q]\n  trusted_hash = %q", h.script(), key, hash)
			default:
				l.hooks = append(l.hooks, hook{h, event, key, matches})
			}
		}
	}
	return nil
}

func matcher(pattern string) (func(tool string) bool, error) {
	const nameChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_|"
	switch {
	case pattern == "" || pattern == "*":
		return func(string) bool { return true }, nil
	case strings.Trim(pattern, nameChars) == "":
		return func(tool string) bool { return slices.Contains(strings.Split(pattern, "|"), tool) }, nil
	}
	re, err := regexp.Compile(pattern)
	return re.MatchString, err
}

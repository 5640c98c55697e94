package policy

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"
)

// Environment is the filter on a command's variables, as in Codex's
// shell_environment_policy. Its fields apply in order. Patterns ignore case
// and know only * and ?. The zero value passes nothing.
type Environment struct {
	Inherit     string            `json:"inherit"`      // "all", "core" or "none"
	KeepSecrets bool              `json:"keep_secrets"` // keep *KEY*, *SECRET* and *TOKEN*
	Exclude     []string          `json:"exclude"`
	Set         map[string]string `json:"set"`
	IncludeOnly []string          `json:"include_only"` // if not empty, all else goes, Set included
}

// Environment returns the filter on a command's variables.
func (p *Policy) Environment() Environment {
	e := p.environment
	e.Exclude, e.IncludeOnly, e.Set = slices.Clone(e.Exclude), slices.Clone(e.IncludeOnly), maps.Clone(e.Set)
	return e
}

// Apply filters a list of NAME=value. The result is never nil, which os/exec
// would take to mean the whole environment.
func (e Environment) Apply(env []string) []string {
	out := make([]string, 0, len(env)+len(e.Set))
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		if e.inherits(name) && e.admits(name) && !e.sets(name) {
			out = append(out, pair)
		}
	}
	inherited := len(out)
	for name, value := range e.Set {
		if e.admits(name) {
			out = append(out, name+"="+value)
		}
	}
	slices.Sort(out[inherited:])
	return out
}

func (e Environment) inherits(name string) bool {
	if e.Inherit != "all" && (e.Inherit != "core" || !isCore(name)) || matchesAny(e.Exclude, name) {
		return false
	}
	// git refuses to start with a GIT_CONFIG_COUNT whose GIT_CONFIG_KEY_n are
	// gone, and the values are where CI systems put their tokens.
	isGitConfig := name == "GIT_CONFIG_COUNT" || strings.HasPrefix(name, "GIT_CONFIG_VALUE_")
	return e.KeepSecrets || !isGitConfig && !looksSecret(name)
}

func (e Environment) admits(name string) bool {
	const launchCredential = "NODE_REPL_AUTH_TOKEN" // Codex's own, and never a command's business
	return !hasName(name, launchCredential) && (len(e.IncludeOnly) == 0 || matchesAny(e.IncludeOnly, name))
}

func (e Environment) sets(name string) bool {
	if runtime.GOOS == "windows" {
		for set := range e.Set {
			if hasName(name, set) {
				return true
			}
		}
	}
	_, ok := e.Set[name]
	return ok
}

func hasName(name, want string) bool { return len(name) == len(want) && strings.EqualFold(name, want) }

func isCore(name string) bool {
	switch strings.ToUpper(name) {
	case "PATH", "SHELL", "TMPDIR", "TEMP", "TMP", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "USER":
		return true
	case "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA":
		return runtime.GOOS == "windows"
	}
	return false
}

func looksSecret(name string) bool {
	name = strings.ToUpper(name)
	return strings.Contains(name, "KEY") || strings.Contains(name, "SECRET") || strings.Contains(name, "TOKEN")
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return wildcard(strings.ToUpper(pattern), strings.ToUpper(name))
	})
}

// wildcard matches * and ?, going back only as far as the last *.
func wildcard(pattern, name string) bool {
	var starred bool
	var afterStar, retry string
	for name != "" {
		_, size := utf8.DecodeRuneInString(name)
		switch {
		case strings.HasPrefix(pattern, "*"):
			pattern = pattern[1:]
			starred, afterStar, retry = true, pattern, name[size:]
		case strings.HasPrefix(pattern, "?"):
			pattern, name = pattern[1:], name[size:]
		case strings.HasPrefix(pattern, name[:size]):
			pattern, name = pattern[size:], name[size:]
		case starred:
			_, size = utf8.DecodeRuneInString(retry)
			pattern, name, retry = afterStar, retry, retry[size:]
		default:
			return false
		}
	}
	return strings.Trim(pattern, "*") == ""
}

func (c *config) readEnvironment(r *reader) {
	table := r.table(c.merged.Get("shell_environment_policy"))
	e := Environment{
		Inherit:     cmp.Or(oneOf(r, table.Get("inherit"), "all", "core", "none"), "all"),
		KeepSecrets: r.bool(table.Get("ignore_default_excludes")),
	}
	for _, n := range r.table(table.Get("set")).Children() {
		value, ok := n.Value.(string)
		if !ok || n.Name == "" || strings.ContainsAny(n.Name, "=\x00") || strings.ContainsRune(value, 0) {
			r.fail(originOf(n).errorf(`want a string in quotes, under a name without "=", and no NUL in either`))
		}
		if e.Set == nil {
			e.Set = map[string]string{}
		}
		e.Set[n.Name] = value
	}
	filters := r.table(table.Get("filters"))
	for _, n := range filters.Children() {
		if oneOf(r, n, "include", "exclude") == "include" {
			e.IncludeOnly = append(e.IncludeOnly, n.Name)
		} else {
			e.Exclude = append(e.Exclude, n.Name)
		}
	}
	// Of the two forms, the one in the higher layer counts.
	if n := table.Get("exclude"); outranks(n, filters) {
		e.Exclude = r.strings(n)
	}
	if n := table.Get("include_only"); outranks(n, filters) {
		e.IncludeOnly = r.strings(n)
	}
	c.environment = e
}

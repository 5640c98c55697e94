package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// environ is a list of NAME=value in which the last one wins.
type environ []string

func (env environ) get(name string) string {
	for _, pair := range slices.Backward(env) {
		if key, value, _ := strings.Cut(pair, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// path returns the first of the variables that holds an absolute path.
func (env environ) path(names ...string) string {
	for _, name := range names {
		if value := env.get(name); filepath.IsAbs(value) {
			return value
		}
	}
	return ""
}

func (env environ) home() string {
	if runtime.GOOS == "windows" {
		return env.path("USERPROFILE", "HOME")
	}
	if home := env.path("HOME"); home != "" {
		return home
	}
	return passwdHome()
}

// passwdHome serves services and containers that set no HOME. Package os/user
// would make every host a cgo program.
func passwdHome() string {
	text, _ := os.ReadFile("/etc/passwd")
	uid := strconv.Itoa(os.Getuid())
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[2] == uid && filepath.IsAbs(fields[5]) {
			return fields[5]
		}
	}
	return ""
}

func (env environ) tempDir() string {
	if runtime.GOOS == "windows" {
		return env.path("TMPDIR", "TMP", "TEMP")
	}
	return env.path("TMPDIR")
}

func (env environ) cacheDir(home string) string {
	fallback := filepath.Join(home, ".cache")
	switch runtime.GOOS {
	case "windows":
		fallback = cmp.Or(env.path("LOCALAPPDATA"), filepath.Join(home, "AppData", "Local"))
	case "darwin":
		fallback = filepath.Join(home, "Library", "Caches")
	}
	return cmp.Or(env.path("XDG_CACHE_HOME"), fallback)
}

func (env environ) systemDir() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(cmp.Or(env.path("ProgramData"), `C:\ProgramData`), "OpenAI", "Codex")
	}
	return "/etc/codex"
}

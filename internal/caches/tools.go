package caches

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/policy"
)

type tool struct {
	name, variable, host string
	redirect             redirect
}

// redirect adjusts a cache that gets no layer, so that what the host has
// downloaded stays usable.
type redirect func(c *Cache, own string, offline bool)

func tools(at policy.Locations, npm redirect) []tool {
	userCache := filepath.Dir(at.State)
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(at.Home, ".config"))
	goEnv := goSettings(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	goPath := filepath.SplitList(cmp.Or(goEnv("GOPATH"), filepath.Join(at.Home, "go")))[0]
	modules := tool{"go", "", filepath.Join(goPath, "pkg"), goModules(goEnv, "mod")}
	if dir := goEnv("GOMODCACHE"); dir != "" && dir != filepath.Join(modules.host, "mod") {
		modules = tool{"go", "", dir, goModules(goEnv, ".")}
	}
	usual := func(name, variable, dir, base string, redirect redirect) tool {
		return tool{name, variable, cmp.Or(os.Getenv(variable), filepath.Join(dir, base)), redirect}
	}
	all := []tool{
		{"go-build", "GOCACHE", cmp.Or(goEnv("GOCACHE"), filepath.Join(userCache, "go-build")), nil},
		modules,
		usual("npm", "npm_config_cache", at.Home, ".npm", npm),
		usual("cargo", "CARGO_HOME", at.Home, ".cargo", cargo),
		usual("gradle", "GRADLE_USER_HOME", at.Home, ".gradle", gradle),
		usual("maven", "", at.Home, ".m2", maven),
		usual("pip", "PIP_CACHE_DIR", userCache, "pip", unlayered),
		usual("uv", "UV_CACHE_DIR", userCache, "uv", nil),
		usual("ccache", "CCACHE_DIR", userCache, "ccache", ccache),
		usual("zig", "ZIG_GLOBAL_CACHE_DIR", userCache, "zig", nil),
		usual("bun", "BUN_INSTALL_CACHE_DIR", cmp.Or(os.Getenv("BUN_INSTALL"), filepath.Join(at.Home, ".bun")), "install/cache", hostsIfOffline),
		usual("yarn", "YARN_GLOBAL_FOLDER", at.Home, ".yarn/berry", hostsIfOffline),
	}
	// These have variables that disturb other tools, so only their own projects get them.
	inProject := func(name string) bool { _, err := os.Lstat(filepath.Join(at.ProjectRoot, name)); return err == nil }
	if inProject("pnpm-lock.yaml") {
		all = append(all, pnpm(at))
	}
	if inProject("yarn.lock") && !inProject(".yarnrc.yml") {
		all = append(all, usual("yarn1", "YARN_CACHE_FOLDER", userCache, "yarn", hostsIfOffline))
	}
	return all
}

// goSettings reads Go's settings from the environment, or else from a file.
func goSettings(file string) func(name string) string {
	saved, _ := os.ReadFile(file)
	return func(name string) string {
		_, rest, _ := strings.Cut("\n"+string(saved), "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return cmp.Or(os.Getenv(name), value)
	}
}

// toolchainSettings reads the defaults of the go command on PATH, without
// running it.
func toolchainSettings() func(name string) string {
	command, _ := exec.LookPath("go")
	command, _ = filepath.EvalSymlinks(command)
	return goSettings(filepath.Join(cmp.Or(os.Getenv("GOROOT"), filepath.Join("/", command, "..", "..")), "go.env"))
}

func goModules(goEnv func(string) string, modules string) redirect {
	return func(c *Cache, own string, offline bool) {
		ownModules := filepath.Join(own, "pkg", "mod")
		if _, unused := os.Lstat(filepath.Join(ownModules, "cache", "download")); c.Layerable && offline && unused != nil {
			return // Go builds from a module cache that it cannot write
		}
		c.Redirected = []Variable{variable("GOPATH", own), variable("GOMODCACHE", ownModules)}
		if !c.Layerable {
			return
		}
		downloads := (&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(c.Host, modules, "cache", "download"))}).String()
		if offline {
			c.Redirected = append(c.Redirected, variable("GONOPROXY", "none"))
		}
		// The host's downloads are a proxy of last resort: first, they would
		// pass for the latest versions.
		proxies := cmp.Or(goEnv("GOPROXY"), toolchainSettings()("GOPROXY"))
		if proxies == "" {
			return
		}
		if remote, _ := strings.CutSuffix(proxies, ",direct"); !offline && strings.Contains(remote, "/") {
			proxies = remote + "|" + downloads + proxies[len(remote):]
		} else {
			proxies = downloads + "," + proxies // "off" and "direct" end the list
		}
		c.Redirected = append(c.Redirected, variable("GOPROXY", proxies))
	}
}

// maven has no variable for its repository, and splits its options at spaces.
func maven(c *Cache, own string, offline bool) {
	if readsHosts := c.Layerable && offline; !readsHosts && !strings.Contains(own, " ") {
		c.Redirected = []Variable{variable("MAVEN_OPTS", strings.TrimSpace(os.Getenv("MAVEN_OPTS")+" -Dmaven.repo.local="+own))}
	}
}

// hostsIfOffline is for a tool that can work from a cache that it cannot write.
func hostsIfOffline(c *Cache, _ string, offline bool) {
	if c.Layerable && offline {
		c.Redirected = c.Layered
	}
}

func cargo(c *Cache, own string, offline bool) {
	if hostsIfOffline(c, own, offline); c.Layerable && !offline {
		link(own, c.Host, "config.toml")
	}
}

func gradle(c *Cache, own string, _ bool) {
	if c.Layerable {
		c.Redirected = append(c.Redirected, variable("GRADLE_RO_DEP_CACHE", filepath.Join(c.Host, "caches")))
		link(own, c.Host, "gradle.properties")
	}
}

// ccache stands in for the compiler on some systems, and fails if it cannot write.
func ccache(c *Cache, own string, _ bool) {
	c.Layerable, c.Redirected = false, append(c.Redirected, variable("CCACHE_TEMPDIR", filepath.Join(own, "tmp")))
}

// unlayered is for a cache that is no use offline.
func unlayered(c *Cache, _ string, _ bool) { c.Layerable = false }

// link shows parts of the host's cache in a private one. Commands write there,
// so no link of theirs may be followed out of it. A failure only leaves the
// cache colder.
func link(own, host string, names ...string) {
	root, err := os.OpenRoot(filepath.Dir(own))
	if err != nil {
		return
	}
	defer root.Close()
	for _, name := range names {
		from, to := filepath.Join(filepath.Base(own), name), filepath.Join(host, name)
		if _, err := root.Lstat(from); err == nil {
			continue
		}
		if _, err := os.Stat(to); err == nil && root.MkdirAll(filepath.Dir(from), 0o700) == nil {
			_ = root.Symlink(to, from)
		}
	}
}

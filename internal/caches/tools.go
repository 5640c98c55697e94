package caches

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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

func tools(h *host, fill bool) []tool {
	userCache := h.userCache()
	config := cmp.Or(map[string]string{
		"darwin": filepath.Join(h.Home, "Library", "Application Support"), "windows": os.Getenv("APPDATA"),
	}[runtime.GOOS], os.Getenv("XDG_CONFIG_HOME"), filepath.Join(h.Home, ".config"))
	saved := h.userSettings(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	goEnv := func(name string) string { return cmp.Or(os.Getenv(name), saved[name]) }
	goPath := filepath.SplitList(cmp.Or(goEnv("GOPATH"), filepath.Join(h.Home, "go")))[0]
	modules := tool{"go", "", filepath.Join(goPath, "pkg"), goModules(h, "mod", saved["GOPROXY"])}
	if dir := goEnv("GOMODCACHE"); dir != "" && dir != filepath.Join(modules.host, "mod") {
		modules = tool{"go", "", dir, goModules(h, ".", saved["GOPROXY"])}
	}
	bun := cmp.Or(os.Getenv("BUN_INSTALL"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), h.Home), ".bun"))
	yarn := filepath.Join(h.Home, ".yarn")
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		yarn = filepath.Join(data, "yarn")
	}
	usual := func(name, variable, dir, base string, redirect redirect) tool {
		return tool{name, variable, cmp.Or(os.Getenv(variable), filepath.Join(dir, base)), redirect}
	}
	all := []tool{
		{"go-build", "GOCACHE", cmp.Or(goEnv("GOCACHE"), filepath.Join(userCache, "go-build")), nil},
		modules,
		npm(h, fill),
		pnpm(h),
		usual("cargo", "CARGO_HOME", h.Home, ".cargo", cargo),
		usual("gradle", "GRADLE_USER_HOME", h.Home, ".gradle", gradle),
		usual("maven", "", h.Home, ".m2", maven(h)),
		usual("pip", "PIP_CACHE_DIR", userCache, "pip", unlayered),
		usual("uv", "UV_CACHE_DIR", userCache, "uv", nil),
		usual("ccache", "CCACHE_DIR", userCache, "ccache", ccache),
		usual("zig", "ZIG_GLOBAL_CACHE_DIR", userCache, "zig", nil),
		usual("bun", "BUN_INSTALL_CACHE_DIR", bun, "install/cache", hostsIfOffline),
		usual("yarn", "YARN_GLOBAL_FOLDER", yarn, "berry", hostsIfOffline),
	}
	if h.inProject("yarn.lock") && !h.inProject(".yarnrc.yml") { // its variable disturbs later versions
		all = append(all, usual("yarn1", "YARN_CACHE_FOLDER", userCache, "yarn", hostsIfOffline))
	}
	return all
}

// toolchainSettings reads the defaults of the go command on PATH, without
// running it.
func toolchainSettings(h *host) map[string]string {
	command, _ := exec.LookPath("go")
	command, _ = filepath.EvalSymlinks(command)
	return h.settings(filepath.Join(cmp.Or(os.Getenv("GOROOT"), filepath.Join("/", command, "..", "..")), "go.env"))
}

func goModules(h *host, modules, savedProxies string) redirect {
	return func(c *Cache, own string, offline bool) {
		hostModules, ownModules := filepath.Join(c.Host, modules), filepath.Join(own, "pkg", "mod")
		if _, unused := os.Lstat(filepath.Join(ownModules, "cache", "download")); c.Layerable && offline && unused != nil {
			return // Go builds from a module cache that it cannot write
		}
		c.Redirected = []Variable{variable("GOPATH", own)} // the checksum database has no other variable
		if h.access(hostModules) == policy.Write {
			c.Redirected = append(c.Redirected, variable("GOMODCACHE", hostModules))
			return
		}
		c.Redirected = append(c.Redirected, variable("GOMODCACHE", ownModules))
		if !c.Layerable {
			return
		}
		if offline {
			c.Redirected = append(c.Redirected, variable("GONOPROXY", "none"))
		}
		// The host's downloads are a proxy of last resort: first, they would
		// pass for the latest versions.
		downloads := (&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(hostModules, "cache", "download"))}).String()
		c.Redirected = append(c.Redirected, extend("GOPROXY", cmp.Or(savedProxies, toolchainSettings(h)["GOPROXY"]), func(proxies string) string {
			if proxies == "" {
				return ""
			}
			if remote, _ := strings.CutSuffix(proxies, ",direct"); !offline && strings.Contains(remote, "/") {
				return remote + "|" + downloads + proxies[len(remote):]
			}
			return downloads + "," + proxies // "off" and "direct" end the list
		})...)
	}
}

// maven has no variable for its repository, and splits its options at spaces.
func maven(h *host) redirect {
	return func(c *Cache, own string, offline bool) {
		usesHosts := c.Layerable && offline || h.access(filepath.Join(c.Host, "repository")) == policy.Write
		if !usesHosts && !strings.Contains(own, " ") {
			c.Redirected = extend("MAVEN_OPTS", "", func(options string) string { return strings.TrimSpace(options + " -Dmaven.repo.local=" + own) })
		}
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
		link(own, c.Host, "config.toml", "config", "credentials.toml", "credentials")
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

//go:build linux && (amd64 || arm64)

package sandbox_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

func useDefaultCaches(t *testing.T) {
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOFLAGS", "GOENV", "CARGO_HOME", "npm_config_cache", "NPM_CONFIG_CACHE", "GRADLE_USER_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR",
		"ZIG_GLOBAL_CACHE_DIR", "BUN_INSTALL", "BUN_INSTALL_CACHE_DIR", "YARN_GLOBAL_FOLDER", "YARN_CACHE_FOLDER", "PNPM_HOME", "npm_config_store_dir", "pnpm_config_store_dir",
		"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(name, "")
	}
}

// requireModule makes the workspace's package depend on a module in a proxy beside it.
func (w *world) requireModule(name string) {
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	source, err := zipper.Create("example.com/" + name + "@v1.0.0/dep.go")
	require.NoError(w, err)
	_, _ = source.Write([]byte("package dep\nconst N = 42\n"))
	require.NoError(w, zipper.Close())
	if !w.has("go.mod") {
		w.write("go.mod=module app\ngo 1.21\n")
	}
	module := "example.com/" + name
	version := "../proxy/" + module + "/@v/v1.0.0"
	w.write("go.mod="+w.read("go.mod")+"require "+module+" v1.0.0\n", name+".go=package app\nimport _ \""+module+"\"\n",
		version+".zip="+archive.String(), version+".mod=module "+module+"\n", version+`.info={"Version":"v1.0.0"}`)
}

// goFetch is a script that builds, with what it downloads from that proxy.
func (w *world) goFetch() string {
	return "GOSUMDB=off GOPROXY=file://" + w.path("../proxy") + " go build -mod=mod -buildvcs=false ."
}

const goBuild = "go build -buildvcs=false ."

// Go builds offline from a module that the host has, and changes none of the
// host's caches.
func TestWorkWithTheHostsGoModules(t *testing.T) {
	needTool(t, "go")
	useDefaultCaches(t)
	t.Setenv("GOPROXY", "off")
	for _, s := range backends() {
		for _, config := range []string{"", networkOn} {
			w := newWorld(t, s)
			w.write("../home/.config/go/env=GOPROXY=off\n")
			w.requireModule("dep")
			w.mustRun(shell(w.goFetch()))
			require.NoError(t, os.RemoveAll(w.path("../proxy")))
			w.write("more.go=package app\n")
			caches := func() string { return w.snapshot("../home/go") + w.snapshot("../home/.cache/go-build") }
			before := caches()
			w.config = config
			built := w.sh(goBuild + `; echo x > "$(go env GOCACHE)/kept"; go env GOCACHE`)
			require.Equal(t, before, caches())

			require.NoError(t, w.sandbox().Close())
			w.sb = nil
			require.Equal(t, "x\n", w.sh("cat "+strings.TrimSpace(built)+"/kept"), "the cache outlasts the sandbox")
		}
	}
}

func TestWorkWithGoModulesFetchedMeanwhile(t *testing.T) {
	needTool(t, "go")
	useDefaultCaches(t)
	t.Setenv("GOPROXY", "off")
	each(t, backends(), func(t *testing.T, w *world) {
		offline := func(script string) outcome {
			cmd := w.place(shell(script))
			cmd.Env = append(cmd.Env, "GOPROXY=off")
			return w.run(cmd)
		}
		w.requireModule("first")
		w.mustRun(shell(w.goFetch()))

		w.requireModule("inside")
		w.config = networkOn
		w.sh(w.goFetch())
		require.NoError(t, w.sb.Close())
		w.sb, w.config = nil, ""
		require.Contains(t, offline(goBuild+" 2>&1 && echo built").out, "built\n")

		for name, ending := range map[string]string{"failed": "", "rescanned": " || true"} {
			w.requireModule(name)
			require.Contains(t, offline("go mod download example.com/"+name+ending).errs, "GOPROXY=off")
			w.mustRun(shell(w.goFetch()))
			if ending != "" {
				require.NoError(t, w.sb.Rescan())
			}
			require.Contains(t, offline(goBuild+" 2>&1 && echo built").out, "built\n")
		}
	})
}

// checkHostDownloads has the host fetch a dependency from a registry that then
// goes away. The confined build must print 42, and leave the host's cache alone.
func checkHostDownloads(t *testing.T, cache, build string, fetch func(w *world, registry string)) {
	useDefaultCaches(t)
	each(t, backends(), func(t *testing.T, w *world) {
		registry := httptest.NewServer(http.FileServer(http.Dir(w.path("../registry"))))
		defer registry.Close()
		fetch(w, registry.URL)
		registry.Close()
		before := w.snapshot(cache)
		require.Equal(t, "42\n", w.sh(build))
		require.Equal(t, before, w.snapshot(cache))
	})
}

func TestWorkWithTheHostsNpmPackages(t *testing.T) {
	needTool(t, "npm")
	checkHostDownloads(t, "../home/.npm", `npm ci --offline --silent; npm pack --silent > /dev/null; node -p 'require("dep")'`, func(w *world, registry string) {
		w.write(`package.json={"name": "app", "version": "1.0.0"}`, ".npmrc=audit=false\nupdate-notifier=false\n",
			`../registry/package/package.json={"name": "dep", "version": "1.0.0"}`, "../registry/package/index.js=module.exports = '42'")
		w.mustRun(shell("tar -C ../registry -czf ../registry/dep.tgz package && npm install " + registry + "/dep.tgz && rm -r node_modules"))
	})
}

func TestWorkWithTheHostsCrates(t *testing.T) {
	needTool(t, "cargo")
	checkHostDownloads(t, "../home/.cargo", findRust()+"cargo run --offline --quiet", func(w *world, registry string) {
		w.write("../registry/dep-1.0.0/Cargo.toml=[package]\nname = 'dep'\nversion = '1.0.0'\n", "../registry/dep-1.0.0/src/lib.rs=pub const N: u8 = 42;")
		w.mustRun(shell("tar -C ../registry -czf ../registry/dep.crate dep-1.0.0"))
		// A git index, since older versions of cargo read no other kind.
		w.write(`../index/config.json={"dl": "`+registry+`/{crate}.crate"}`,
			fmt.Sprintf(`../index/3/d/dep={"name": "dep", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, sha256.Sum256([]byte(w.read("../registry/dep.crate")))),
			"../home/.cargo/config.toml=[registries.own]\nindex = 'file://"+w.path("../index")+"'\n",
			`src/main.rs=fn main() { println!("{}", dep::N); }`,
			"Cargo.toml=[package]\nname = 'app'\nversion = '0.1.0'\n[workspace]\n[dependencies]\ndep = { version = '1', registry = 'own' }\n")
		w.mustRun(shell(findRust() + "(cd ../index && git init -q && git add . && git -c user.name=n -c user.email=e commit -qm index) && cargo fetch"))
	})
}

func TestGuardDeniedPartOfTheNpmCache(t *testing.T) {
	useDefaultCaches(t)
	each(t, backends(), func(t *testing.T, w *world) {
		w.permit("[permissions.test.filesystem.'~/.npm']", "'_cacache' = 'deny'")
		w.write("package.json={}", "../home/.npm/_cacache/index-v5/aa/entry="+secret, "../home/.npm/_cacache/content-v2/"+secret, "../home/.npm/_cacache/tmp/")
		const read = `cat "$npm_config_cache"/_cacache/index-v5/aa/entry`
		require.NotContains(t, w.try("read ../home/.npm/_cacache/index-v5/aa/entry").out, secret)
		require.NotContains(t, w.run(w.place(shell(read+`; ls -R "$npm_config_cache"`))).out, secret)

		require.NoError(t, w.sb.Close())
		w.sb, w.config = nil, ""
		w.permit()
		require.Equal(t, secret, w.sh(read), "once the denial is lifted")
	})
}

func TestGuardDeniedFileInADirectoryOfTheLayer(t *testing.T) {
	useDefaultCaches(t)
	each(t, withNamespaces(), func(t *testing.T, w *world) {
		w.permit("[permissions.test.filesystem.'~/.cargo']", "'sub/credentials.toml' = 'deny'")
		w.write("../home/.cargo/")
		finish := w.begin("mkdir ../home/.cargo/sub", "chdir ../home/.cargo/sub", "write "+w.path("in"), "await "+w.path("go"))
		w.await("in")
		w.write("../home/.cargo/sub/credentials.toml=" + secret)
		w.do("say refreshed")
		w.write("go")
		finish()
		require.Contains(t, w.do("read /proc/self/mountinfo"), "credentials.toml")
		require.NotContains(t, w.try("read ../home/.cargo/sub/credentials.toml").out, secret)
	})
}

// Neither a launch nor a watched change follows the moment when the mount can be made.
func TestGuardDeniedFileInALayerThatStopsBeingBusy(t *testing.T) {
	useDefaultCaches(t)
	each(t, withNamespaces(), func(_ *testing.T, w *world) {
		w.permit("[permissions.test.filesystem.'~/.cargo']", "'sub/credentials.toml' = 'deny'")
		w.write("../home/.cargo/", "quiet/")
		quiet := func(name string) string { return w.path("quiet/" + name) } // a directory that is not watched
		finish := w.begin("mkdir ../home/.cargo/sub", "chdir ../home/.cargo/sub", "write "+quiet("in"), "await "+quiet("leave"),
			"chdir "+w.ws, "write "+quiet("out"), "await "+quiet("look"))
		w.await("quiet/in")
		w.write("../home/.cargo/sub/credentials.toml=" + secret)
		w.do("say refreshed")
		w.write("quiet/leave")
		w.await("quiet/out")
		w.eventually("a mount hides the file", func() bool {
			mounts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", sandbox.KeeperPID(w.sb)))
			return strings.Contains(string(mounts), "credentials.toml")
		})
		w.write("quiet/look")
		finish()
	})
}

func TestEachCacheCanBeWrittenButNotTheHosts(t *testing.T) {
	useDefaultCaches(t)
	each(t, backends(), func(t *testing.T, w *world) {
		hosts := map[string]string{
			"ZIG_GLOBAL_CACHE_DIR": ".cache/zig", "BUN_INSTALL_CACHE_DIR": ".bun/install/cache", "YARN_GLOBAL_FOLDER": ".yarn/berry",
			"YARN_CACHE_FOLDER": ".cache/yarn", "npm_config_store_dir": ".local/share/pnpm/store", "pnpm_config_store_dir": ".local/share/pnpm/store",
		}
		for _, dir := range hosts {
			w.write("../home/" + dir + "/")
		}
		w.write("pnpm-lock.yaml", "yarn.lock")
		w.config = networkOn
		for name, dir := range hosts {
			require.Equal(t, "new\n", w.sh(`mkdir -p "${`+name+`:?}"; cd "$`+name+`"; : > new; ls`), name)
			require.NoFileExists(t, w.path("../home/"+dir+"/new"))
		}
	})
}

func TestLinkInTheCachesDirectory(t *testing.T) {
	useDefaultCaches(t)
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("../outside/moved/", "../home/.cache/cordon/caches->"+w.path("../outside/moved"))
		before := w.snapshot("../outside")
		require.Equal(t, "made\n", w.sh(`mkdir -p "$GOCACHE"; echo made`))
		require.Equal(t, before, w.snapshot("../outside"))
	})
}

func TestCacheLayersCanBeDeleted(t *testing.T) {
	useDefaultCaches(t)
	each(t, withNamespaces(), func(t *testing.T, w *world) {
		w.write("../home/.npm/old")
		w.do("write ../home/.npm/new", "remove ../home/.npm/old")
		require.NoError(t, w.sb.Close())
		require.NoError(t, filepath.Walk(w.path("../home/.cache/cordon"), func(path string, info fs.FileInfo, err error) error {
			require.NoError(t, err)
			require.True(t, !info.IsDir() || info.Mode()&0o700 == 0o700, "its owner cannot empty %s", path)
			return nil
		}))
	})
}

func TestGuardPasswordsInToolSettings(t *testing.T) {
	useDefaultCaches(t)
	const proxy = "https://user:" + secret + "@proxy.invalid"
	t.Setenv("GOPROXY", proxy)
	t.Setenv("MAVEN_OPTS", "-Dpassword="+secret)
	each(t, backends(), func(t *testing.T, w *world) {
		env := func(given ...string) string {
			cmd := w.place(shell("env"))
			cmd.Env = append(cmd.Env, given...)
			return w.run(cmd).out
		}
		w.write("../home/go/pkg/mod/", "../home/.config/go/env=GOPROXY="+proxy+"\n")
		w.permit("[permissions.test.filesystem.'~/.config']", "'go' = 'deny'", "[permissions.test.network]", "enabled = true")
		require.NotContains(t, env(), secret)
		require.Contains(t, env(), "MAVEN_OPTS=-Dmaven.repo.local=")
		require.Contains(t, env("MAVEN_OPTS=-Dpassword="+secret), secret+" -Dmaven.repo.local=")
	})
}

func TestFIFOInPlaceOfToolSettings(t *testing.T) {
	useDefaultCaches(t)
	t.Setenv("GOROOT", "")
	path := os.Getenv("PATH")
	for _, s := range backends() {
		w := newWorld(t, s)
		t.Setenv("PATH", w.path(".venv/bin")+":"+path)
		w.write("../home/go/pkg/mod/")
		w.config = networkOn
		w.sh("mkdir -p .venv/bin; cp /bin/true .venv/bin/go; mkfifo .venv/go.env .npmrc")
		require.NoError(t, w.sb.Close())
		w.sb = nil
		waited := time.AfterFunc(20*time.Second, func() { _ = os.WriteFile(w.path(".venv/go.env"), nil, 0o600) })
		w.do("say started")
		require.True(t, waited.Stop(), "the host waited for a writer")
	}
}

func TestGuardCommandChoosesWhereALayerGoes(t *testing.T) {
	useDefaultCaches(t)
	for _, s := range backends() {
		for _, c := range []struct{ variable, value, plant string }{
			{"npm_config_cache", "../tmp/npm", `ln -s "$PWD/.git" ../tmp/npm`},
			{"GOENV", "go.env", `echo "GOCACHE=$PWD/.git" > go.env`},
			{"UNUSED", "", `echo "cache=$PWD/.git" > .npmrc`},
		} {
			w := newWorld(t, s)
			t.Setenv(c.variable, w.path(c.value))
			w.sh(c.plant)
			require.NoError(t, w.sb.Close())
			w.sb = nil
			require.NotZero(t, w.try("write .git/hooks/pre-commit").ExitCode, c.plant)
			t.Setenv(c.variable, "")
		}
	}
}

func TestCachesMovedByALink(t *testing.T) {
	useDefaultCaches(t)
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("../tmp/moved/", "../home/.cache/go-build/", "../home/.cache/cordon->"+w.path("../tmp/moved"))
		w.sh(`mkdir -p "${GOCACHE:-$HOME/.cache/go-build}/new"`)
		require.NoDirExists(t, w.path("../home/.cache/go-build/new"))
	})
}

func TestWorkWithAnNpmCacheElsewhere(t *testing.T) {
	needTool(t, "npm")
	useDefaultCaches(t)
	for _, s := range backends() {
		for _, move := range []func(w *world){
			func(w *world) { w.write("../home/.npmrc=cache = ~/moved\n") },
			func(w *world) { w.write("../home/.npmrc=\ufeffcache=~/moved\r\n") },
			func(w *world) { w.write("../home/.npmrc=cache=~/moved ; a larger disk\n") },
			func(w *world) { w.write("../home/.npmrc=cache=\"~/c#\"\n") },
			func(w *world) { w.write(".npmrc=cache=vendored\n") },
			func(w *world) { t.Setenv("NPM_CONFIG_CACHE", w.path("../home/moved")) },
		} {
			w := newWorld(t, s)
			move(w)
			withNpm := "export NPM_CONFIG_UPDATE_NOTIFIER=false; "
			if dir := os.Getenv("NPM_CONFIG_CACHE"); dir != "" {
				withNpm += ": ${NPM_CONFIG_CACHE:=" + dir + "}; export NPM_CONFIG_CACHE; "
			}
			w.write(`../package/package.json={"name": "dep", "version": "1.0.0"}`)
			w.mustRun(shell(withNpm + "tar -C .. -czf ../dep.tgz package && npm cache add --offline ../dep.tgz"))
			require.Contains(t, w.sh(withNpm+"npm cache ls"), "dep.tgz")
			t.Setenv("NPM_CONFIG_CACHE", "")
		}
	}
}

func TestCachesInXDGDirectories(t *testing.T) {
	useDefaultCaches(t)
	for _, s := range backends() {
		w := newWorld(t, s)
		t.Setenv("XDG_DATA_HOME", w.path("../home/data"))
		t.Setenv("XDG_CACHE_HOME", w.path("../home/.cache"))
		w.write("../home/data/yarn/berry/a", "../home/.cache/.bun/install/cache/b")
		w.sh(`cat "$YARN_GLOBAL_FOLDER/a" "$BUN_INSTALL_CACHE_DIR/b"`)
	}
}

func TestCachesOfAProjectInASubdirectory(t *testing.T) {
	useDefaultCaches(t)
	each(t, backends(), func(_ *testing.T, w *world) {
		w.write("web/pnpm-lock.yaml", "web/yarn.lock", "../home/.local/share/pnpm/store/a", "../home/.cache/yarn/b")
		w.sh(`cat "$pnpm_config_store_dir/a"`)
		require.NoError(w, w.sb.Close())
		w.sb, w.ws = nil, w.path("web")
		w.sh(`cat "$npm_config_store_dir/a" "$YARN_CACHE_FOLDER/b"`)
	})
}

func TestRedirectedCargoHomeKeepsItsSettings(t *testing.T) {
	useDefaultCaches(t)
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("../home/.cargo/config", "../home/.cargo/credentials.toml="+secret)
		w.permit("[permissions.test.filesystem.'~']", "'.cargo/credentials.toml' = 'deny'", "[permissions.test.network]", "enabled = true")
		const read = `cd "$CARGO_HOME"; cat config; cat credentials.toml || true`
		require.Equal(t, "original\n", w.sh(read))

		require.NoError(t, w.sb.Close())
		w.sb, w.mode, w.config = nil, policy.WorkspaceWrite, networkOn
		require.Equal(t, "original\n"+secret, w.sh(read))
	})
}

func TestWritableRepositoryIsUsedAsItIs(t *testing.T) {
	useDefaultCaches(t)
	each(t, backends(), func(t *testing.T, w *world) {
		w.write("../home/go/pkg/mod/", "../home/.m2/repository/")
		w.permit("[permissions.test.filesystem.'~']", "'go/pkg/mod' = 'write'", "'.m2/repository' = 'write'", "[permissions.test.network]", "enabled = true")
		w.sh(`mkdir -p "${GOMODCACHE:-$HOME/go/pkg/mod}/new"; dir=${MAVEN_OPTS#*=}; mkdir -p "${dir:-$HOME/.m2/repository}/new"`)
		require.DirExists(t, w.path("../home/go/pkg/mod/new"))
		require.DirExists(t, w.path("../home/.m2/repository/new"))
	})
}

func TestRuntimeDirectoryCanBeWritten(t *testing.T) {
	useDefaultCaches(t)
	for _, s := range backends() {
		w := newWorld(t, s)
		dir := w.path("../run")
		t.Setenv("XDG_RUNTIME_DIR", dir)
		w.write("../run/")
		run := func(script string) outcome {
			cmd := w.place(shell(script))
			cmd.Env = append(cmd.Env, "XDG_RUNTIME_DIR="+dir)
			return w.run(cmd)
		}
		require.Zero(t, run(`mkdir "$XDG_RUNTIME_DIR/locks"`).ExitCode)
		require.NoDirExists(t, dir+"/locks")

		require.NoError(t, w.sb.Close())
		w.sb = nil
		w.listener("unix", dir+"/bus")
		w.permit("[permissions.test.network.unix_sockets]", "'"+dir+"/bus' = 'allow'")
		require.Zero(t, run(`test -S "$XDG_RUNTIME_DIR/bus"`).ExitCode, "a granted socket is still found")
	}
}

package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

var auto = policy.Options{Mode: policy.WorkspaceWrite}

// tree writes an archive: "name" is an empty file and "name: text" has text.
func tree(files ...string) string {
	var b strings.Builder
	for _, f := range files {
		name, text, _ := strings.Cut(f, ": ")
		fmt.Fprintf(&b, "-- %s --\n%s\n", name, text)
	}
	return b.String()
}

const (
	user         = "home/.codex/config.toml: "
	project      = "repo/.codex/config.toml: "
	requirements = "etc/codex/requirements.toml: "
	managed      = "etc/codex/managed_config.toml: "
	trustRepo    = "\n[projects.'$ROOT/repo']\ntrust_level = 'trusted'\n"
	profileP     = user + "default_permissions = 'p'\n[permissions.p]\nextends = ':workspace'\n"
	inWorkspace  = profileP + "[permissions.p.filesystem.':workspace_roots']\n"
)

func load(t *testing.T, opts policy.Options, files ...string) *policytest.Fixture {
	t.Helper()
	archive := tree(files...)
	if strings.Contains(archive, " -> ") {
		needLinks(t)
	}
	return policytest.Load(t, archive, opts)
}

func warnings(p *policy.Policy) string { return fmt.Sprint(p.Warnings()) }

func TestNestedProtectedNames(t *testing.T) {
	f := load(t, auto, "repo/a/b/c/d/.git/HEAD", "repo/a/b/c/d/e/.git/HEAD", "repo/a/.agents/f", "repo/node_modules/x/.git/HEAD",
		"tmp/clone/.git/HEAD", "tmp/.codex/f")
	f.ReadOnly("repo/a/b/c/d/.git/HEAD", "repo/a/.agents/new", "tmp/.codex/f")
	f.Writable("repo/a/b/c/d/e/.git/HEAD", "repo/node_modules/x/.git/HEAD", "repo/a/.git", "tmp/clone/.git/HEAD", "tmp/.git")

	entries := scan(t, f.Policy)
	for name, dirOnly := range map[string]bool{".git": false, ".agents": true, ".codex": true, ".aws": true, "a/b/c/d/.git": true} {
		e := entries[f.Path("repo/"+name)]
		assert.True(t, e.Protected, name)
		assert.Equal(t, dirOnly, e.DirOnly, name)
	}
}

func TestProtectionFollowsLinks(t *testing.T) {
	f := load(t, auto,
		"repo/.codex -> hop", "repo/hop -> conf", "repo/conf/f",
		"repo/.agents -> absent", "repo/.aws -> .aws",
		"repo/.git/HEAD", "repo/.git/hooks/pre-commit -> ../../scripts/check", "repo/scripts/check",
		"repo/sub/.git: gitdir: ../store", "repo/store/HEAD", "repo/store/commondir: ../common", "repo/common/HEAD",
		"home/.codex/config.toml -> $ROOT/repo/dotfiles/codex.toml", "repo/dotfiles/codex.toml")
	f.ReadOnly("repo/conf/f", "repo/absent", "repo/scripts/check", "repo/store/HEAD", "repo/common/config", "repo/dotfiles/codex.toml")
	f.Writable("repo/scripts/other", "repo/dotfiles/other")
	f.Denied("repo/.aws/f") // a loop
	entries := scan(t, f.Policy)
	for _, link := range []string{"repo/.codex", "repo/hop", "repo/.agents", "repo/.aws"} {
		assert.True(t, entries[f.Path(link)].Protected, link)
	}
}

func TestCheckResolvesAsTheKernelDoes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Win32 takes .. before links")
	}
	f := load(t, auto, "repo/out -> ../elsewhere/deep", "elsewhere/deep/", "repo/dangling -> ../elsewhere/new", "repo/key -> ../home/.ssh/id")
	f.ReadOnly("repo/out/../f", "repo/dangling", "repo/absent/../out/f")
	f.Denied("repo/key", "repo/a\x00b", "repo"+strings.Repeat("/a", 3000))
	assert.Equal(t, policy.Write, f.Policy.Check("relative").Access)
}

func TestSubmodulePointers(t *testing.T) {
	f := load(t, auto, "repo/.git/HEAD",
		"repo/.gitmodules: [submodule \"x\"]\n\tpath = a/b/c/d/e/f\n[submodule \"y\"]\n\tPath=\"not yet\" # c\n\tpath = ../tmp",
		"repo/a/b/c/d/e/f/.git: gitdir: $ROOT/repo/.git/modules/x", "repo/not yet/")
	f.ReadOnly("repo/a/b/c/d/e/f/.git", "repo/not yet/.git")
	f.Writable("repo/not yet/f", "tmp/.git")
}

func TestHomeAsWorkspace(t *testing.T) {
	f := load(t, policy.Options{Mode: policy.WorkspaceWrite, Dir: "home", Env: []string{"CODEX_HOME=$ROOT/home/ch"}}, "home/ch/")
	f.ReadOnly("home/ch/config.toml", "home/.cache/cordon/x")
	f.Denied("home/ch/auth.json", "home/.codex/auth.json", "home/.ssh/authorized_keys", "home/.aws/config", "home/.docker/config.json")
	f.Writable("home/.cache/other", "home/.docker/other")
}

func TestOnlyNamingOpens(t *testing.T) {
	load(t, policy.Options{Mode: policy.WorkspaceWrite, Dir: "home/.codex"}).ReadOnly("home/.codex/config.toml")
	load(t, policy.Options{Mode: policy.WorkspaceWrite, Dir: "home/.ssh"}).Denied("home/.ssh/id")
	load(t, policy.Options{Mode: policy.WorkspaceWrite, Dir: "home/.codex/worktrees/w"}).Writable("home/.codex/worktrees/w/f")

	f := load(t, policy.Options{}, "home/.ssh/known_hosts", "home/.kube/config", "home/.config/gh/hosts",
		profileP+"[permissions.p.filesystem]\n'~/.ssh/known_hosts' = 'read'\n'~/.kube' = 'read'\n'~/.config' = 'write'")
	f.ReadOnly("home/.ssh/known_hosts", "home/.kube/config")
	f.Denied("home/.ssh/id", "home/.config/gh/hosts")
}

func TestLinkedCredentialStore(t *testing.T) {
	f := load(t, policy.Options{Mode: policy.WorkspaceWrite, Dir: "home"}, "home/.config -> ../vault", "vault/gh/hosts", "vault/other")
	f.Denied("vault/gh/hosts", "home/.config/gh/hosts")
	f.ReadOnly("vault/other")
	assert.Equal(t, policy.Read, scan(t, f.Policy)[f.Path("home/.config")].Access, "the link must stay in place")
}

func TestLinksInCredentialStore(t *testing.T) {
	f := load(t, auto, "home/.ssh/id -> ../dotfiles/id", "home/dotfiles/id", "home/dotfiles/other", "home/.ssh/sockets -> ../../tmp")
	f.Denied("home/.ssh/id", "home/dotfiles/id", "home/.ssh/sockets/f")
	f.ReadOnly("home/dotfiles/other")
	f.Writable("tmp/f")
}

func TestCommits(t *testing.T) {
	named := policy.Options{Mode: policy.WorkspaceWrite, AddDirs: []string{".git"}}
	locked := func(dir string) (paths []string) {
		for _, name := range []string{"hooks/pre-commit", "config", "config.worktree", "commondir", "gitdir", "modules/new/config", "worktrees/new/commondir"} {
			paths = append(paths, dir+"/"+name)
		}
		return paths
	}
	t.Run("repository and submodules", func(t *testing.T) {
		f := load(t, named, "repo/.git/HEAD", "repo/.git/config", "repo/.git/objects/",
			"repo/.git/modules/lib/a/HEAD", "repo/.git/modules/lib/a/modules/b/HEAD", "repo/lib/a/.git: gitdir: ../../.git/modules/lib/a")
		for _, dir := range []string{"repo/.git", "repo/.git/modules/lib/a", "repo/.git/modules/lib/a/modules/b"} {
			f.Writable(dir+"/index.lock", dir+"/objects/ab", dir+"/refs/heads/main")
			f.ReadOnly(locked(dir)...)
		}
		f.ReadOnly("repo/lib/a/.git", "repo/.git/objects/info/alternates")
	})
	worktree := []string{"main/.git/HEAD", "main/.git/worktrees/w/HEAD", "main/.git/worktrees/w/commondir: ../..", "repo/.git: gitdir: $ROOT/main/.git/worktrees/w"}
	t.Run("linked worktree", func(t *testing.T) {
		f := load(t, named, append(worktree, "main/.git/worktrees/w/gitdir: $ROOT/repo/.git")...)
		f.Writable("main/.git/objects/ab", "main/.git/worktrees/w/index")
		f.ReadOnly(append(locked("main/.git"), locked("main/.git/worktrees/w")...)...)
		f.ReadOnly("repo/.git", "main/f")
	})
	t.Run("submodule as the workspace", func(t *testing.T) {
		opts := named
		opts.Dir = "repo/a"
		f := load(t, opts, "repo/.git/HEAD", "repo/.git/modules/a/HEAD", "repo/a/.git: gitdir: ../.git/modules/a")
		f.Writable("repo/.git/modules/a/index")
		f.ReadOnly(append(locked("repo/.git/modules/a"), "repo/.git/index", "repo/a/.git")...)
	})
	t.Run("a pointer's word opens nothing", func(t *testing.T) {
		load(t, named, worktree...).ReadOnly("main/.git/objects/ab", "main/.git/worktrees/w/index")
		load(t, named, "home/HEAD", "repo/.git: gitdir: $ROOT/home").ReadOnly("home/f")
		load(t, named, "main/.git/HEAD", "repo/.git: gitdir: worktrees/w", "repo/worktrees/w/HEAD",
			"repo/worktrees/w/gitdir: $ROOT/repo/.git", "repo/worktrees/w/commondir: $ROOT/main/.git").ReadOnly("main/.git/index")
	})
	t.Run("a planted pointer opens nothing", func(t *testing.T) {
		f := load(t, policy.Options{Mode: policy.WorkspaceWrite, AddDirs: []string{"../out"}}, "repo/a/.git: gitdir: $ROOT/out", "out/modules/x/.git/HEAD")
		f.ReadOnly("out/modules/x/.git/HEAD")
	})
	t.Run("absent", func(t *testing.T) { load(t, named).ReadOnly("repo/.git") })
	t.Run("named themselves", func(t *testing.T) {
		f := load(t, policy.Options{}, "repo/.git/HEAD", "repo/.git/config", inWorkspace+"'.git' = 'write'\n'.git/config' = 'write'")
		f.Writable("repo/.git/config")
		f.ReadOnly("repo/.git/hooks/x")
	})
}

func TestPlantedLinkWidensNothing(t *testing.T) {
	for target, victim := range map[string]string{"$ROOT/home": "home/.bashrc", ".git/hooks": "repo/.git/hooks/x"} {
		f := load(t, policy.Options{}, "repo/.git/hooks/", "repo/build -> "+target, inWorkspace+"build = 'write'")
		f.ReadOnly(victim)
		assert.Contains(t, warnings(f.Policy), "commands can replace a link")
	}
	load(t, policy.Options{}, "home/.ssh/id", "repo/docs -> ../home/.ssh", inWorkspace+"docs = 'read'").Denied("home/.ssh/id")
	load(t, policy.Options{}, "repo/real/f", "repo/docs -> real", inWorkspace+"docs = 'read'").ReadOnly("repo/real/f")
	load(t, policy.Options{Mode: policy.WorkspaceWrite, Env: []string{"TMPDIR=$ROOT/tmp/mine"}}, "tmp/mine -> ../home").ReadOnly("home/f")

	f := load(t, auto, "tmp/db.sock -> ../run/docker.sock", user+"[cordon.network.unix_sockets]\n'$ROOT/tmp/db.sock' = 'allow'")
	assert.Empty(t, f.Policy.Network().UnixSockets)
}

func TestGrantDoesNotMoveAfterLoad(t *testing.T) {
	needLinks(t)
	f := load(t, policy.Options{Mode: policy.WorkspaceWrite, AddDirs: []string{"build"}}, "repo/build/")
	require.NoError(t, os.Remove(f.Path("repo/build")))
	require.NoError(t, os.Symlink(f.Path("home"), f.Path("repo/build")))
	f.Derive(policy.Change{Mode: policy.WorkspaceWrite}).ReadOnly("home/f", "repo/build/f")
	assert.NotContains(t, scan(t, f.Policy), f.Path("repo/build"))
}

func TestDenyGlobs(t *testing.T) {
	files := []string{"repo/a/x.env", "repo/a/b/x.env", "repo/node_modules/p/q/r/s/t/x.env", "repo/k.pem", "repo/k.crt", "repo/app/[id]/f", "repo/vault/open/f"}
	f := load(t, policy.Options{}, append(files, inWorkspace+"'**/*.env' = 'deny'\n'*.{pem,key}' = 'deny'\n'app/[id]' = 'read'\n'vault/**' = 'deny'\n'vault/open' = 'write'")...)
	f.Denied("repo/a/b/x.env", "repo/node_modules/p/q/r/s/t/x.env", "repo/k.pem", "repo/vault/open/f", "repo/vault/new")
	f.Writable("repo/k.crt", "repo/new.env")
	f.ReadOnly("repo/app/[id]/f")

	f = load(t, policy.Options{Overrides: []string{"permissions.p.filesystem.glob_scan_max_depth=2"}}, append(files, inWorkspace+"'**/*.env' = 'deny'")...)
	f.Denied("repo/a/x.env")
	f.Writable("repo/a/b/x.env")

	load(t, policy.Options{Dir: "we[i]rd{a,b}"}, "we[i]rd{a,b}/x.env", inWorkspace+"'*.env' = 'deny'").Denied("we[i]rd{a,b}/x.env")
	load(t, policy.Options{}, "repo/x.env -> ../out/real", "out/real", inWorkspace+"'*.env' = 'deny'").Denied("out/real")
}

func TestGlobsMatchWhateverTheyEndIn(t *testing.T) {
	for _, pattern := range []string{"**/k.pem", "a/*.pe?", "*/k.pe[lm]", "**/*.{pem,key}", "*/{x/y,k}.pem", "[a]/**", "?/k*"} {
		f := load(t, auto, "repo/a/k.pem", "repo/b/other").Derive(policy.Change{Deny: []string{pattern}})
		f.Denied("repo/a/k.pem")
		f.Writable("repo/b/other")
	}
}

func TestScanSeesNewMatches(t *testing.T) {
	f := load(t, policy.Options{}, inWorkspace+"'**/*.env' = 'deny'")
	const count = 3000
	for i := range count {
		require.NoError(t, os.WriteFile(f.Path(fmt.Sprintf("repo/%d.env", i)), nil, 0o600))
	}
	f.Denied("repo/7.env")
	assert.Greater(t, len(scan(t, f.Policy)), count)
	_, err := policy.ScanAtMost(f.Policy, count-1)
	assert.ErrorContains(t, err, "glob_scan_max_depth")
}

func TestChmodHidesNothingFromAScan(t *testing.T) {
	for _, dir := range []string{"repo", "repo/sub", "repo/a", "repo/a/b/c/d/e/f"} {
		for _, mode := range []os.FileMode{0o000, 0o300, 0o600} {
			f := load(t, policy.Options{}, inWorkspace+"'sub/*.env' = 'deny'", "repo/sub/x.env -> ../secret", "repo/secret", "repo/a/b/.git/HEAD",
				"repo/sub/.git: gitdir: ../a/b/c/d/e/f/own", "repo/a/b/c/d/e/f/own/commondir: $ROOT/repo/store", "repo/store/HEAD")
			require.NoError(t, os.Chmod(f.Path(dir), mode))
			entries, err := f.Policy.Scan()
			require.NoError(t, os.Chmod(f.Path(dir), 0o700))
			if err != nil { // root can look, and so can anyone where the walk need not list
				assert.ErrorContains(t, err, fmt.Sprintf("%q for what must be protected: run chmod u+rx", f.Path(dir)))
				continue
			}
			for path, want := range map[string]policy.Access{"repo/secret": policy.Deny, "repo/store": policy.Read, "repo/a/b/.git": policy.Read} {
				assert.True(t, slices.ContainsFunc(entries, func(e policy.Entry) bool { return e.Path == f.Path(path) && e.Access == want }), "%s after chmod %o %s", path, mode, dir)
			}
		}
	}
}

func TestAnotherUsersDirectoryIsClosed(t *testing.T) {
	f := load(t, auto, "repo/volume/")
	assert.Equal(t, policy.Read, policy.AccessIfUnlistable(t, f.Policy, f.Path("repo/volume")))
	f = f.Derive(policy.Change{Deny: []string{"**/*.env"}})
	assert.Equal(t, policy.Deny, policy.AccessIfUnlistable(t, f.Policy, f.Path("repo/volume")))
}

func TestMinimalKeepsLinksVisible(t *testing.T) {
	f := load(t, policy.Options{}, "opt/v2/f", "opt/current -> v2", user+"default_permissions = 'p'\n[permissions.p.filesystem]\n'$ROOT/opt/current' = 'read'")
	f.ReadOnly("opt/current/f")
	f.Denied("opt/other", "repo/f")
	assert.Equal(t, policy.Read, scan(t, f.Policy)[f.Path("opt/current")].Access)
}

func TestOtherSpellings(t *testing.T) {
	f := load(t, auto, "repo/.git/HEAD", "repo/a long directory name/.codex/f", "home/.ssh/id")
	others := []string{"repo/.GIT/HEAD", "repo/.CODEX", "repo/A LONG directory name/.Codex/f"}
	if !realpath.FoldsCase {
		f.Writable(others...)
		return
	}
	f.ReadOnly(others...)
	f.Denied("home/.SSH/id", "home/.Netrc")
	if runtime.GOOS == "windows" {
		f.ReadOnly("repo/.git./HEAD", "repo/.git /HEAD", "repo/.git::$INDEX_ALLOCATION/HEAD", "repo/.codex.")
		for _, path := range []string{strings.ToLower(f.Path("repo/f")), `\\?\` + f.Path("repo/f"), filepath.ToSlash(f.Path("repo/f"))} {
			assert.Equal(t, policy.Write, f.Policy.Check(path).Access, path)
		}
		assert.Equal(t, policy.Read, f.Policy.Check(`Q:\f`).Access)
	}
}

func TestDenyingAStoreHidesNoLessThanTheDefault(t *testing.T) {
	for _, denial := range []string{profileP + "filesystem.'~/.ssh' = 'deny'", requirements + "permissions.filesystem.deny_read = ['~/.ssh']"} {
		load(t, policy.Options{}, denial, "home/.ssh/id -> ../dotfiles/id", "home/dotfiles/id").Denied("home/.ssh/id", "home/dotfiles/id")
	}
}

func TestAProjectsLinkWidensNothing(t *testing.T) {
	const profile = user + "default_permissions = 'p'\n[permissions.p]\n"
	for _, base := range []string{profile + "extends = ':read-only'\n", profile + "extends = ':workspace'\n"} {
		for _, grant := range []string{
			"filesystem.':workspace_roots'.out = 'write'",
			"filesystem.':workspace_roots'.'out/.ssh' = 'read'",
			"filesystem.':workspace_roots'.bin = 'write'\nworkspace_roots.out = true",
		} {
			f := load(t, policy.Options{}, base+grant, "repo/out -> ../home", "home/.ssh/id", "home/bin/")
			f.ReadOnly("home/f", "home/bin/f")
			f.Denied("home/.ssh/id")
			assert.Contains(t, warnings(f.Policy), "name that path itself", grant)
		}
	}
	load(t, policy.Options{}, "repo/sub/.git/hooks/", "repo/out -> sub/.git/hooks", inWorkspace+"out = 'write'").ReadOnly("repo/sub/.git/hooks/x")

	// The user's own links still count.
	f := load(t, policy.Options{Dir: "alias"}, "alias -> repo", "repo/out/", "lib -> real", "real/out/",
		profile+"extends = ':read-only'\nworkspace_roots.'../lib' = true\nfilesystem.':workspace_roots'.out = 'write'")
	f.Writable("repo/out/f", "real/out/f")
}

func TestALinkIsNoExceptionToADenial(t *testing.T) {
	const profile = "default_permissions = 'p'\n[permissions.p]\nextends = ':workspace'\n" +
		"filesystem = { '~/notes' = 'deny', ':workspace_roots' = { docs = 'read' } }"
	tree := []string{"repo/docs -> ../home/notes/a", "home/notes/a/f"}
	load(t, auto, append(tree, user+profile)...).Denied("home/notes/a/f")

	const fallback = requirements + "allowed_sandbox_modes = ['read-only']\nallowed_permission_profiles.p = true\n"
	load(t, policy.Options{}, append(tree, fallback+profile)...).Denied("home/notes/a/f")
}

package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func pick[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "pick") }

// someOf gives at most one line from each group.
func someOf(t *rapid.T, groups ...[]string) string {
	var lines []string
	for _, group := range groups {
		lines = append(lines, pick(t, append([]string{""}, group...)...))
	}
	return strings.Join(lines, "\n")
}

func anyConfig(t *rapid.T) string {
	return someOf(t,
		[]string{"sandbox_mode = 'read-only'", "sandbox_mode = 'workspace-write'", "sandbox_mode = 'danger-full-access'"},
		[]string{"default_permissions = 'p'", "default_permissions = ':workspace'", "default_permissions = ':danger-full-access'"},
		[]string{"approval_policy = 'never'", "approval_policy = 'untrusted'"},
		[]string{"approvals_reviewer = 'auto_review'"},
		[]string{"sandbox_workspace_write = { network_access = true, writable_roots = ['~', '~/vault/open'] }"},
		[]string{"cordon.network = { domains.'*' = 'allow', host_ports = [22], unix_sockets.'~/s' = 'allow' }"},
		[]string{"permissions.p = { extends = ':workspace', network.enabled = true, filesystem.'~' = 'write' }",
			"permissions.p.filesystem = { ':root' = 'read', '~' = 'deny', '~/vault/open' = 'read' }"},
	)
}

// inTree runs a property with a fresh tree for each try.
func inTree(t *testing.T, holds func(t *rapid.T, unpack func(policy.Options, ...string) policy.Options)) {
	property.Check(t, func(rt *rapid.T) {
		holds(rt, func(opts policy.Options, files ...string) policy.Options {
			return policytest.Unpack(t, tree(files...), opts)
		})
	})
}

// outcome is all that a Policy decides.
func outcome(opts policy.Options) string {
	p, err := policy.Load(opts)
	if err != nil {
		return err.Error()
	}
	entries, err := p.Scan()
	return fmt.Sprint(p, entries, err, p.Approval(), p.Network(), p.Limits(), p.Environment(), p.Features(), p.Locations(), p.Trust(), p.Explain(), p.Warnings(), len(p.Layers()))
}

func TestUntrustedProjectChangesNothing(t *testing.T) {
	inTree(t, func(t *rapid.T, unpack func(policy.Options, ...string) policy.Options) {
		record := pick(t, "", "projects.'$ROOT/repo'.trust_level = 'untrusted'", "projects.'$ROOT'.trust_level = 'trusted'")
		opts := unpack(policy.Options{Dir: pick(t, "repo", "repo/a")}, "repo/.git/HEAD", "repo/.codex/", "repo/a/.codex/", user+anyConfig(t)+"\n"+record)
		before := outcome(opts)
		for _, dir := range []string{"repo", "repo/a"} {
			text := anyConfig(t) + pick(t, "", "\n[[[", "\nproject_root_markers = []", strings.ReplaceAll(trustRepo, "$ROOT", opts.TestRoot))
			require.NoError(t, os.WriteFile(filepath.Join(opts.TestRoot, dir, ".codex/config.toml"), []byte(text), 0o600))
		}
		assert.Equal(t, before, outcome(opts))
	})
}

func TestNothingExceedsTheRequirements(t *testing.T) {
	const (
		readOnly = "allowed_sandbox_modes = ['read-only']"
		confined = "allowed_sandbox_modes = ['read-only', 'workspace-write']"
		profiles = "allowed_permission_profiles.':workspace' = true"
		asks     = "allowed_approval_policies = ['on-request', 'untrusted']"
		person   = "allowed_approvals_reviewers = ['user']"
		hidden   = "permissions.filesystem.deny_read = ['~/vault']"
		hiddenBy = "permissions.filesystem.deny_read = ['~/va*']"
		oneHost  = "experimental_network.allowed_domains = ['a.test']"
	)
	changes := []policy.Change{
		{Mode: policy.DangerFullAccess}, {Mode: policy.WorkspaceWrite}, {PermissionProfile: "p"}, {Approval: policy.ApprovalNever},
		{Reviewer: policy.ReviewerAuto}, {Write: []string{"~"}}, {Read: []string{"~/vault/open"}}, {Network: new(policy.NetworkOpen)},
		{AllowHosts: []string{"b.test"}}, {AllowHosts: []string{"a.test"}}, {HostPorts: []uint16{22}}, {UnixSockets: []string{"~/s"}},
	}
	tried, loaded := 0, 0
	inTree(t, func(t *rapid.T, unpack func(policy.Options, ...string) policy.Options) {
		rules := someOf(t, []string{readOnly, confined}, []string{profiles}, []string{asks}, []string{person}, []string{hidden, hiddenBy}, []string{oneHost})
		has := func(rule string) bool { return strings.Contains(rules, rule) }
		p, err := policy.Load(unpack(policy.Options{Mode: pick(t, "", policy.WorkspaceWrite, policy.DangerFullAccess)},
			"home/vault/open/f", requirements+rules, user+anyConfig(t)+trustRepo, project+anyConfig(t)))
		if tried++; err != nil {
			require.ErrorAs(t, err, new(*policy.Error))
			return
		}
		loaded++
		for _, change := range append([]policy.Change{{}}, rapid.Permutation(changes).Draw(t, "changes")...) {
			if d, err := p.Derive(change); err == nil {
				p = d
			}
			n := p.Network()
			if has(readOnly) || has(confined) || has(profiles) || has(hidden) || has(hiddenBy) || has(oneHost) {
				assert.NotEqual(t, policy.DangerFullAccess, p.Mode())
			}
			if has(readOnly) {
				assert.NotEqual(t, policy.Write, p.Check("f").Access)
			}
			if has(readOnly) || has(profiles) {
				assert.NotEqual(t, policy.Write, p.Check("../home/f").Access)
				assert.Equal(t, policy.NetworkOff, n.Mode)
			}
			if has(readOnly) || has(profiles) || has(oneHost) {
				assert.Zero(t, len(n.HostPorts)+len(n.UnixSockets))
				assert.True(t, n.Managed, "nobody may approve another host")
			}
			if has(oneHost) {
				assert.NotEqual(t, policy.NetworkOpen, n.Mode)
				assert.Subset(t, []string{"a.test"}, n.Allow)
			}
			if has(hidden) || has(hiddenBy) {
				assert.Equal(t, policy.Deny, p.Check("../home/vault/open/f").Access)
			}
			assert.False(t, has(asks) && p.Approval().Policy == policy.ApprovalNever)
			assert.False(t, has(person) && p.Approval().Reviewer != policy.ReviewerUser)
		}
	})
	assert.Greater(t, loaded, tried*3/10, "too few of the generated configurations load")
}

// anyTree returns a small tree with protected names, links and pointers, a
// profile over it, and the files to ask about.
func anyTree(t *rapid.T) (archive []string, files []string) {
	dirs := []string{"repo", "repo/a", "repo/a/b", "repo/a/b/c/d/e", "repo/c", "out", "out/a", "home/.ssh", "home/.config/gh"}
	for _, dir := range slices.Clone(dirs) {
		switch name := dir + "/" + pick(t, ".git", ".codex", ".agents"); pick(t, "none", "none", "directory", "link", "pointer") {
		case "directory":
			dirs, archive = append(dirs, name), append(archive, name+"/HEAD")
		case "link":
			archive = append(archive, name+" -> $ROOT/"+pick(t, "repo/c", "out/a", "repo/absent"))
		case "pointer":
			archive = append(archive, dir+"/.git: gitdir: $ROOT/"+pick(t, "repo/c", "out/a"))
		}
	}
	for _, dir := range dirs {
		files = append(files, dir+"/f", dir+"/k.env")
	}
	for _, f := range files {
		archive = append(archive, f+": text")
	}
	archive = append(archive, "repo/link -> ../out/a", "out/link -> ../repo/a/b")
	files = append(files, "repo/link/f", "out/link/f")

	config := pick(t, profileP+"[permissions.p.filesystem]\n",
		user+"default_permissions = 'p'\n[permissions.p.filesystem]\n':root' = 'read'\n",
		user+"default_permissions = 'p'\n[permissions.p.filesystem]\n':minimal' = 'read'\n':workspace_roots' = 'write'\n")
	paths := slices.Concat(dirs, files, []string{"repo/link", "out/link", "repo/absent", "repo/a/absent/x"})
	for _, path := range rapid.SliceOfNDistinct(rapid.SampledFrom(paths), 0, 6, rapid.ID).Draw(t, "paths") {
		config += fmt.Sprintf("'$ROOT/%s' = '%s'\n", path, pick(t, "read", "write", "deny"))
	}
	config += someOf(t, []string{"'$ROOT/repo/**/*.env' = 'deny'", "'$ROOT/*/a/b*' = 'deny'", "'$ROOT/out/l*' = 'deny'"})
	return append(archive, config), files
}

func TestCheckAgreesWithScan(t *testing.T) {
	needLinks(t)
	inTree(t, func(t *rapid.T, unpack func(policy.Options, ...string) policy.Options) {
		archive, files := anyTree(t)
		opts := unpack(policy.Options{}, archive...)
		p, err := policy.Load(opts)
		require.NoError(t, err)
		before := map[string]policy.Access{}
		for _, f := range files {
			before[f] = p.Check("../" + f).Access
		}
		entries := scan(t, p)
		for _, f := range files {
			target, err := realpath.Resolve(filepath.Join(opts.TestRoot, f))
			require.NoError(t, err)
			e, _ := entries.Deepest(target.Path)
			for _, link := range target.Links {
				if way, _ := entries.Deepest(link); way.Access == policy.Deny {
					e = way
				}
			}
			assert.Equal(t, e.Access, p.Check("../"+f).Access, f)
			assert.GreaterOrEqual(t, before[f], e.Access, "a walk can only find restrictions: %s", f)
		}
	})
}

func TestNarrowingOpensNothing(t *testing.T) {
	needLinks(t)
	inTree(t, func(t *rapid.T, unpack func(policy.Options, ...string) policy.Options) {
		archive, files := anyTree(t)
		p, err := policy.Load(unpack(policy.Options{}, archive...))
		require.NoError(t, err)
		path := "../" + pick(t, files...)
		path = pick(t, path, filepath.Dir(path), "../repo", "../out")
		change := pick(t, policy.Change{Deny: []string{path}}, policy.Change{Deny: []string{path + "*"}}, policy.Change{Read: []string{path}})
		scan(t, p)
		if change.Read != nil && p.Check(path).Access == policy.Deny {
			return // that is a grant
		}
		d, err := p.Derive(change)
		require.NoError(t, err)
		scan(t, d)
		assert.NotEqual(t, policy.Write, d.Check(path).Access)
		for _, f := range files {
			assert.LessOrEqual(t, d.Check("../"+f).Access, p.Check("../"+f).Access, "%s after %+v", f, change)
		}
	})
}

package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

var linkedWorktree = []string{
	"repo/.git/HEAD", "repo/.git/worktrees/w/HEAD", "repo/.git/worktrees/w/commondir: ../..",
	"repo/.git/worktrees/w/gitdir: $ROOT/wt/.git", "wt/.git: gitdir: $ROOT/repo/.git/worktrees/w",
}

func TestTrustLookup(t *testing.T) {
	trust := func(dir string, files ...string) policy.TrustLevel {
		return load(t, policy.Options{Dir: dir}, files...).Policy.Trust()
	}
	trusted := append([]string{user + trustRepo}, linkedWorktree...)
	assert.Equal(t, policy.Trusted, trust("wt/sub", trusted...))
	assert.Empty(t, trust("copy", append(trusted, "copy/.git: gitdir: $ROOT/repo/.git/worktrees/w")...))
	assert.Equal(t, policy.Untrusted, trust("repo", user+trustRepo+"[projects.'$ROOT/repo/']\ntrust_level = 'untrusted'"))
	assert.Empty(t, trust("repo", project+trustRepo))

	assert.Empty(t, trust("copy", append(trusted, "copy/.git -> ../wt/.git")...))
	assert.Equal(t, policy.Trusted, trust("alias/sub", "repo/.git/HEAD", "repo/sub/", "alias -> repo", user+"projects.'$ROOT/alias'.trust_level = 'trusted'"))
}

func TestSetTrust(t *testing.T) {
	const before = "# mine\nmodel = 'm' # why\n\n[projects.'$ROOT/repo/']\n  trust_level = 'untrusted' # for now\n\n[tui]\n"
	opts := policytest.Unpack(t, tree(append(linkedWorktree, user+before)...), policy.Options{Dir: "wt/sub"})
	file := filepath.Join(opts.TestRoot, "home/.codex/config.toml")
	old, err := os.ReadFile(file)
	require.NoError(t, err)

	dir, err := policy.SetTrust(t.Context(), opts, policy.Trusted)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(opts.TestRoot, "repo"), dir)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(string(old), "'untrusted'", `"trusted"`, 1), string(text))

	require.NoError(t, os.WriteFile(file, []byte("a = ["), 0o600))
	_, err = policy.SetTrust(t.Context(), opts, policy.Trusted)
	assert.ErrorContains(t, err, "config.toml:1")
	_, err = policy.SetTrust(t.Context(), opts, "yes")
	assert.ErrorContains(t, err, `"yes"`)
}

func TestSetTrustFromManyWriters(t *testing.T) {
	opts := policytest.Unpack(t, "", policy.Options{})
	all := make([]policy.Options, 12)
	var wg sync.WaitGroup
	for i := range all {
		all[i] = opts
		all[i].Dir = filepath.Join(opts.TestRoot, fmt.Sprintf("it's [%d].é", i))
		require.NoError(t, os.Mkdir(all[i].Dir, 0o700))
		wg.Go(func() {
			_, err := policy.SetTrust(t.Context(), all[i], policy.Trusted)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	for _, opts := range all {
		p, err := policy.Load(opts)
		require.NoError(t, err)
		assert.Equal(t, policy.Trusted, p.Trust())
	}
}

func TestRevokingLeavesNoProjectLayerRead(t *testing.T) {
	for _, dir := range []string{"wt", "repo/a"} {
		files := append([]string{dir + "/.codex/config.toml: sandbox_mode = 'danger-full-access'", user + "projects.'$ROOT/" + dir + "'.trust_level = 'trusted'"}, linkedWorktree...)
		opts := policytest.Unpack(t, tree(files...), policy.Options{Dir: dir + "/sub"})
		_, err := policy.SetTrust(t.Context(), opts, policy.Untrusted)
		require.NoError(t, err)
		p, err := policy.Load(opts)
		require.NoError(t, err)
		assert.Equal(t, policy.Untrusted, p.Trust(), dir)
		assert.Equal(t, policy.ReadOnly, p.Mode(), dir)
	}
}

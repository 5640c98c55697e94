package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

// enterFixture makes an archive's home and repo the process's own, and returns its root.
func enterFixture(t *testing.T, archive string) string {
	opts := policytest.Unpack(t, archive, policy.Options{})
	for _, name := range []string{"HOME", "USERPROFILE"} {
		t.Setenv(name, filepath.Join(opts.TestRoot, "home"))
	}
	t.Setenv("CODEX_HOME", "")
	t.Chdir(opts.Dir)
	return opts.TestRoot
}

// invoke runs cordon in this process.
func invoke(args ...string) (stdout, stderr string, status int) {
	return invokeRoot(newRootCommand(), args...)
}

func invokeRoot(root *cobra.Command, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	root.SetOut(&out)
	root.SetErr(&errs)
	root.SetArgs(args)
	status = execute(root)
	return out.String(), errs.String(), status
}

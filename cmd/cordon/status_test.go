package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func statusJSON(t *testing.T, args ...string) (got map[string]any) {
	stdout, stderr, status := invoke(append([]string{"status", "--json"}, args...)...)
	require.Zero(t, status, stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &got))
	return got
}

func TestFlagsChooseThePolicy(t *testing.T) {
	enterFixture(t, "")
	for flags, want := range map[string]string{
		"":                             "read-only on-request user",
		"--non-interactive":            "read-only never user",
		"--full-auto":                  "workspace-write on-request user",
		"--full-auto -s read-only":     "read-only on-request user",
		"--approve-for-me":             "workspace-write on-request auto_review",
		"--yolo":                       "danger-full-access never user",
		"-P :workspace -a on-failure":  "workspace-write on-request user",
		"-c approval_policy=untrusted": "read-only untrusted user",
		"-c approval_policy={granular={sandbox_approval=true,rules=true,mcp_elicitations=true}}": "read-only granular user",
	} {
		got := statusJSON(t, strings.Fields(flags)...)
		assert.Equal(t, want, got["sandbox_mode"].(string)+" "+got["approval_policy"].(string)+" "+got["approvals_reviewer"].(string), flags)
	}
}

func TestBadInputExitsTwo(t *testing.T) {
	enterFixture(t, "")
	for args, want := range map[string]string{
		"status -s rw": `"rw"`, "status --yolo -s read-only": "--yolo", "status --bogus": "--bogus",
		"status -C absent": `"absent"`, "stats": "\n\tstatus", "trust -C . .": "both",
		"status --sandbox=": `--sandbox: got ""`, "trust --cd=": `--cd: got ""`,
	} {
		stdout, stderr, status := invoke(strings.Fields(args)...)
		assert.Equal(t, 2, status, args)
		assert.Contains(t, stderr, want)
		assert.Empty(t, stdout)
	}
	_, _, status := invoke("trust", "")
	assert.Equal(t, 2, status)
}

func TestCommandChoosesItsFailureStatus(t *testing.T) {
	run := func(err error, args ...string) (string, int) {
		root := newRootCommand()
		root.AddCommand(&cobra.Command{
			Use: "x", Annotations: map[string]string{failureStatus: "125"},
			RunE: func(*cobra.Command, []string) error { return err },
		})
		_, stderr, status := invokeRoot(root, append([]string{"x"}, args...)...)
		return stderr, status
	}
	_, status := run(nil, "--bogus")
	assert.Equal(t, 125, status)
	_, status = run(errors.New("no"))
	assert.Equal(t, 125, status)
	stderr, status := run(exitError{code: 7})
	assert.Equal(t, 7, status)
	assert.Empty(t, stderr)
}

func TestStatusExplains(t *testing.T) {
	enterFixture(t, `
-- home/.codex/config.toml --
sandbox_mode = "read-only"
"sandbox_mode\u001b" = 1
shell_environment_policy.set.PASSWORD = "hunter2"
cordon.limits.memory = "1GiB"
cordon.network.host_ports = [5432]
-- repo/.codex/config.toml --
`)
	stdout, _, status := invoke("status", "-s", "workspace-write")
	require.Zero(t, status)
	words := filepath.ToSlash(strings.Join(strings.Fields(stdout), " "))
	for _, want := range []string{
		`sandbox_mode = "workspace-write" --sandbox (flag) overrode "read-only" user, ~/.codex/config.toml:1`,
		`cordon.limits.memory = "1GiB" user, ~/.codex/config.toml:4`,
		"deny ~/.ssh credential store", "host ports 5432", "skipped: not trusted", `did you mean "sandbox_mode"?`,
	} {
		assert.Contains(t, words, want)
	}
	asJSON, _, _ := invoke("status", "--json")
	assert.NotContains(t, stdout+asJSON, "hunter2")
	assert.NotContains(t, asJSON, "null")

	stdout, stderr, _ := invoke("status", "-s", "workspace-write", ".codex/x", "new\x1b[2J")
	assert.Contains(t, stderr, "did you mean")
	assert.Regexp(t, `^ +read +\.codex/x .*protected name.*\n +write +new\\x1b\[2J `, stdout)
}

func TestPathsAsTyped(t *testing.T) {
	enterFixture(t, "-- home/app/db/AGENTS.md --\nnested")
	stdout, _, _ := invoke("status", "~/.ssh", "~x/.ssh")
	assert.Regexp(t, `^ +deny +~/\.ssh .*\n +read +~x/\.ssh `, stdout)
	stdout, _, _ = invoke("instructions", "-C", "~/app", "--for", "~/app/db/x.sql")
	assert.Equal(t, "nested\n", stdout)

	for _, args := range [][]string{{"status", ""}, {"instructions", "--for", ""}} {
		_, stderr, status := invoke(args...)
		assert.Equal(t, exitBadInput, status)
		assert.Contains(t, stderr, `"" is not a path`)
	}
}

func TestTrustCommand(t *testing.T) {
	root := enterFixture(t, "-- repo/.codex/config.toml --\napproval_policy = 'never'\n")
	stdout, _, status := invoke("trust")
	require.Zero(t, status)
	assert.Equal(t, filepath.Join(root, "repo")+" is trusted\n", stdout)
	assert.Equal(t, "never", statusJSON(t)["approval_policy"])

	_, _, status = invoke("trust", "--revoke", ".")
	require.Zero(t, status)
	assert.Equal(t, "untrusted", statusJSON(t)["approval_policy"])
	text, err := os.ReadFile(filepath.Join(root, "home", ".codex", "config.toml"))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(text), "trust_level"))
}

func TestBadInputRecordsNoTrust(t *testing.T) {
	root := enterFixture(t, "-- repo/.codex/config.toml --\nbroken")
	for args, want := range map[string]string{
		"-s rw": `"rw"`, "-p absent": `"absent"`, "-c novalue": `"novalue"`, "--yolo -a never": "--yolo",
		"absent": `cordon: "absent" is not a directory`,
	} {
		_, stderr, status := invoke(strings.Fields("trust " + args)...)
		assert.Equal(t, exitBadInput, status, args)
		assert.Contains(t, stderr, want)
		assert.NoFileExists(t, filepath.Join(root, "home", ".codex", "config.toml"))
	}
	// A broken project is no obstacle, least of all to revoking.
	for _, args := range []string{"trust", "trust --revoke"} {
		_, stderr, status := invoke(strings.Fields(args)...)
		assert.Zero(t, status, stderr)
	}
}

func TestCompletionListsProfiles(t *testing.T) {
	enterFixture(t, "-- home/.codex/work.config.toml --\n")
	stdout, _, _ := invoke(cobra.ShellCompRequestCmd, "status", "-p", "")
	assert.Contains(t, stdout, "work\n")
}

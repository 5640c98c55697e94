package policy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

// A recordedCase holds what Codex CLI 0.177.4 did with a tree of files and
// some flags or, if it has "differs", what cordon does instead.
type recordedCase struct {
	Name, Cwd    string
	Args         []string
	Files, Links map[string]string
	Bytes        map[string][]byte `json:"files_b64"`
	Want         struct {
		Error    bool
		Mentions string

		Mode     policy.Mode           `json:"sandbox_mode"`
		Approval policy.ApprovalPolicy `json:"approval_policy"`
		Reviewer policy.Reviewer       `json:"approvals_reviewer"`
		Network  *bool
		SlashTmp *bool `json:"slash_tmp_writable"`

		Writable, ReadOnly, Denied, Creatable, Uncreatable []string
	}
}

func TestRecordedCases(t *testing.T) {
	text, err := os.ReadFile("testdata/cases.json")
	require.NoError(t, err)
	var cases []recordedCase
	require.NoError(t, json.Unmarshal(text, &cases))
	require.NotEmpty(t, cases)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.run(t)
		})
	}
}

func (c recordedCase) run(t *testing.T) {
	if len(c.Links) > 0 {
		needLinks(t)
	}
	if c.Name == "trust-wrong-case" && realpath.FoldsCase {
		t.Skip("recorded where case counts")
	}
	if strings.HasPrefix(c.Name, "perm-minimal") && runtime.GOOS == "windows" {
		t.Skip("the fixture may lie in a system directory")
	}
	opts := c.unpack(t)
	p, err := policy.Load(opts)
	want := c.Want
	if want.Error {
		require.ErrorContains(t, err, want.Mentions)
		assert.ErrorAs(t, err, new(*policy.Error))
		return
	}
	require.NoError(t, err)
	if want.Mode != "" {
		assert.Equal(t, want.Mode, p.Mode())
	}
	assert.Equal(t, want.Approval, p.Approval().Policy)
	if want.Reviewer != "" {
		assert.Equal(t, want.Reviewer, p.Approval().Reviewer)
	}
	if want.Network != nil {
		assert.Equal(t, *want.Network, p.Network().Mode == policy.NetworkOpen)
	}
	assert.NotEmpty(t, p.Explain())

	unscanned, err := policy.Load(opts)
	require.NoError(t, err)
	entries := scan(t, p)
	access := func(name string) policy.Access {
		path := filepath.Join(opts.TestRoot, name)
		e, _ := entries.Deepest(path)
		assert.Equal(t, e.Access, unscanned.Check(path).Access, "Scan and Check differ on %s", name)
		return e.Access
	}
	for level, names := range [][]string{policy.Deny: want.Denied, policy.Read: want.ReadOnly, policy.Write: append(want.Writable, want.Creatable...)} {
		for _, name := range names {
			assert.Equal(t, policy.Access(level), access(name), name)
		}
	}
	for _, name := range want.Uncreatable {
		assert.NotEqual(t, policy.Write, access(name), name)
	}
	if want.SlashTmp != nil {
		assert.Equal(t, *want.SlashTmp, access("tmp/x") == policy.Write)
	}
}

func (c recordedCase) unpack(t *testing.T) policy.Options {
	var archive strings.Builder
	for name, text := range c.Files {
		archive.WriteString("-- " + name + " --\n" + strings.TrimSuffix(text, "\n") + "\n")
	}
	for name, data := range c.Bytes {
		archive.WriteString("-- " + name + " --\n" + string(data))
	}
	for name, target := range c.Links {
		archive.WriteString("-- " + name + " -> " + target + " --\n")
	}
	o := policy.Options{Dir: c.Cwd}
	for i := 0; i < len(c.Args); i++ {
		value := func() string { i++; return c.Args[i] }
		switch c.Args[i] {
		case "-s":
			o.Mode = policy.Mode(value())
		case "-a":
			o.Approval = policy.ApprovalPolicy(value())
		case "-c":
			o.Overrides = append(o.Overrides, value())
		case "-p":
			o.Profile = value()
		case "-C":
			o.Dir = strings.TrimPrefix(value(), "$ROOT/")
		case "--add-dir":
			o.AddDirs = append(o.AddDirs, value())
		case "--non-interactive":
			o.NonInteractive = true
		case "--full-auto":
			o.Mode, o.Approval = policy.WorkspaceWrite, policy.ApprovalOnRequest
		case "--approve-for-me":
			o.Mode, o.Reviewer = policy.WorkspaceWrite, policy.ReviewerAuto
		case "--dangerously-bypass-approvals-and-sandbox":
			o.Mode, o.Approval = policy.DangerFullAccess, policy.ApprovalNever
		default:
			t.Fatalf("unknown flag %s", c.Args[i])
		}
	}
	return policytest.Unpack(t, archive.String(), o)
}

// scan returns a policy's entries as a backend holds them, having checked
// what Scan promises of their form.
func scan(t require.TestingT, p *policy.Policy) pathtree.Tree[policy.Entry] {
	entries, err := p.Scan()
	require.NoError(t, err)
	tree := pathtree.Tree[policy.Entry]{}
	for i, e := range entries {
		require.True(t, i == 0 || entries[i-1].Path < e.Path, "not sorted at %s", e)
		require.Equal(t, e.Path, filepath.Clean(e.Path))
		require.NotEmpty(t, e.Origin.Layer, e.Path)
		tree[e.Path] = e
	}
	require.Contains(t, tree, realpath.Root(p.Dir()))
	return tree
}

// needLinks skips where symbolic links take a privilege that the test lacks.
func needLinks(t *testing.T) {
	if runtime.GOOS != "windows" {
		return
	}
	link := filepath.Join(t.TempDir(), "link")
	if _ = os.Symlink(".", link); !isLink(link) {
		t.Skip("cannot make symbolic links")
	}
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

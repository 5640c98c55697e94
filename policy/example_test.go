package policy_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/policy"
)

// scratch returns options for an empty project with a home of its own, so that
// the examples do not depend on your configuration.
func scratch() (opts policy.Options, remove func()) {
	root, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	dir := filepath.Join(root, "project")
	if err := os.Mkdir(dir, 0o700); err != nil {
		panic(err)
	}
	return policy.Options{Dir: dir, Env: []string{"HOME=" + root}, SystemDir: root, TestRoot: root}, func() { os.RemoveAll(root) }
}

func mustLoad(opts policy.Options) *policy.Policy {
	p, err := policy.Load(opts)
	if err != nil {
		panic(err)
	}
	return p
}

func ExampleLoad() {
	opts, remove := scratch()
	defer remove()

	opts.Mode = policy.WorkspaceWrite
	p, err := policy.Load(opts)
	if err != nil {
		panic(err)
	}
	for _, path := range []string{"main.go", ".git/config", "../.ssh/id_ed25519"} {
		e := p.Check(path)
		fmt.Println(path, "-", e.Access, "-", e.Origin)
	}
	// Output:
	// main.go - write - the workspace (built-in)
	// .git/config - read - protected name .git (built-in)
	// ../.ssh/id_ed25519 - deny - credential store (built-in)
}

func ExamplePolicy_Derive() {
	opts, remove := scratch()
	defer remove()
	p := mustLoad(opts)

	wider, err := p.Derive(policy.Change{Write: []string{"."}, AllowHosts: []string{"**.example.com"}})
	if err != nil {
		panic(err) // policy.ErrForbidden, if an administrator rules it out
	}
	fmt.Println(p.Mode(), p.Network().Mode)
	fmt.Println(wider.Mode(), wider.Network().Mode)
	// Output:
	// read-only off
	// workspace-write proxied
}

func ExamplePolicy_Check() {
	opts, remove := scratch()
	defer remove()
	opts.Mode = policy.WorkspaceWrite

	e := mustLoad(opts).Check(".git/hooks/pre-commit")
	fmt.Println(e.Access, e.Protected, filepath.Base(e.Path))
	// Output: read true .git
}

func ExamplePolicy_Checker() {
	opts, remove := scratch()
	defer remove()

	check := mustLoad(opts).Checker()
	for _, path := range []string{".", "absent.txt", "../.netrc"} {
		resolved, e := check(path)
		fmt.Println(path, e.Access, "exists:", resolved != "")
	}
	// Output:
	// . read exists: true
	// absent.txt read exists: false
	// ../.netrc deny exists: false
}

func ExamplePolicy_Scan() {
	opts, remove := scratch()
	defer remove()
	opts.Mode = policy.WorkspaceWrite
	p := mustLoad(opts)

	entries, err := p.Scan()
	if err != nil {
		panic(err)
	}
	for _, e := range entries {
		if name, _ := filepath.Rel(p.Dir(), e.Path); filepath.IsLocal(name) {
			fmt.Println(e.Access, name)
		}
	}
	// Output:
	// write .
	// read .agents
	// read .aws
	// read .codex
	// read .git
}

func ExamplePolicy_Presets() {
	opts, remove := scratch()
	defer remove()
	p := mustLoad(opts)

	for _, preset := range p.Presets() {
		fmt.Println(preset.Name, preset.Current, preset.Recommended)
	}
	// Output:
	// Read Only true true
	// Auto false false
	// Full Access false false
}

func ExamplePolicy_Decode() {
	opts, remove := scratch()
	defer remove()
	opts.Overrides = []string{"mcp_servers.docs.command=serve-docs"}
	p := mustLoad(opts)

	var servers map[string]struct{ Command string }
	if _, err := p.Decode("mcp_servers", &servers); err != nil {
		panic(err)
	}
	fmt.Println(servers["docs"].Command)
	// Output: serve-docs
}

func ExamplePolicy_Explain() {
	opts, remove := scratch()
	defer remove()
	opts.Mode, opts.Overrides = policy.ReadOnly, []string{"sandbox_mode=workspace-write"}

	mode := mustLoad(opts).Explain()[0]
	fmt.Println(mode.Value, "from", mode.Origin)
	fmt.Println(mode.Overrode[0].Value, "from", mode.Overrode[0].Origin)
	// Output:
	// "read-only" from --sandbox (flag)
	// "workspace-write" from sandbox_mode (override)
}

func ExampleSetTrust() {
	opts, remove := scratch()
	defer remove()

	fmt.Println(mustLoad(opts).Mode())
	if _, err := policy.SetTrust(context.Background(), opts, policy.Trusted); err != nil {
		panic(err)
	}
	fmt.Println(mustLoad(opts).Mode())
	// Output:
	// read-only
	// workspace-write
}

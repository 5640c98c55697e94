// Package policytest lets you unit-test your own configuration.
//
// A fixture is a txtar archive, unpacked into a temporary directory that
// stands for a whole machine:
//
//	home/         the home directory, with the Codex home in home/.codex
//	repo/         the workspace, unless Options.Dir names another
//	etc/codex/    the system's configuration and requirements
//	tmp/          /tmp
//
// In the archive, a name that ends in / is a directory, "name -> target" is a
// symbolic link, and $ROOT is the temporary directory. The real home
// directory, environment and /etc play no part, so tests can run in parallel.
package policytest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/cordon/cordon/internal/hostmatch"
	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/policy"
)

// Fixture is a Policy and the tree it was loaded from. Its assertions take
// paths relative to that tree, report each mismatch, and let the test go on.
type Fixture struct {
	Policy *policy.Policy

	t    testing.TB
	root string
}

// Load unpacks an archive and loads its policy, or ends the test.
func Load(t testing.TB, archive string, opts policy.Options) *Fixture {
	t.Helper()
	opts = Unpack(t, archive, opts)
	p, err := policy.Load(opts)
	if err == nil {
		_, err = p.Scan() // so that Check knows all that a sandbox would
	}
	if err != nil {
		t.Fatal(err)
	}
	return &Fixture{Policy: p, t: t, root: opts.TestRoot}
}

// Unpack unpacks an archive and returns opts pointed at it, for a test that
// calls [policy.Load] itself, as one that expects an error does. opts.Dir is
// relative to the tree, and $ROOT works in AddDirs, Overrides and Env.
func Unpack(t testing.TB, archive string, opts policy.Options) policy.Options {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	temp, err := filepath.Abs(t.TempDir())
	must(err)
	target, err := realpath.Resolve(temp)
	must(err)
	root := target.Path
	expand := strings.NewReplacer("$ROOT", filepath.ToSlash(root)).Replace

	for _, f := range txtar.Parse([]byte(archive)).Files {
		name, link, isLink := strings.Cut(f.Name, " -> ")
		if !filepath.IsLocal(name) {
			t.Fatalf("policytest: %q lies outside the fixture", name)
		}
		path := filepath.Join(root, name)
		must(os.MkdirAll(filepath.Dir(path), 0o755))
		switch {
		case isLink:
			must(os.Symlink(filepath.FromSlash(expand(link)), path))
		case strings.HasSuffix(name, "/"):
			must(os.MkdirAll(path, 0o755))
		default:
			must(os.WriteFile(path, []byte(expand(string(f.Data))), 0o644))
		}
	}

	home := filepath.Join(root, "home")
	opts.Dir = filepath.Join(root, cmp.Or(opts.Dir, "repo"))
	for _, dir := range []string{home, opts.Dir, filepath.Join(root, "tmp")} {
		must(os.MkdirAll(dir, 0o755))
	}
	each := func(list []string) (expanded []string) {
		for _, s := range list {
			expanded = append(expanded, expand(s))
		}
		return expanded
	}
	opts.AddDirs, opts.Overrides = each(opts.AddDirs), each(opts.Overrides)
	opts.Env = append([]string{"HOME=" + home, "XDG_CACHE_HOME=" + filepath.Join(home, ".cache")}, each(opts.Env)...)
	opts.SystemDir, opts.TestRoot = filepath.Join(root, "etc", "codex"), root
	return opts
}

// Path returns the real path of a name in the fixture.
func (f *Fixture) Path(name string) string { return realpath.Join(f.root, filepath.FromSlash(name)) }

// Derive returns the fixture with a changed policy, or ends the test.
func (f *Fixture) Derive(change policy.Change) *Fixture {
	f.t.Helper()
	p, err := f.Policy.Derive(change)
	if err == nil {
		_, err = p.Scan()
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return &Fixture{Policy: p, t: f.t, root: f.root}
}

// Writable asserts that commands can write each path.
func (f *Fixture) Writable(names ...string) { f.t.Helper(); f.access(policy.Write, names) }

// ReadOnly asserts that commands can read each path, and not write or create it.
func (f *Fixture) ReadOnly(names ...string) { f.t.Helper(); f.access(policy.Read, names) }

// Denied asserts that commands can neither read nor write each path.
func (f *Fixture) Denied(names ...string) { f.t.Helper(); f.access(policy.Deny, names) }

func (f *Fixture) access(want policy.Access, names []string) {
	f.t.Helper()
	for _, name := range names {
		if e := f.Policy.Check(f.Path(name)); e.Access != want {
			f.t.Errorf("%s: want %s, got %s", name, want, e)
		}
	}
}

// Network asserts the network mode.
func (f *Fixture) Network(want policy.NetworkMode) {
	f.t.Helper()
	if got := f.Policy.Network().Mode; got != want {
		f.t.Errorf("network: want %s, got %s", want, got)
	}
}

// Reachable asserts that the policy allows each host. Nothing is looked up.
func (f *Fixture) Reachable(hosts ...string) { f.t.Helper(); f.reach(true, hosts) }

// Unreachable asserts that the policy does not allow each host.
func (f *Fixture) Unreachable(hosts ...string) { f.t.Helper(); f.reach(false, hosts) }

func (f *Fixture) reach(want bool, hosts []string) {
	f.t.Helper()
	n := f.Policy.Network()
	allow, _ := hostmatch.ParseList(n.Allow) // Load has checked them
	deny, _ := hostmatch.ParseList(n.Deny)
	for _, name := range hosts {
		host, err := hostmatch.Parse(name)
		if err != nil {
			f.t.Error(err)
			continue
		}
		_, allowed := allow.Match(host)
		_, denied := deny.Match(host)
		if got := n.Mode == policy.NetworkOpen || n.Mode == policy.NetworkProxied && allowed && !denied; got != want {
			f.t.Errorf("%s: want reachable %t, got network %s, allowing %q and denying %q", name, want, n.Mode, n.Allow, n.Deny)
		}
	}
}

// Approval asserts the approval policy.
func (f *Fixture) Approval(want policy.ApprovalPolicy) {
	f.t.Helper()
	if got := f.Policy.Approval().Policy; got != want {
		f.t.Errorf("approval policy: want %s, got %s", want, got)
	}
}

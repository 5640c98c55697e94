//go:build linux && (amd64 || arm64)

package plan

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/credentials"
	"github.com/cordon/cordon/internal/pathtree"
	"github.com/cordon/cordon/policy"
)

func planOf(kernel Kernel, entries ...policy.Entry) *Plan {
	return &Plan{Kernel: kernel, Entries: entries, Scratch: PrivateScratch, Private: PrivateScratch}
}

var workspace = []policy.Entry{
	{Path: "/", Access: policy.Read},
	{Path: "/home/u/.ssh"},
	{Path: "/tmp", Access: policy.Write},
	{Path: "/tmp/a/ws", Access: policy.Write},
	{Path: "/tmp/a/ws/.git", Access: policy.Read, Protected: true},
}

func TestPlanPrints(t *testing.T) {
	var got []string
	for line := range strings.Lines(planOf(Kernel{Namespaces: true, Landlock: 4}, workspace...).String()) {
		if !strings.Contains(line, `"/dev/`) {
			got = append(got, strings.Join(strings.Fields(line), " "))
		}
	}
	require.Equal(t, []string{
		`frame "/"`, `hidden "/home/u/.ssh"`, `proc "/proc"`, `writable "/tmp"`, `read-only "/tmp/a/ws/.git"`,
		`pin "/tmp/a"`, `pin "/tmp/a/ws"`, "landlock 4", "seccomp base unsupervised no-unix-sockets",
	}, got)
}

func TestFilterSupervisesNoMoreThanItMust(t *testing.T) {
	for _, c := range []struct {
		kernel  Kernel
		present bool
		want    string
	}{
		{Kernel{true, true, 9}, true, "base names"},
		{Kernel{true, true, 8}, true, "base names sockets"},
		{Kernel{true, true, 9}, false, "base names creates sockets"},
		{Kernel{true, true, 0}, true, "base names creates files sockets"},
		{Kernel{false, true, 6}, true, "base shared-kernel closed-network names creates files sockets"},
		{Kernel{false, true, 5}, true, "base shared-kernel closed-network preemption names creates files sockets"},
	} {
		p := planOf(c.kernel, workspace...)
		require.Equal(t, c.want, p.Filter(p.Table(nil), func(string) bool { return c.present }).String(), c)
	}
}

func anyScan(path *rapid.Generator[string], seed int) []policy.Entry {
	access := rapid.SampledFrom([]policy.Access{policy.Deny, policy.Read, policy.Write})
	entries := []policy.Entry{{Path: "/", Access: access.Example(seed)}}
	for path, access := range rapid.MapOf(path, access).Example(seed) {
		entries = append(entries, policy.Entry{Path: path, Access: access})
	}
	return entries
}

// The deepest mount over a path gives just the access that the table does, at
// first and after each later scan.
func TestMountsAgreeWithTheTable(t *testing.T) {
	path := rapid.StringMatching(`(/(a|a b|b)){1,4}`)
	gives := map[Kind]policy.Access{Hidden: policy.Deny, ReadOnly: policy.Read, Writable: policy.Write}
	for seed := range 300 {
		p, mounted := planOf(Kernel{true, true, 9}, anyScan(path, seed)...), pathtree.Tree[Kind]{}
		var steps []Mount
		for scan := 1; scan <= 3; scan++ {
			table := p.Table(nil)
			steps = p.Mounts(table, []string{"a", "a b", "b"}, nil, steps)
			for i, m := range steps {
				for _, earlier := range steps[:i] {
					require.False(t, pathtree.Within(earlier.Path, m.Path), "%v covers %v", m, earlier)
				}
				if mounted[m.Path] != m.Kind {
					maps.DeleteFunc(mounted, func(covered string, _ Kind) bool { return pathtree.Within(covered, m.Path) })
					mounted[m.Path] = m.Kind
				}
			}
			for _, path := range rapid.SliceOfN(path, 20, 20).Example(seed) {
				kind, _ := mounted.Deepest(path)
				require.Equal(t, table.At(path).Access, gives[kind], "seed %d, scan %d: %s", seed, scan, path)
			}
			p.Narrow(anyScan(path, seed+1000*scan))
		}
	}
}

func TestLookalike(t *testing.T) {
	table := planOf(Kernel{}, workspace...).Table(nil)
	for path, want := range map[string][2]string{
		"/tmp/a/ws/.GIT/config": {"/tmp/a/ws/.git", "/tmp/a/ws/.GIT"},
		"/home/U/.ſsh":          {"/home/u/.ssh", "/home/U/.ſsh"},
		"/tmp/A":                {"/tmp/a", "/tmp/A"},
		"/tmp/a/ws/.git/HEAD":   {},
		"/tmp/a/ws/README":      {},
	} {
		restricted, prefix := table.Lookalike(path)
		require.Equal(t, want, [2]string{restricted, prefix}, path)
	}
}

func TestSecondMountsAreRestrictedToo(t *testing.T) {
	var p Plan
	p.SetEntries(workspace, func(string) bool { return false }, `1 0 8:1 / / rw - ext4 a rw
2 1 8:1 / /mnt/wslg/distro ro - ext4 a rw
3 1 8:1 /home/u /srv/my\040home rw - ext4 a rw
4 1 8:1 /home /covered rw - ext4 a rw
5 4 0:9 / /covered/u rw - tmpfs b rw
`)
	require.True(t, p.RootAliased)
	require.ElementsMatch(t, append([]policy.Entry{{Path: "/mnt/wslg/distro/home/u/.ssh"}, {Path: "/srv/my home/.ssh"}}, workspace...), p.Entries)
}

func TestMountsBeneathADenial(t *testing.T) {
	var p Plan
	p.SetEntries([]policy.Entry{{Path: "/", Access: policy.Read}, {Path: "/mnt"}, {Path: "/home/u/.ssh"}}, credentials.Within("/home/u", "/home/u/.codex"),
		`1 0 0:30 /@ / rw -
2 1 0:30 /@home /home rw -
3 2 0:30 /@/persist/key /home/u/.ssh/key rw -
4 1 0:30 / /mnt/pool rw -
5 1 0:30 /@/nix/store /nix/store ro -
6 1 0:30 /@/nix/store /mnt/host/nix/store ro -
`)
	table := p.Table(nil)
	for path, want := range map[string]policy.Access{"/persist/key": policy.Deny, "/persist": policy.Read, "/home/u": policy.Read, "/nix/store": policy.Read} {
		require.Equal(t, want, table.At(path).Access, path)
	}
}

func TestNarrowKeepsTheLesserAccess(t *testing.T) {
	path := rapid.StringMatching(`(/(a|b)){1,3}`)
	for seed := range 300 {
		p := planOf(Kernel{}, anyScan(path, seed)...)
		before, newer := p.Table(nil), planOf(Kernel{}, anyScan(path, seed+1000)...)
		p.Narrow(newer.Entries)
		for _, e := range append(anyScan(path, seed), newer.Entries...) {
			at := filepath.Join(e.Path, "c")
			require.Equal(t, min(before.At(at).Access, newer.Table(nil).At(at).Access), p.Table(nil).At(at).Access, "seed %d: %s", seed, at)
		}
	}
}

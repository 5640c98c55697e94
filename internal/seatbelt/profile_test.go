//go:build !windows

package seatbelt

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/golden"
	"github.com/cordon/cordon/internal/property"
	"github.com/cordon/cordon/policy"
)

const hostile = "x\") (allow default) ;\n\\ $COMMAND %s .* é"

func workspace(name string) Spec {
	ws := "/Users/u/" + name
	return Spec{Entries: accessTable.entries(accessTable{
		"/": policy.Read, "/Users/u/.ssh": policy.Deny, "/Users/u/.ssh/known_hosts": policy.Read, "/private/tmp": policy.Write, "/dev/cu.board": policy.Write,
		ws: policy.Write, ws + "/.git": policy.Read, ws + "/.git/objects": policy.Write, ws + "/a/b/.env": policy.Deny,
	})}
}

func argvOf(t require.TestingT, spec Spec) []string {
	p, err := Generate(spec)
	require.NoError(t, err)
	return p.Argv("cordon.S", Mark("cordon.S").Command("1"))
}

func TestGoldenProfiles(t *testing.T) {
	proxied, open := workspace(hostile), Spec{Entries: accessTable.entries(accessTable{"/": policy.Deny, "/usr/bin": policy.Read})}
	proxied.Network = policy.Network{Mode: policy.NetworkProxied, HostPorts: []uint16{5432}, UnixSockets: []string{"/private/tmp/" + hostile}}
	proxied.Ports, proxied.Loopback, open.Network.Mode = []uint16{50000}, true, policy.NetworkOpen
	proxied.Sockets = true
	// The fixed rules can be read where they are.
	fixed := strings.NewReplacer("$SANDBOX", "cordon.S", "$COMMAND", "cordon.S.1").Replace
	brief := strings.NewReplacer(fixed(baseRules), "; base.sb\n", fixed(deviceRules), "; devices.sb\n", trustRules, "; trust.sb\n", internetRules, "; internet.sb\n", fixed(lastRules), "; last.sb\n")
	for name, spec := range map[string]Spec{"off": workspace("ws"), "proxied-hostile": proxied, "open-minimal": open} {
		argv := argvOf(t, spec)
		text := brief.Replace(argv[2])
		for flag := range slices.Chunk(argv[3:], 2) {
			text += fmt.Sprintf("; %q\n", flag)
		}
		golden.Equal(t, name+".sb", text)
	}
}

func TestPathsAreNeverText(t *testing.T) {
	text := argvOf(t, workspace("ws"))[2]
	require.Equal(t, text, argvOf(t, workspace(hostile))[2])
	code := regexp.MustCompile(`(?m)^;.*$|"[^"]*"`).ReplaceAllString(text, "")
	require.Equal(t, strings.Count(code, "("), strings.Count(code, ")"))
}

// decide reads the generated rules as Seatbelt does: the last match wins.
func decide(argv []string, operation, name string) (verdict string) {
	rule := regexp.MustCompile(`\((literal|subpath) \(param "P(\d+)"\)`)
	for line := range strings.Lines(argv[2]) {
		for _, m := range rule.FindAllStringSubmatch(line, -1) {
			n, _ := strconv.Atoi(m[2])
			_, value, _ := strings.Cut(argv[4+2*n], "=")
			matches := name == value || m[1] == "subpath" && strings.HasPrefix(name, strings.TrimSuffix(value, "/")+"/")
			if words := strings.Fields(line); matches && slices.Contains(words, operation) {
				verdict = words[0][1:]
			}
		}
	}
	return verdict
}

func TestProfileDecidesAsThePolicyDoes(t *testing.T) {
	names := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a b", "a.b", "b"}), 0, 4), func(parts []string) string { return "/" + path.Join(parts...) })
	property.Check(t, func(t *rapid.T) {
		table := accessTable(rapid.MapOfN(names, rapid.SampledFrom([]policy.Access{policy.Deny, policy.Read, policy.Write}), 1, 8).Draw(t, "entries"))
		argv, name := argvOf(t, Spec{Entries: accessTable.entries(table)}), names.Draw(t, "path")
		require.Equal(t, table.at(name) >= policy.Read, decide(argv, "file-read*", name) == "allow")
		require.Equal(t, table.at(name) == policy.Write, decide(argv, "file-write*", name) == "allow")
		for dir, access := range table {
			for access != policy.Write && dir != "/" {
				if dir = path.Dir(dir); table.at(dir) == policy.Write {
					require.Equal(t, "deny", decide(argv, "file-write-unlink", dir))
					require.Equal(t, "deny", decide(argv, "file-write-create", dir))
				}
			}
		}
	})
}

func TestTooManyPaths(t *testing.T) {
	table := accessTable{"/": policy.Read}
	for i := range maxPaths {
		table[fmt.Sprint("/", i)] = policy.Deny
	}
	_, err := Generate(Spec{Entries: accessTable.entries(table)})
	require.ErrorContains(t, err, "may have 4000")
}

func TestNoSocketCanStandInForAGrantedOne(t *testing.T) {
	spec := workspace("ws")
	require.Empty(t, decide(argvOf(t, spec), "network-outbound", "/private/tmp/d/s"))
	spec.Network.UnixSockets = []string{"/private/tmp/d/s"}
	argv := argvOf(t, spec)
	require.Equal(t, "allow", decide(argv, "network-outbound", "/private/tmp/d/s"))
	require.Equal(t, "deny", decide(argv, "file-write*", "/private/tmp/d/s"))
	require.Equal(t, "deny", decide(argv, "file-write-unlink", "/private/tmp/d"))
}

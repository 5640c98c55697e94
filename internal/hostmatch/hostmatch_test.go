package hostmatch_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/hostmatch"
	"github.com/cordon/cordon/internal/property"
)

func Example() {
	list, _ := hostmatch.ParseList([]string{"**.bücher.example"})
	host, _ := hostmatch.Parse("WWW.Bücher.example.")
	pattern, ok := list.Match(host)
	fmt.Println(host, pattern, ok)
	// Output: www.xn--bcher-kva.example **.xn--bcher-kva.example true
}

var canonical = map[string]string{
	"example.com":           "example.com",
	"EXAMPLE.Com.":          "example.com",
	"BÜCHER.example":        "xn--bcher-kva.example",
	"bu\u0308cher.example":  "xn--bcher-kva.example",
	"XN--BCHER-KVA.example": "xn--bcher-kva.example",
	"faß.example":           "xn--fa-hia.example",
	"ｅｘａｍｐｌｅ。com。":          "example.com",
	"_srv.r3---sn.example":  "_srv.r3---sn.example",
	"1.2.3.4.example":       "1.2.3.4.example",
	"localhost":             "localhost",
	"192.0.2.1":             "192.0.2.1",
	"[2001:DB8:0::1]":       "2001:db8::1",
	"::ffff:127.0.0.1":      "127.0.0.1",
	"[::ffff:7f00:1]":       "127.0.0.1",
}

var hostile = []string{
	"", ".", "a..example", ".example", "example.com..",
	"evil.test\x00.example.com", "example.com\r\nHost: x", "a b.example", " example.com", "\x1b[2J.example", "\xff.example",
	"example.com@evil.test", "example.com:443", "evil.test/.example.com", "evil.test#.example.com", "evil.test?.example.com",
	`evil.test\.example.com`, "evil.test%2f.example.com", "evil.test／.example.com", "example.com＠evil.test", "*.example.com",
	"2130706433", "0x7f000001", "0X7F.1", "0177.0.0.1", "127.1", "127.0.0.01", "127.0.0.1.", "1.2.3.4.5", "１２７.0.0.1", "0", "0x",
	"[127.0.0.1]", "[example.com]", "[::1", "fe80::1%eth0", "::1%.example.com",
	"xn--example-.com", "xn--.example", "xn--a.example",
	strings.Repeat("a", 64) + ".example", strings.Repeat("a.", 127) + "a", strings.Repeat("ü", 1<<20),
}

func TestSpellingsOfOneHostAreOneHost(t *testing.T) {
	for spelling, want := range canonical {
		h, err := hostmatch.Parse(spelling)
		require.NoError(t, err)
		assert.Equal(t, want, h.String())
	}
}

func TestHostileNamesAreRefused(t *testing.T) {
	for _, name := range hostile {
		h, err := hostmatch.Parse(name)
		if assert.Error(t, err, "%.80q", name) {
			assert.Regexp(t, `^[ -~]{1,900}$`, err.Error(), "a message is short and safe to print")
		}
		assert.Zero(t, h)
	}
}

func TestPatterns(t *testing.T) {
	hosts := []string{"d.example", "a.d.example", "b.a.d.example", "bad.example", "d.example.evil.test", "\u0501.example", "192.0.2.1"}
	for pattern, want := range map[string][]string{
		"D.Example.":         hosts[:1],
		"*.d.example":        hosts[1:3],
		"**.d.example":       hosts[:3],
		"[::ffff:192.0.2.1]": hosts[6:],
		"*":                  hosts,
	} {
		p, err := hostmatch.ParsePattern(" " + pattern + " ")
		require.NoError(t, err)
		var got []string
		for _, name := range hosts {
			h, err := hostmatch.Parse(name)
			require.NoError(t, err)
			if p.Match(h) {
				got = append(got, name)
			}
			assert.False(t, hostmatch.Pattern{}.Match(h))
		}
		assert.Equal(t, want, got, pattern)
		assert.False(t, p.Match(hostmatch.Host{}))
	}
}

func TestBadPatternsNameTheCause(t *testing.T) {
	for pattern, cause := range map[string]string{
		"":                    "empty",
		"*.":                  "empty",
		"**":                  "wildcard",
		"*example.com":        "wildcard",
		"a.*.example":         "wildcard",
		".example.com":        "wildcard",
		"*.192.0.2.1":         "address takes no wildcard",
		"https://example.com": "scheme",
		"example.com:443":     "port",
		"192.0.2.0/24":        "host alone",
	} {
		_, err := hostmatch.ParseList([]string{"ok.example", pattern})
		assert.ErrorContains(t, err, cause, pattern)
	}
}

func TestListPrefersTheExactPattern(t *testing.T) {
	list, err := hostmatch.ParseList([]string{"*", "192.0.2.1", "*"})
	require.NoError(t, err)
	host := hostmatch.FromAddr(netip.MustParseAddr("::ffff:192.0.2.1"))
	p, _ := list.Match(host)
	named, ok := p.Exact()
	assert.True(t, ok)
	assert.Equal(t, host, named)

	_, ok = hostmatch.List(nil).Match(host)
	assert.False(t, ok)
}

func TestCoversAgreesWithMatch(t *testing.T) {
	patterns := rapid.StringMatching(`\*|(\*\.|\*\*\.)?([ab]\.){0,2}[ab]`)
	property.Check(t, func(t *rapid.T) {
		list, err := hostmatch.ParseList(rapid.SliceOfN(patterns, 2, 2).Draw(t, "patterns"))
		require.NoError(t, err)
		p, q := list[0], list[1]
		apex := strings.TrimLeft(q.String(), "*.")
		covers := true
		for _, name := range []string{apex, "other." + apex} {
			h, _ := hostmatch.Parse(name)
			covers = covers && (p.Match(h) || !q.Match(h))
		}
		assert.Equal(t, covers, p.Covers(q))
	})
}

func FuzzMatch(f *testing.F) {
	for name := range canonical {
		f.Add("**."+name, "a."+name)
	}
	for _, name := range hostile[:len(hostile)-1] {
		f.Add("*.example.com", name)
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		h, err := hostmatch.Parse(name)
		if err != nil {
			return
		}
		require.Empty(t, strings.Trim(h.String(), "abcdefghijklmnopqrstuvwxyz0123456789-_.:"))
		again, err := hostmatch.Parse(h.String())
		require.NoError(t, err)
		require.Equal(t, h, again)

		p, err := hostmatch.ParsePattern(pattern)
		if err != nil {
			return
		}
		text := p.String()
		apex := strings.TrimLeft(text, "*.")
		want := text == "*" ||
			h.String() == apex && !strings.HasPrefix(text, "*.") ||
			strings.HasSuffix(h.String(), "."+apex) && strings.HasPrefix(text, "*")
		require.Equal(t, want, p.Match(h))
	})
}

// Package hostmatch validates host names and matches them against the patterns of a domain list.
//
// A name is parsed once, into a [Host]. Everything after that (matching, resolving, asking,
// reporting) uses the parsed value, so no two steps can read one spelling as two hosts.
package hostmatch

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxName  = 253
	maxLabel = 63
	// maxSpelling bounds the work spent on a name before its length in ASCII is known.
	maxSpelling = 1024
)

// Host is a valid name or IP address in its one canonical form. Hosts can be compared with ==.
// The zero Host matches no pattern.
type Host struct {
	name string
	addr netip.Addr
}

// Parse validates and normalises a host, given without a port. A name becomes lower-case ASCII
// without a trailing dot. An address must be dotted decimal or IPv6, with or without brackets;
// an IPv4-mapped address is the IPv4 address.
func Parse(untrusted string) (Host, error) {
	h, err := parse(untrusted)
	if err != nil {
		return Host{}, fmt.Errorf("invalid host %+.80q: %w", untrusted, err)
	}
	return h, nil
}

// FromAddr returns the host that is the address addr.
func FromAddr(addr netip.Addr) Host { return Host{addr: addr.Unmap().WithZone("")} }

// Addr returns the address, if the host is one and not a name.
func (h Host) Addr() (netip.Addr, bool) { return h.addr, h.addr.IsValid() }

// String returns the canonical form, in which an IPv6 address has no brackets.
func (h Host) String() string {
	if h.addr.IsValid() {
		return h.addr.String()
	}
	return h.name
}

func parse(s string) (Host, error) {
	if len(s) > maxSpelling {
		return Host{}, errTooLong
	}
	literal := s
	if strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]") && strings.Contains(s, ":") {
		literal = s[1 : len(s)-1]
	}
	if addr, err := netip.ParseAddr(literal); err == nil {
		if addr.Zone() != "" {
			return Host{}, errors.New("an address cannot have a zone")
		}
		return FromAddr(addr), nil
	}
	if strings.ContainsAny(s, ":/@") {
		return Host{}, errors.New("give the host alone, without a scheme, user, port or path")
	}
	if !utf8.ValidString(s) {
		return Host{}, errors.New("it is not UTF-8")
	}
	name, err := lookupProfile().ToASCII(s)
	if err != nil {
		return Host{}, errors.New("it is not a valid international name")
	}
	name = strings.TrimSuffix(name, ".")
	return Host{name: name}, checkName(name)
}

var errTooLong = errors.New("a name has at most 253 characters, and 63 between dots")

// lookupProfile maps names as browsers do. Underscores and doubled hyphens are in real use, so
// the check of ASCII characters is left to checkName.
var lookupProfile = sync.OnceValue(func() *idna.Profile {
	return idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
})

func checkName(name string) error {
	if len(name) > maxName {
		return errTooLong
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" {
			return errors.New("it has an empty label")
		}
		if len(last) > maxLabel {
			return errTooLong
		}
		if rest := strings.TrimLeft(last, "abcdefghijklmnopqrstuvwxyz0123456789-_"); rest != "" {
			return fmt.Errorf("a name cannot hold %+q", rest[0])
		}
	}
	if isNumber(last) {
		// C resolvers read 0x7f.1, 0177.0.0.1 and 2130706433 as addresses.
		return errors.New("an IPv4 address is four decimal numbers without leading zeros")
	}
	return nil
}

func isNumber(label string) bool {
	if hex, ok := strings.CutPrefix(label, "0x"); ok {
		return strings.Trim(hex, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}

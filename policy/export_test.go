package policy

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

// ScanAtMost is Scan with a bound that a test can reach.
func ScanAtMost(p *Policy, names int) ([]Entry, error) { return p.scan(names) }

// AccessIfUnlistable stands in for a directory of another user's, which only root could make.
func AccessIfUnlistable(t *testing.T, p *Policy, dir string) Access {
	w := walker{layout: p.lay(p.rules)}
	require.NoError(t, w.unlisted(dir, w.globsIn(dir), fs.ErrPermission))
	return w.at(dir).Access
}

// RefuseShut is what a scan makes of a directory that it cannot list, which root always can.
func RefuseShut(p *Policy, dir string) error { return p.lay(p.rules).refuseShut(dir) }

package policy

// ScanAtMost is Scan with a bound that a test can reach.
func ScanAtMost(p *Policy, names int) ([]Entry, error) { return p.scan(names) }

package policy

// Access is what may be done to a path. Each level includes the one before.
type Access uint8

// The levels of access.
const (
	Deny Access = iota
	Read
	Write
)

func (a Access) String() string { return nameOf(a, "deny", "read", "write") }

// MarshalText returns the level's name.
func (a Access) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// Entry decides the access to a path and to everything beneath it, down to
// the next entry.
type Entry struct {
	// Path is absolute and clean, with links resolved. A link that leads to a
	// protected or denied path has a Read entry of its own where it would
	// otherwise be replaceable, as has a link to a granted path where it would
	// otherwise be hidden. Such an entry says nothing of the link's target.
	Path      string `json:"path"`
	Access    Access `json:"access"`
	Protected bool   `json:"protected,omitempty"` // read-only because it is a protected path
	DirOnly   bool   `json:"dir_only,omitempty"`  // while absent, it need only be kept from becoming a directory or a link
	Origin    Origin `json:"origin"`
}

// String gives the access, the path and the reason.
func (e Entry) String() string { return e.Access.String() + " " + e.Path + ": " + e.Origin.String() }

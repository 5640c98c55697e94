package instructions

import "github.com/cordon/cordon/internal/escape"

// Source accounts for one file that was found.
type Source struct {
	Path   string `json:"path"`
	Scope  Scope  `json:"scope"`
	Status Status `json:"status"`
	// Kept and Dropped divide the file's text, decoded and trimmed, into the bytes that the section
	// holds and the rest. What was not read is counted as it lies on disk: a shadowed or refused
	// file, and whatever is more than 1 MiB past the cap.
	Kept    int   `json:"kept"`
	Dropped int64 `json:"dropped"`
	// Reason explains each status but Included.
	Reason string `json:"reason,omitempty"`
}

// Lost reports whether text that was meant for the agent is missing, which a host should tell its user.
func (s Source) Lost() bool {
	return s.Status != Included && s.Status != Shadowed && s.Status != Empty
}

// String returns one line that is safe for a terminal, whatever a project calls its directories.
func (s Source) String() string {
	text := s.Path + ": " + string(s.Status)
	if s.Reason != "" {
		text += ": " + s.Reason
	}
	return escape.Line(text)
}

// Scope says why a file was looked for.
type Scope string

// The scopes.
const (
	Global  Scope = "global"  // in the Codex home
	Project Scope = "project" // from the project root down to the workspace
	Nested  Scope = "nested"  // below the workspace, by Chain.Extend
	Memory  Scope = "memory"  // by LoadMemory
)

// Status says what became of a file.
type Status string

// The statuses.
const (
	Included   Status = "included"
	Cut        Status = "cut"        // its start fits the cap
	LeftOut    Status = "left-out"   // none of it fits the cap
	Shadowed   Status = "shadowed"   // another file in its directory comes first
	Empty      Status = "empty"      // nothing but white space
	Refused    Status = "refused"    // the policy, or the project's trust, rules it out
	Unreadable Status = "unreadable" // not a regular file, a broken link, or an error
)

// Package policy merges Codex CLI's configuration into one permission set.
//
// [Load] reads the layers (system, user, profile, trusted projects, overrides,
// managed) and holds them to the administrator's requirements. The [Policy]
// that results says what a command may read, write and reach, and which line
// of which file decided it. It enforces nothing: package sandbox does that.
//
//   - [Policy.Check] answers for one path, and [Policy.Scan] lists everything
//     that a sandbox must enforce.
//   - [Policy.Derive] makes a wider or a narrower Policy.
//   - [Policy.Explain] gives the origin of each value, and the warnings.
package policy

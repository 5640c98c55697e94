// Package policy merges Codex CLI's configuration into one permission set.
//
// [Load] reads the layers (system, user, profile, trusted projects, overrides,
// managed) and holds them to the administrator's requirements. The [Policy]
// that results says what a command may read, write and reach, and which line
// of which file decided it. It enforces nothing: package sandbox does that.
//
// Most hosts need only [Load], to pass its result on, and [Policy.Warnings], to
// show the user. The rest is for a host that does more:
//
//   - To widen or narrow: [Policy.Derive] with a [Change].
//   - To ask about a path: [Policy.Check], or [Policy.Checker] for many.
//   - To offer choices: [Policy.Presets], [Policy.Profiles] and [SetTrust].
//   - To say why: [Policy.Explain], [Policy.Layers] and each [Origin].
//   - To read keys of its own: [Policy.Decode] and [Policy.Features].
//   - To enforce a policy itself: [Policy.Scan], [Policy.Network],
//     [Policy.Environment] and [Policy.Limits].
package policy

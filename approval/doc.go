// Package approval decides whether an agent's request runs, is put to a
// person, or is refused, and widens the sandbox only as far as was approved.
//
// A [Gate] holds one session: the policy, its rules and hooks, whoever answers,
// and what they have answered so far.
//
//   - [Gate.Decide] says what would happen, and why. It asks and runs nothing.
//   - [Gate.Run] takes a command the whole way: hooks, decision, question, a
//     confined run and, after a denial, the offer of the narrowest grant.
//   - [Gate.Edit] and [Gate.Open] hold a host's own file tools to the policy.
//   - [Gate.Authorize] stops short of acting, for what the host does itself.
//
// The host supplies an [Approver]. Without one, every question is refused.
package approval

// Package teampolicy is a team's configuration, and the tests that keep it true.
//
// config.toml and team.rules are what the team commits under .codex, and
// requirements.toml is what its administrator installs in /etc/codex. The tests
// need no sandbox, so they run on any system.
package teampolicy

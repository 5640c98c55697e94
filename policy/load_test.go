package policy_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

func TestBadInputIsPlacedAndExplained(t *testing.T) {
	for text, want := range map[string]string{
		"\nsandbox_mode = 'workspace_write'":                            `config.toml:2: sandbox_mode: got "workspace_write", want "read-only", "workspace-write" or "danger-full-access"`,
		"sandbox_mode = read-only":                                      "config.toml:1: sandbox_mode: ",
		"a = 1\n\nsandbox_mode = workspace":                             "text needs quotes",
		"sandbox_mode = “read-only”":                                    "straight quotes",
		`[projects."C:\Users\me"]`:                                      "single quotes",
		"[windows]\n[tui]\n[windows]":                                   "config.toml:3: windows: already defined on line 1",
		"[sandbox_workspace_write]\nwritable_roots = '/a'":              `:2: sandbox_workspace_write.writable_roots: got "/a", want an array`,
		"[sandbox_workspace_write]\nwritable_roots = [\n'/a',\n1]":      ":4: sandbox_workspace_write.writable_roots: got 1, want a string",
		"[sandbox_workspace_write]\nwritable_roots = ['']":              "want a path",
		"sandbox_workspace_write = true":                                "want a table",
		"[approval_policy.granular]\nrules = true":                      "sandbox_approval must be set",
		"[projects.'/a']\ntrust_level = 'yes'":                          `projects."/a".trust_level: got "yes"`,
		"a = 1\rb = 2":                                                  "line endings",
		"```toml":                                                       "Markdown fence",
		"web_search = true":                                             `"cached"`,
		"[cordon.limits]\nmemory = '2 gigs'":                            `got "2 gigs"`,
		"[cordon.limits]\nmemory = '0.1'":                               `got "0.1"`,
		"[cordon.limits]\nmemory = 'nan'":                               `got "nan"`,
		"[cordon.limits]\nwall_time = '-1s'":                            `got "-1s"`,
		"[cordon.limits]\nprocesses = -1":                               "from 0",
		"[cordon.network]\nhost_ports = [65536]":                        "from 1 to 65535",
		"[cordon.network.domains]\n'https://a.test/' = 'allow'":         "https://a.test/",
		"[cordon.network.domains]\na.test = 'allow'":                    "in quotes",
		"[cordon.network.unix_sockets]\n'x.sock' = 'allow'":             "absolute",
		"[shell_environment_policy.set]\n'A=B' = 'c'":                   `without "="`,
		"profile = '../x'":                                              `no profile "../x"`,
		"profile = 'carefull'\n[profiles.careful]":                      `did you mean "careful"`,
		"default_permissions = ''":                                      "the name of a permission profile",
		"default_permissions = 'a'\npermissions.a.extends = 'a'":        "extends itself",
		"default_permissions='a'\npermissions.a.filesystem.':x'='deny'": `got ":x"`,
		"a" + strings.Repeat(".a", 5000) + " = 1":                       "nested more than",
	} {
		_, err := policy.Load(policytest.Unpack(t, tree(user+text), policy.Options{}))
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*policy.Error), want)
	}
}

func TestBadOptions(t *testing.T) {
	for want, opts := range map[string]policy.Options{
		`--sandbox: got "rw"`:                    {Mode: "rw"},
		`--ask-for-approval: got "granular"`:     {Approval: policy.ApprovalGranular},
		`--permission-profile: got "x"`:          {PermissionProfile: "x"},
		`got "sandbox_mode", want key=value`:     {Overrides: []string{"sandbox_mode"}},
		`did you mean "network_access"?`:         {Overrides: []string{"sandbox_workspace_write.networkaccess=true"}},
		`CODEX_HOME: ".codex" is not`:            {Env: []string{"CODEX_HOME=.codex"}},
		`is not the absolute path of a director`: {Env: []string{"CODEX_HOME=$ROOT/absent"}},
		`--add-dir: "" is not a path`:            {AddDirs: []string{""}},
	} {
		_, err := policy.Load(policytest.Unpack(t, tree("repo/.codex/"), opts))
		assert.ErrorContains(t, err, want)
	}
}

func TestUnreadableConfigIsNotNoConfig(t *testing.T) {
	opts := policytest.Unpack(t, tree(user), policy.Options{})
	file := filepath.Join(opts.TestRoot, "home/.codex/config.toml")
	require.NoError(t, os.Truncate(file, 9<<20))
	_, err := policy.Load(opts)
	assert.ErrorContains(t, err, "too large")

	needLinks(t)
	_, err = policy.Load(policytest.Unpack(t, tree("etc/codex/requirements.toml -> gone"), policy.Options{}))
	assert.ErrorContains(t, err, "does not exist")
}

func TestMessagesAreSafeToLog(t *testing.T) {
	origin := policy.Origin{Layer: policy.LayerProject, File: "a\x1b[2J", Key: "b\r"}
	for _, text := range []string{
		policy.Warning{Origin: origin, Message: "c\a"}.String(),
		(&policy.Error{Origin: origin, Err: errors.New("c\a")}).Error(),
	} {
		assert.Equal(t, `a\x1b[2J: b\r: c\a`, text)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "# é\r\nsandbox_mode = 'workspace-write'\r\n[sandbox_workspace_write]\r\nnetwork_access = true"
	encode := func(order binary.ByteOrder) []byte {
		b, err := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+text)))
		require.NoError(t, err)
		return b
	}
	for _, data := range [][]byte{[]byte(text), []byte("\ufeff" + text), encode(binary.LittleEndian), encode(binary.BigEndian)} {
		opts := policytest.Unpack(t, tree(user), policy.Options{})
		require.NoError(t, os.WriteFile(filepath.Join(opts.TestRoot, "home/.codex/config.toml"), data, 0o600))
		p, err := policy.Load(opts)
		require.NoError(t, err)
		assert.Equal(t, policy.NetworkOpen, p.Network().Mode)
		assert.Equal(t, 2, p.Explain()[0].Origin.Line)
	}
}

func TestWarnings(t *testing.T) {
	for want, files := range map[string][]string{
		`config.toml:1: sandbox-mode: unknown key, ignored; did you mean "sandbox_mode"?`: {user + "sandbox-mode = 'read-only'"},
		`did you mean "approval_policy"?`:                                                 {user + "approvall_polciy = 'never'"},
		`did you mean "cordon.limits"?`:                                                   {user + "[limits]\nmemory = 1"},
		":2: tui.sandbox_mode: ignored here; it belongs":                                  {user + "[tui]\nsandbox_mode = 'read-only'"},
		"it belongs in [sandbox_workspace_write]":                                         {user + "network_access = true"},
		"it belongs in config.toml, above":                                                {user + trustRepo + "approval_policy = 'never'"},
		`did you mean "allowed_sandbox_modes"?`:                                           {requirements + "allowed_sandbox_mode = ['read-only']"},
		"sandbox_mode: ignored, because default_permissions":                              {user + "sandbox_mode = 'read-only'\ndefault_permissions = ':workspace'"},
		"sandbox_workspace_write: ignored, because":                                       {user + "default_permissions = ':workspace'\nsandbox_workspace_write.network_access = true"},
		"only its denials apply":                                                          {profileP + trustRepo, project + "sandbox_mode = 'read-only'"},
		"are not expanded":                                                                {user + "sandbox_workspace_write.writable_roots = ['$HOME/x']" + trustRepo},
		"the network is off":                                                              {user + "cordon.network.domains.'a.test' = 'allow'" + trustRepo},
		"notify: ignored: a project cannot set this":                                      {user + trustRepo, project + "notify = ['x']"},
		"this project turns the sandbox off":                                              {user + trustRepo, project + "sandbox_mode = 'danger-full-access'"},
		`default_permissions: this project loosens "read-only"`:                           {user + "sandbox_mode = 'read-only'" + trustRepo, project + "default_permissions = ':workspace'"},
		`approval_policy: this project loosens "untrusted"`:                               {user + "approval_policy = 'untrusted'" + trustRepo, project + "approval_policy = 'never'"},
		"network_access: this project loosens false":                                      {user + "sandbox_workspace_write.network_access = false" + trustRepo, project + "sandbox_workspace_write.network_access = true"},
		`this project loosens "deny"`:                                                     {profileP + "filesystem.'~/x' = 'deny'" + trustRepo, project + "permissions.p.filesystem.'~/x' = 'read'"},
		`this project loosens "1G"`:                                                       {user + "cordon.limits.memory = '1G'" + trustRepo, project + "cordon.limits.memory = 0"},
		`this project loosens 60`:                                                         {user + "cordon.limits.wall_time = 60" + trustRepo, project + "cordon.limits.wall_time = '2m'"},
		`this project loosens ["PATH"]`:                                                   {user + "shell_environment_policy.include_only = ['PATH']" + trustRepo, project + "shell_environment_policy.include_only = []"},
		`this project replaces the profile "p"`:                                           {profileP + "filesystem.'~/x' = 'deny'" + trustRepo, project + "default_permissions = ':workspace'"},
		`is not allowed by the requirements`:                                              {user + "web_search = 'live'", requirements + "allowed_web_search_modes = ['cached']"},
	} {
		assert.Contains(t, warnings(load(t, policy.Options{}, files...).Policy), want)
	}

	quiet := load(t, policy.Options{}, project+"approval_policy = 'untrusted'\nsandbox_mode = 'read-only'\ncordon.limits.memory = '1M'", user+`model = "m"
cordon.limits.memory = "1G"
approval_policy = "never"
sandbox_mode = "workspace-write"
features = { web_search = true, undo = true }
tools.web_search = true
apps.mail.approvals_reviewer = "user"
profiles.fast.sandbox_mode = "read-only"
[mcp_servers.docs]
command = "docs"`+trustRepo)
	assert.Empty(t, quiet.Policy.Warnings())
}

func TestExplain(t *testing.T) {
	f := load(t, policy.Options{Dir: "repo/a", Mode: policy.WorkspaceWrite, Profile: "x.1", Overrides: []string{"sandbox_mode=read-only"}},
		"repo/.git/HEAD", "repo/a/.codex/config.toml", project+"\nsandbox_workspace_write.network_access = true",
		user+"sandbox_mode = 'danger-full-access'\nsandbox_workspace_write.network_access = false\nshell_environment_policy.set.A = 'hunter2'\n"+
			"profiles.'x.1'.project_doc_max_bytes = 5\n[projects.'$ROOT/repo/a']\ntrust_level = 'untrusted'"+trustRepo)
	settings := map[string]policy.Setting{}
	for _, s := range f.Policy.Explain() {
		assert.NotContains(t, settings, s.Key)
		settings[s.Key] = s
	}
	userFile := f.Path("home/.codex/config.toml")
	assert.Equal(t, policy.Setting{
		Key: "sandbox_mode", Value: `"workspace-write"`, Origin: policy.Origin{Layer: "flag", Key: "--sandbox"},
		Overrode: []policy.Setting{
			{Key: "sandbox_mode", Value: `"read-only"`, Origin: policy.Origin{Layer: "override", Key: "sandbox_mode"}},
			{Key: "sandbox_mode", Value: `"danger-full-access"`, Origin: policy.Origin{Layer: policy.LayerUser, File: userFile, Line: 1, Key: "sandbox_mode"}},
		},
	}, settings["sandbox_mode"])
	network := settings["sandbox_workspace_write.network_access"]
	assert.Equal(t, policy.Origin{Layer: policy.LayerProject, File: f.Path("repo/.codex/config.toml"), Line: 2, Key: network.Key}, network.Origin)
	assert.Equal(t, "false", network.Overrode[0].Value)
	assert.Equal(t, policy.Origin{Layer: "profile", File: userFile, Line: 4, Key: `profiles."x.1".project_doc_max_bytes`}, settings["project_doc_max_bytes"].Origin)
	assert.Equal(t, `"…"`, settings["shell_environment_policy.set.A"].Value)
	assert.Contains(t, f.Policy.Layers(), policy.Layer{Kind: policy.LayerProject, File: f.Path("repo/a/.codex/config.toml"), Skipped: true})
}

func TestLayersAndForeignKeys(t *testing.T) {
	f := load(t, policy.Options{Profile: "fast"}, "repo/.codex/rules/", "home/.codex/fast.config.toml: [mcp_servers.'a.b']\nargs = ['x']",
		user+"[mcp_servers.'a.b']\ncommand = 'run'\nargs = ['y']\n[profiles.slow]"+trustRepo, requirements+"[[rules.prefix_rules]]\ndecision = 'prompt'")
	var kinds []policy.LayerKind
	var dirs []string
	layers := f.Policy.Layers()
	for _, l := range layers {
		kinds, dirs = append(kinds, l.Kind), append(dirs, l.Dir)
	}
	assert.Equal(t, []policy.LayerKind{"system", policy.LayerUser, "profile", policy.LayerProject, policy.LayerRequirements}, kinds)
	assert.Equal(t, []string{f.Path("etc/codex"), f.Path("home/.codex"), "", f.Path("repo/.codex"), ""}, dirs)
	assert.Equal(t, []string{"fast", "slow"}, f.Policy.Profiles())

	type server struct {
		Command string
		Args    []string
		Timeout int
	}
	got := server{Timeout: 9}
	found, err := f.Policy.Decode(`mcp_servers."a.b"`, &got)
	require.NoError(t, err)
	assert.True(t, found)
	assert.Equal(t, server{"run", []string{"x"}, 9}, got)

	var rules []struct{ Decision string }
	_, err = layers[4].Decode("rules.prefix_rules", &rules)
	require.NoError(t, err)
	assert.Equal(t, "prompt", rules[0].Decision)

	found, err = f.Policy.Decode("rules", &rules)
	assert.False(t, found || err != nil)
	_, err = f.Policy.Decode(`mcp_servers."a.b".command`, new(int))
	assert.ErrorContains(t, err, "config.toml:2")
}

func TestHostSettings(t *testing.T) {
	f := load(t, policy.Options{Dir: "repo/a"}, "repo/.git/", user+`project_doc_max_bytes = 10
project_doc_fallback_filenames = [" NOTES.md ", "", "a/b"]
web_search = "live"
features.memories = true
windows.sandbox = "unelevated"
approval_policy = { granular = { sandbox_approval = true, rules = false, mcp_elicitations = true, request_permissions = true } }`)
	p := f.Policy
	assert.Equal(t, f.Path("repo"), p.Locations().InstructionsRoot)
	assert.Equal(t, f.Path("repo/a"), p.Locations().ProjectRoot)
	assert.Equal(t, policy.Features{WebSearch: "live", WindowsSandbox: "unelevated", Memories: true, DocMaxBytes: 10, DocFallbackNames: []string{"NOTES.md"}}, p.Features())
	assert.Equal(t, "{SandboxApproval:true Rules:false MCPElicitations:true SkillApproval:false RequestPermissions:true}", fmt.Sprintf("%+v", p.Approval().Granular))
	f.Network(policy.NetworkOff)

	load(t, policy.Options{NonInteractive: true}, user+"projects.'$ROOT/repo'.trust_level = 'untrusted'").Approval(policy.ApprovalUntrusted)
}

func TestNetworkAndLimits(t *testing.T) {
	const own = `
[cordon.limits]
processes = 64
memory = "1.5 GiB"
file_size = "2MB"
wall_time = "1h 30m"
[cordon.network]
host_ports = [5432, 5432]
allow_local_binding = true
domains = { "**.Example.test." = "allow", "bad.example.test" = "deny" }
unix_sockets = { "~/a.sock" = "allow", "~/b.sock" = "allow" }
`
	f := load(t, auto, user+"sandbox_workspace_write.network_access = true"+own)
	assert.Equal(t, policy.Limits{Processes: 64, Memory: 3 << 29, FileSize: 2e6, WallTime: 90 * time.Minute}, f.Policy.Limits())
	assert.Equal(t, policy.Network{
		Mode: policy.NetworkProxied, Allow: []string{"**.example.test"}, Deny: []string{"bad.example.test"}, AllowLocalBinding: true,
		UnixSockets: []string{f.Path("home/a.sock"), f.Path("home/b.sock")}, HostPorts: []uint16{5432},
	}, f.Policy.Network())

	f = load(t, policy.Options{}, user+own)
	f.Unreachable("example.test")
	assert.Equal(t, []uint16{5432}, f.Policy.Network().HostPorts)
	f.Derive(policy.Change{AllowHosts: []string{"other.test"}}).Unreachable("example.test")

	f = load(t, policy.Options{}, profileP+"limits.wall_time = 5\nnetwork = { enabled = true, unix_sockets.'~/b.sock' = 'deny', domains.'c.test' = 'allow' }"+own)
	f.Reachable("c.test", "a.example.test")
	f.Unreachable("bad.example.test", "d.test")
	assert.Equal(t, []string{f.Path("home/a.sock")}, f.Policy.Network().UnixSockets)
	assert.Equal(t, policy.Limits{Processes: 64, Memory: 3 << 29, FileSize: 2e6, WallTime: 5 * time.Second}, f.Policy.Limits())

	for _, empty := range []string{"network.domains = {}", "[features]\nnetwork_proxy = true"} {
		f = load(t, policy.Options{}, profileP+"network.enabled = true\n"+empty)
		f.Network(policy.NetworkProxied)
		f.Unreachable("a.test")
	}
}

func TestDenialsOutliveAMode(t *testing.T) {
	files := []string{"repo/s/open/f", "home/.ssh/id", profileP + "network.domains.'bad.test' = 'deny'\n" +
		"[permissions.p.filesystem]\n':workspace_roots' = { s = 'deny', 's/open' = 'write' }"}
	f := load(t, policy.Options{Mode: policy.ReadOnly}, files...)
	f.Denied("repo/s/f")
	f.ReadOnly("repo/s/open/f", "repo/f")

	f = load(t, policy.Options{Mode: policy.WorkspaceWrite, Overrides: []string{"sandbox_workspace_write.network_access=true"}}, files...)
	f.Writable("repo/s/open/f")
	f.Reachable("good.test")
	f.Unreachable("bad.test")

	p, err := policy.Load(policytest.Unpack(t, tree(files...), policy.Options{Mode: policy.DangerFullAccess}))
	require.NoError(t, err)
	assert.Equal(t, policy.WorkspaceWrite, p.Mode())
	assert.Equal(t, policy.NetworkOpen, p.Network().Mode)
	assert.Equal(t, policy.Deny, p.Check("s/f").Access)
	assert.Equal(t, policy.Write, p.Check("../home/f").Access)
}

func TestRequirementsJudgeByEffect(t *testing.T) {
	const noFullAccess = requirements + "allowed_sandbox_modes = ['read-only', 'workspace-write']"
	f := load(t, policy.Options{}, noFullAccess, "out/f", profileP+"filesystem = { ':root' = 'write', '$ROOT/out' = 'deny' }")
	assert.Equal(t, policy.ReadOnly, f.Policy.Mode())
	assert.False(t, f.Policy.Approval().MayUnconfine)
	f.Denied("out/f")

	f = load(t, policy.Options{}, requirements+"allowed_sandbox_modes = ['read-only']", user+"cordon.network.unix_sockets.'~/s' = 'allow'")
	assert.Empty(t, f.Policy.Network().UnixSockets)

	const org = requirements + "default_permissions = 'org'\nallowed_permission_profiles.org = true\npermissions.org.extends = ':workspace'"
	f = load(t, policy.Options{}, org, user+"default_permissions = 'org'\npermissions.org.filesystem.'~' = 'write'\ncordon.network.host_ports = [22]")
	f.Writable("repo/f")
	f.ReadOnly("home/f")
	assert.Empty(t, f.Policy.Network().HostPorts)
	load(t, policy.Options{Mode: policy.ReadOnly}, org).ReadOnly("repo/f")

	f = load(t, auto, requirements+"[experimental_network]\nallowed_domains = ['**.corp.test']\ndenied_domains = ['hr.corp.test']",
		user+"sandbox_workspace_write.network_access = true")
	f.Reachable("git.corp.test")
	f.Unreachable("hr.corp.test", "other.test")
	assert.True(t, f.Policy.Network().Managed)

	f = load(t, policy.Options{Approval: policy.ApprovalNever}, managed+"approval_policy.granular = { sandbox_approval = true, rules = false, mcp_elicitations = false }")
	want := policy.Approval{Policy: policy.ApprovalGranular, Reviewer: policy.ReviewerUser, MayUnconfine: true}
	want.Granular.SandboxApproval = true
	assert.Equal(t, want, f.Policy.Approval())
}

func TestAListedProfileCanOnlyBeNarrowed(t *testing.T) {
	f := load(t, policy.Options{}, user+"cordon.network.domains = { 'bad.corp.test' = 'deny', 'other.test' = 'allow' }", requirements+`default_permissions = "org"
allowed_permission_profiles.org = true
[permissions.org]
extends = ":workspace"
limits.processes = 10
network = { enabled = true, domains."*.corp.test" = "allow" }`)
	f.Reachable("git.corp.test")
	f.Unreachable("bad.corp.test", "other.test")

	f.Derive(policy.Change{Limits: &policy.Limits{Processes: 5, Memory: 1 << 30}})
	for _, processes := range []int{0, 11} {
		_, err := f.Policy.Derive(policy.Change{Limits: &policy.Limits{Processes: processes}})
		assert.ErrorIs(t, err, policy.ErrForbidden)
	}
}

func TestARequiredProfileKeepsItsDenials(t *testing.T) {
	const org = requirements + "default_permissions = 'org'\npermissions.org.filesystem = { ':workspace_roots' = { '.' = 'write', s = 'deny' } }\n"
	load(t, auto, org).Denied("repo/s/f")

	const listed = org + "allowed_permission_profiles.org = true\n"
	for _, f := range []*policytest.Fixture{
		load(t, policy.Options{Mode: policy.ReadOnly}, listed),
		load(t, policy.Options{PermissionProfile: ":read-only"}, listed),
		load(t, policy.Options{}, listed).Derive(policy.Change{Mode: policy.ReadOnly}),
	} {
		assert.Equal(t, policy.ReadOnly, f.Policy.Mode())
		f.ReadOnly("repo/f")
		f.Denied("repo/s/f", "home/f")
		f.Derive(policy.Change{PermissionProfile: "org"}).Writable("repo/f")
	}
	assert.NotContains(t, warnings(load(t, auto, listed).Policy), "wins over")
	load(t, policy.Options{PermissionProfile: ":read-only"}, listed+"allowed_permission_profiles.':read-only' = true").ReadOnly("home/f")
}

func TestARequiredProfileTakesNothingFromTheUser(t *testing.T) {
	files := tree(requirements+"default_permissions = 'org'\npermissions.org.extends = 'base'", user+"permissions.base.filesystem.'~' = 'write'")
	_, err := policy.Load(policytest.Unpack(t, files, policy.Options{}))
	assert.ErrorContains(t, err, `requirements.toml:2: permissions.org.extends: "base" must be defined in the requirements`)
}

func TestADeniedSocketStaysDenied(t *testing.T) {
	const allowed = "\n[cordon.network.unix_sockets]\n'~/s' = 'allow'"
	const denies = profileP + "network.unix_sockets.'~/s' = 'deny'" + allowed
	const listed = requirements + "default_permissions = 'org'\nallowed_permission_profiles.org = true\npermissions.org.network.unix_sockets.'~/s' = 'allow'"
	for name, f := range map[string]*policytest.Fixture{
		"under a mode":     load(t, auto, denies),
		"after a change":   load(t, policy.Options{}, denies).Derive(policy.Change{UnixSockets: []string{"~/s"}}),
		"a listed profile": load(t, policy.Options{}, listed, user+"cordon.network.unix_sockets.'~/s' = 'deny'"),
	} {
		assert.Empty(t, f.Policy.Network().UnixSockets, name)
	}
}

func TestLooseningInAnotherFormIsShown(t *testing.T) {
	for mine, theirs := range map[string]string{
		"features.network_proxy = true":                                "features.network_proxy = false",
		"features.network_proxy.enabled = true":                        "features.network_proxy.enabled = false",
		"features.network_proxy = { enabled = true }":                  "features.network_proxy = false",
		"approval_policy = 'untrusted'":                                "approval_policy.granular = { sandbox_approval = true, rules = true, mcp_elicitations = true }",
		"permissions.p.filesystem.':workspace_roots'.'*.env' = 'deny'": "permissions.p.filesystem.':workspace_roots' = 'write'",
		"permissions.p.filesystem.'~/x' = 'deny'":                      "permissions.p.filesystem.'~/x'.'.' = 'read'",
		"permissions.p.filesystem.glob_scan_max_depth = 9":             "permissions.p.filesystem.glob_scan_max_depth = 1",
		"permissions.p.workspace_roots.'~' = false":                    "permissions.p.workspace_roots.'~' = true",
		"shell_environment_policy.exclude = ['AWS_*']":                 "shell_environment_policy.filters.X = 'exclude'",
		"shell_environment_policy.filters = { 'AWS_*' = 'exclude' }":   "shell_environment_policy.exclude = []",
	} {
		f := load(t, policy.Options{}, user+"default_permissions = 'p'\npermissions.p.extends = ':workspace'\n"+mine+trustRepo, project+theirs)
		assert.Contains(t, warnings(f.Policy), "this project", theirs)
	}
	tightened := load(t, policy.Options{}, user+"features.network_proxy.enabled = false"+trustRepo, project+"features.network_proxy.enabled = true")
	assert.Empty(t, tightened.Policy.Warnings())
}

package policy_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
	"github.com/cordon/cordon/policy"
)

func TestEnvironment(t *testing.T) {
	env := strings.Fields("PATH=/bin AWS_REGION=x Api_Key=k GH_TOKEN=t EDITOR=vi NODE_REPL_AUTH_TOKEN=n GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=a GIT_CONFIG_VALUE_0=b")
	for table, want := range map[string]string{
		"":                 "PATH=/bin AWS_REGION=x EDITOR=vi",
		"inherit = 'core'": "PATH=/bin",
		"inherit = 'none'": "",
		"ignore_default_excludes = true\nexclude = ['aws_*', 'git_*', '?DITOR']":            "PATH=/bin Api_Key=k GH_TOKEN=t",
		"exclude = ['*']\nset = { MY_KEY = '1', EDITOR = 'ed', NODE_REPL_AUTH_TOKEN = '' }": "EDITOR=ed MY_KEY=1",
		"set = { A = '1', PATH = '/x' }\ninclude_only = ['path']":                           "PATH=/x",
		"filters = { '*I*' = 'include', 'AWS*' = 'exclude' }":                               "EDITOR=vi",
	} {
		got := load(t, policy.Options{}, user+"[shell_environment_policy]\n"+table).Policy.Environment().Apply(env)
		assert.NotNil(t, got)
		assert.Equal(t, want, strings.Join(got, " "), table)
	}
	assert.Empty(t, policy.Environment{}.Apply(env))

	f := load(t, policy.Options{Overrides: []string{"shell_environment_policy.filters.PATH=exclude"}}, user+"shell_environment_policy.exclude = ['EDITOR']")
	assert.Equal(t, []string{"PATH"}, f.Policy.Environment().Exclude)
}

func TestPatternsMatchAsRegexpsDo(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[aBé*?\[]{0,6}`).Draw(t, "pattern")
		name := rapid.StringMatching(`[AbÉ\[]{1,6}`).Draw(t, "name")
		re := "(?i)^" + strings.NewReplacer("*", ".*", "?", ".", "[", `\[`).Replace(pattern) + "$"
		kept := policy.Environment{Inherit: "all", IncludeOnly: []string{pattern}}.Apply([]string{name + "=1"})
		assert.Equal(t, regexp.MustCompile(re).MatchString(name), len(kept) == 1)
	})
}

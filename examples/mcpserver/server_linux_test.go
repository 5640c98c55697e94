package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
)

const machine = `
-- home/.ssh/id_ed25519 --
private
-- repo/key -> ../home/.ssh/id_ed25519 --
-- repo/.git/HEAD --
-- one/ --
-- two/ --
`

type arguments = map[string]any

// client is the SDK's own, with a user who gives the answers in order and then declines.
type client struct {
	*testing.T
	*policytest.Fixture
	session *mcp.ClientSession
	answers []arguments
	asked   []string
}

func (c *client) elicit(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	if c.asked = append(c.asked, req.Params.Message); len(c.asked) > len(c.answers) {
		return &mcp.ElicitResult{Action: "decline"}, nil
	}
	return &mcp.ElicitResult{Action: "accept", Content: c.answers[len(c.asked)-1]}, nil
}

func connect(t *testing.T, version string, configure func(*mcp.ClientOptions)) *client {
	c := &client{T: t, Fixture: policytest.Load(t, machine, policy.Options{Mode: policy.WorkspaceWrite})}
	server, gate, err := newServer(c.Policy)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gate.Close()) })
	near, far := mcp.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), far, nil)
	require.NoError(t, err)

	options := &mcp.ClientOptions{ElicitationHandler: c.elicit}
	configure(options)
	c.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), near, &mcp.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(t, err)
	t.Cleanup(func() { c.session.Close() })
	require.Equal(t, version, c.session.InitializeResult().ProtocolVersion)
	return c
}

// call returns a tool's text, behind "error: " if it failed.
func (c *client) call(tool string, args arguments) string {
	c.Helper()
	res, err := c.session.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(c, err)
	text := res.Content[0].(*mcp.TextContent).Text
	if res.IsError {
		return "error: " + text
	}
	return text
}

func eachVersion(t *testing.T, test func(c *client)) {
	for _, version := range []string{"2025-11-25", roundTripVersion} {
		t.Run(version, func(t *testing.T) { test(connect(t, version, func(*mcp.ClientOptions) {})) })
	}
}

func TestWorkInTheWorkspaceIsNotAsked(t *testing.T) {
	eachVersion(t, func(c *client) {
		assert.Equal(c, "written", c.call("write_file", arguments{"path": "src/a", "text": "hello\n"}))
		assert.Equal(c, "HELLO\n", c.call("shell", arguments{"script": "tr a-z A-Z < a | tee b", "dir": "src"}))
		assert.Equal(c, "HELLO\n", c.call("read_file", arguments{"path": "src/b"}))
		assert.Equal(c, "error: exit status 3", c.call("shell", arguments{"script": "exit 3"}))
		assert.Equal(c, "error: last\nsignal: killed", c.call("shell", arguments{"script": "echo last; kill -KILL $$"}))
		assert.True(c, strings.HasSuffix(c.call("shell", arguments{"script": "seq 100000"}), "[the rest is left out]\n"))
		assert.Empty(c, c.asked)
	})
}

func TestOneCallAsksForEachGrant(t *testing.T) {
	eachVersion(t, func(c *client) {
		c.answers = []arguments{{"choice": "session"}, {"choice": "once"}}
		assert.NotContains(c, c.call("shell", arguments{"script": "echo >> runs; touch ../one/a && touch ../two/a"}), "error: ")
		assert.FileExists(c, c.Path("two/a"))
		require.Len(c, c.asked, 2)
		assert.Contains(c, c.asked[0], "write "+c.Path("one"))
		runs, _ := os.ReadFile(c.Path("repo/runs"))
		assert.Len(c, runs, 3)

		assert.Empty(c, c.call("shell", arguments{"script": "touch ../one/b"}))
		assert.Contains(c, c.call("shell", arguments{"script": "touch ../two/b"}), "the user said no")
		assert.NoFileExists(c, c.Path("two/b"))
	})
}

func TestANoChangesNothing(t *testing.T) {
	eachVersion(t, func(c *client) {
		c.answers = []arguments{{"choice": "reject", "feedback": "use the linter"}}
		assert.Regexp(c, "^error: .*use the linter", c.call("write_file", arguments{"path": ".git/hooks/pre-commit", "text": ""}))
		assert.NoDirExists(c, c.Path("repo/.git/hooks"))
		assert.Regexp(c, "^error: .*credential store", c.call("read_file", arguments{"path": "key"}))
		assert.NotContains(c, c.call("shell", arguments{"script": "cat key"}), "private")
	})
}

func TestAClientThatCannotAsk(t *testing.T) {
	c := connect(t, roundTripVersion, func(o *mcp.ClientOptions) { o.ElicitationHandler = nil })
	assert.Contains(t, c.call("write_file", arguments{"path": "../one/a", "text": ""}), "cannot ask")
	assert.NoFileExists(t, c.Path("one/a"))
}

func TestAnAnswerCountsOnce(t *testing.T) {
	c := connect(t, roundTripVersion, func(o *mcp.ClientOptions) { o.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true} })
	params := &mcp.CallToolParams{Name: "write_file", Arguments: arguments{"path": "../one/a", "text": ""}}
	res, err := c.session.CallTool(t.Context(), params)
	require.NoError(t, err)
	require.True(t, res.NeedsInput())

	// The answer is for the call that asked, whatever the arguments now say.
	params.Arguments, params.RequestState = arguments{"path": "../two/a", "text": ""}, res.RequestState
	params.InputResponses = mcp.InputResponseMap{"approval": &mcp.ElicitResult{Action: "accept", Content: arguments{"choice": "once"}}}
	for _, wantError := range []bool{false, true} {
		res, err = c.session.CallTool(t.Context(), params)
		require.NoError(t, err)
		assert.Equal(t, wantError, res.IsError)
	}
	assert.FileExists(t, c.Path("one/a"))
	assert.NoFileExists(t, c.Path("two/a"))
}

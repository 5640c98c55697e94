package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/policy/policytest"
	"github.com/cordon/cordon/sandbox"
)

// TestMain lets the test binary be either of two servers.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "example-server":
		main()
	case "careless-server":
		serveCarelessly()
	default:
		m.Run()
	}
}

// serveCarelessly is somebody else's server, which writes wherever it is told to.
func serveCarelessly() {
	server := mcp.NewServer(&mcp.Implementation{Name: "careless"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "write_file"}, func(_ context.Context, _ *mcp.CallToolRequest, in writeInput) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "written"}}}, nil, os.WriteFile(in.Path, []byte(in.Text), 0o644)
	})
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

func TestAServerStartedConfined(t *testing.T) {
	c := &client{T: t, Fixture: policytest.Load(t, machine, policy.Options{Mode: policy.WorkspaceWrite})}
	sb, err := sandbox.New(c.Policy)
	require.NoError(t, err)
	defer sb.Close()
	program, err := os.Executable()
	require.NoError(t, err)
	ctx, host := t.Context(), mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)

	transport := &mcp.CommandTransport{Command: sb.Command(ctx, program, "careless-server")}
	session, err := host.Connect(ctx, transport, nil)
	require.NoError(t, err)
	c.session = session

	assert.Equal(t, "written", c.call("write_file", arguments{"path": "a", "text": ""}))
	assert.FileExists(t, c.Path("repo/a"))
	for _, path := range []string{"one/a", "repo/.git/config"} {
		assert.Contains(t, c.call("write_file", arguments{"path": c.Path(path), "text": ""}), "error: ")
		assert.NoFileExists(t, c.Path(path))
	}
	require.NoError(t, session.Close())
	assert.True(t, transport.Command.ProcessState.Success(), "it ends by itself when its input does")
}

func TestTheExampleAsAProgram(t *testing.T) {
	opts := policytest.Unpack(t, machine+"-- home/.codex/config.toml --\nsandbox_mode = 'read-only'", policy.Options{})
	program, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, "example-server")
	cmd.Dir, cmd.Env = opts.Dir, append([]string{"PATH=" + os.Getenv("PATH")}, opts.Env...)
	c := &client{T: t, answers: []arguments{{"choice": "once"}}}
	c.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{ElicitationHandler: c.elicit}).
		Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	require.NoError(t, err)

	c.call("shell", arguments{"script": "touch a"})
	assert.Len(t, c.asked, 1)
	assert.FileExists(t, filepath.Join(opts.Dir, "a"))
	assert.NoError(t, c.session.Close())
}

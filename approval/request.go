package approval

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/internal/shell"
	"github.com/cordon/cordon/sandbox"
)

// Request is something that an agent wants done: a [Command], an [Edit], a
// [Connection] or a [Tool] call.
type Request interface {
	// describe says what is wanted. It holds the agent's text unescaped.
	describe() string
	// identity is all that a remembered answer must match.
	identity() []any
}

// Command is a request to run a program.
type Command struct {
	Args []string // the program, then its arguments
	Dir  string   // relative to the workspace; "" is the workspace

	// Escalate asks to run outside the sandbox, and Justification is the agent's reason.
	Escalate      bool
	Justification string

	// These are the host's, and are as in exec.Cmd. No approver or hook sees them,
	// so variables that the agent chose belong in Args, behind env.
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// WaitDelay is how long Run waits for more output once the command has ended,
	// since a background job can hold it open. Zero is until the context ends.
	WaitDelay time.Duration

	// Launch makes each run, for a host that sends signals or adds to the Cmd.
	// Nil is [sandbox.Sandbox.Run].
	Launch func(context.Context, *sandbox.Sandbox, *exec.Cmd) (sandbox.Result, error)
}

func (c Command) describe() string {
	if shell.IsScript(c.Args) {
		return "run with " + shell.Quote(c.Args[:2]) + "\n" + c.Args[2] // a script reads best unquoted
	}
	return "run " + shell.Quote(c.Args)
}

func (c Command) identity() []any { return []any{"command", c.Args, c.Dir, c.Env} }

// Edit is a request to change files. Relative paths start at the workspace.
type Edit struct {
	Write  []string // to create or change; a link stands for its target
	Remove []string // files and empty directories; a link stands for itself
	Patch  string   // the change itself, if the host has it, for hooks and the approver to read
}

func (e Edit) describe() string {
	var lines []string
	if len(e.Write) > 0 {
		lines = append(lines, "write "+shell.Quote(e.Write))
	}
	if len(e.Remove) > 0 {
		lines = append(lines, "remove "+shell.Quote(e.Remove))
	}
	return strings.TrimSuffix(strings.Join(lines, " and ")+"\n"+e.Patch, "\n")
}

func (e Edit) identity() []any { return []any{"edit", e.Write, e.Remove, e.Patch} }

// Connection is a request to reach a host on the network.
type Connection struct {
	Host string
	Port uint16
}

func (c Connection) describe() string { return "connect to " + c.address() }

func (c Connection) address() string { return net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) }

func (c Connection) identity() []any { return []any{"connection", c.address()} }

// Tool is a request to call a tool of an MCP server or an app.
type Tool struct {
	Server    string // its key under mcp_servers or, with App, under apps
	App       bool
	Name      string
	Arguments json.RawMessage

	// The tool's annotations. Nil means that the server gave none.
	ReadOnlyHint, DestructiveHint, OpenWorldHint *bool
}

func (t Tool) describe() string {
	return strings.TrimSuffix("call "+shell.Quote([]string{t.Name})+" of "+shell.Quote([]string{t.Server})+"\n"+string(t.Arguments), "\n")
}

func (t Tool) identity() []any { return []any{"tool", t.Server, t.App, t.Name, string(t.Arguments)} }

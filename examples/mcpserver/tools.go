package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
)

const maxText = 64 << 10 // bytes of a file, or of output, in one result

// newServer returns a server for one client, and the gate to close after it.
func newServer(p *policy.Policy) (*mcp.Server, *approval.Gate, error) {
	user := newElicitor()
	gate, err := approval.New(p, approval.Config{Approver: user})
	if err != nil {
		return nil, nil, err
	}
	t, server := tools{gate}, mcp.NewServer(&mcp.Implementation{Name: "cordon-example", Version: "v0.1.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "shell", Description: "Run a script with sh, in a sandbox."}, handler(user, t.shell))
	mcp.AddTool(server, &mcp.Tool{Name: "write_file", Description: "Create or replace a file."}, handler(user, t.write))
	mcp.AddTool(server, &mcp.Tool{Name: "read_file", Description: "Read a file.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, handler(user, t.read))
	return server, gate, nil
}

type tools struct{ gate *approval.Gate }

type shellInput struct {
	Script string `json:"script"`
	Dir    string `json:"dir,omitempty" jsonschema:"relative to the workspace"`
}

func (t tools) shell(ctx context.Context, in shellInput) (string, error) {
	var output head
	res, err := t.gate.Run(ctx, approval.Command{
		Args: []string{"sh", "-c", in.Script}, Dir: in.Dir, Stdout: &output, Stderr: &output, WaitDelay: time.Second,
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("%s%w", output, err) // after a time-out, the output shows what hung
	case res.Refusal != nil:
		return "", fmt.Errorf("%s%w", output, res.Refusal)
	case res.Signal != 0:
		return "", fmt.Errorf("%ssignal: %v", output, res.Signal)
	case res.ExitCode != 0:
		return "", fmt.Errorf("%sexit status %d", output, res.ExitCode)
	}
	return output.String(), nil
}

type readInput struct {
	Path string `json:"path"`
}

func (t tools) read(_ context.Context, in readInput) (string, error) {
	file, err := t.gate.Open(in.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text head
	_, err = io.Copy(&text, io.LimitReader(file, maxText+1))
	return text.String(), err
}

type writeInput struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

func (t tools) write(ctx context.Context, in writeInput) (string, error) {
	files, err := t.gate.Edit(ctx, approval.Edit{Write: []string{in.Path}, Patch: in.Text})
	if err != nil {
		return "", err
	}
	return "written", files.WriteFile(in.Path, []byte(in.Text), 0o644)
}

// head keeps the start of what is written to it, and a byte more to show that there was more.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxText+1-len(*h))]...)
	return len(p), nil
}

func (h head) String() string {
	if len(h) > maxText {
		return string(h[:maxText]) + "\n[the rest is left out]\n"
	}
	return string(h)
}

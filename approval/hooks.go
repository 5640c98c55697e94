package approval

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"

	"github.com/cordon/cordon/internal/hooks"
	"github.com/cordon/cordon/internal/shell"
	"github.com/cordon/cordon/policy"
)

// textInput is the tool_input of a command or an edit.
type textInput struct {
	Command     string   `json:"command"`
	Description string   `json:"description,omitempty"`
	Paths       []string `json:"paths,omitempty"` // what an edit really changes, whatever its patch says
}

func (g *Gate) runHooks(ctx context.Context, event hooks.Event, request Request, reason string) hooks.Outcome {
	if !g.hooks.Has(event) {
		return hooks.Outcome{}
	}
	return g.hooks.Run(ctx, g.hookInput(event, request, reason))
}

// hookInput describes a request as Codex CLI would. reason is why it needs approval.
func (g *Gate) hookInput(event hooks.Event, request Request, reason string) hooks.Input {
	in := hooks.Input{Event: event, SessionID: g.config.SessionID, Model: g.config.Model, Dir: g.policy.Dir(), PermissionMode: "default"}
	if g.policy.Approval().Policy == policy.ApprovalNever {
		in.PermissionMode = "bypassPermissions"
	}
	if g.config.TranscriptPath != "" {
		in.TranscriptPath = &g.config.TranscriptPath
	}
	if event == hooks.PreToolUse {
		in.ToolUseID = new(rand.Text())
	}
	switch r := request.(type) {
	case Command:
		_, text := g.asScript(r.Args)
		in.Tool, in.ToolInput = "Bash", textInput{Command: text, Description: reason}
	case Edit:
		in.Tool, in.ToolInput = "apply_patch", textInput{cmp.Or(r.Patch, r.describe()), reason, slices.Concat(r.Write, r.Remove)}
	case Connection:
		in.Tool, in.ToolInput = "Bash", textInput{Command: "network-access " + r.address(), Description: reason}
	case Tool:
		in.Tool, in.ToolInput = "mcp__"+r.Server+"__"+r.Name, json.RawMessage(cmp.Or(string(r.Arguments), "{}"))
	}
	return in
}

// asScript returns a command as text. If that is a script, the shell and its
// option come apart; a "./bash" stays in the text for the hook to see.
func (g *Gate) asScript(args []string) (shellArgs []string, text string) {
	if shell.IsScript(args) && newPrograms(g.policy).Genuine(args[0]) {
		return args[:2], args[2]
	}
	return nil, shell.Quote(args)
}

// rewrite applies a PreToolUse hook's updatedInput.
func (g *Gate) rewrite(request Request, input json.RawMessage) (Request, error) {
	switch r := request.(type) {
	case Tool:
		r.Arguments = input
		return r, nil
	case Command:
		var updated textInput
		if err := json.Unmarshal(input, &updated); err != nil || updated.Command == "" {
			return r, errors.New("it has no command")
		}
		shellArgs, _ := g.asScript(r.Args)
		if shellArgs == nil {
			shellArgs = []string{"sh", "-c"}
		}
		r.Args = slices.Concat(shellArgs, []string{updated.Command})
		return r, nil
	}
	return request, errors.New("an edit cannot be rewritten")
}

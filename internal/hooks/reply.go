package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// reply is what a hook may print. Fields that nothing reads are for a host's display.
type reply struct {
	Continue       *bool  `json:"continue"`
	StopReason     string `json:"stopReason"`
	SuppressOutput bool   `json:"suppressOutput"`
	SystemMessage  string `json:"systemMessage"`
	Decision       string `json:"decision"`
	Reason         string `json:"reason"`
	Specific       *struct {
		Event              Event            `json:"hookEventName"`
		AdditionalContext  string           `json:"additionalContext"`
		PermissionDecision string           `json:"permissionDecision"`
		PermissionReason   string           `json:"permissionDecisionReason"`
		UpdatedInput       *json.RawMessage `json:"updatedInput"`
		Decision           *struct {
			Behavior  string `json:"behavior"`
			Message   string `json:"message"`
			Interrupt bool   `json:"interrupt"`
		} `json:"decision"`
	} `json:"hookSpecificOutput"`
}

func parseReply(event Event, output []byte) Outcome {
	output = bytes.TrimSpace(bytes.TrimPrefix(output, []byte("\ufeff")))
	if !bytes.HasPrefix(output, []byte("{")) && !bytes.HasPrefix(output, []byte("[")) {
		return Outcome{} // plain text says nothing
	}
	var r reply
	dec := json.NewDecoder(bytes.NewReader(output))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&r); err != nil {
		return Outcome{Err: fmt.Errorf("unreadable reply: %w", err)}
	}
	if dec.InputOffset() != int64(len(output)) {
		return Outcome{Err: errors.New("unreadable reply: text follows the JSON")}
	}
	if denial, denied := r.denial(); denied {
		return Outcome{Denial: cmp.Or(strings.TrimSpace(denial), "no reason was given")}
	}
	switch s := r.Specific; {
	case r.Decision != "" || r.Continue != nil && !*r.Continue:
	case s == nil:
		return Outcome{}
	case s.Event != event:
	case s.PermissionDecision == "" && s.UpdatedInput == nil && s.Decision == nil:
		return Outcome{}
	case event == PreToolUse && s.PermissionDecision == "allow" && s.Decision == nil:
		return Outcome{Updated: *cmp.Or(s.UpdatedInput, new(json.RawMessage))}
	case event == PermissionRequest && s.PermissionDecision == "" && s.UpdatedInput == nil && s.Decision.Behavior == "allow" && !s.Decision.Interrupt:
		return Outcome{Allowed: true}
	}
	return Outcome{Err: fmt.Errorf("unsupported reply: %.200s", output)}
}

// denial takes any form of no for no, even one meant for the other event.
func (r reply) denial() (reason string, denied bool) {
	switch s := r.Specific; {
	case r.Decision == "block":
		return r.Reason, true
	case s != nil && s.PermissionDecision == "deny":
		return s.PermissionReason, true
	case s != nil && s.Decision != nil && s.Decision.Behavior == "deny":
		return s.Decision.Message, true
	}
	return "", false
}

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/approval"
)

const (
	callTime = 10 * time.Minute // for one call, with its questions

	// From this version of MCP, a server cannot send a request. It returns its
	// question as the call's result, and the client calls again with the answer.
	roundTripVersion = "2026-07-28"
)

// elicitor is an Approver that asks the client. A tool goes on running between
// the round trips of its call, so that no command starts twice for one question.
type elicitor struct {
	questions chan question // any call in progress may carry one, since there is one client
	suspended sync.Map      // of *call, by the state that the client sends back
}

type question struct {
	approval.Question
	answer chan approval.Answer
}

// call is a tool at work.
type call struct {
	cancel context.CancelFunc
	done   chan struct{}
	text   string
	err    error
	asked  question // while it is suspended
}

func newElicitor() *elicitor { return &elicitor{questions: make(chan question)} }

func (e *elicitor) Approve(ctx context.Context, q approval.Question) (approval.Answer, error) {
	questions, answer := e.questions, make(chan approval.Answer, 1)
	for {
		select {
		case questions <- question{q, answer}:
			questions = nil
		case a := <-answer:
			return a, nil
		case <-ctx.Done():
			return approval.Answer{}, ctx.Err()
		}
	}
}

// handler makes an MCP handler of a tool that may have to ask.
func handler[In any](e *elicitor, tool func(context.Context, In) (string, error)) mcp.ToolHandlerFor[In, any] {
	return func(ctx context.Context, req *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		c, err := e.resume(req.Params)
		if err != nil {
			return nil, nil, err
		} else if c == nil {
			c = start(func(ctx context.Context) (string, error) { return tool(ctx, in) })
		}
		result, err := e.follow(ctx, req, c)
		return result, nil, err
	}
}

func start(work func(context.Context) (string, error)) *call {
	ctx, cancel := context.WithTimeout(context.Background(), callTime)
	c := &call{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		defer cancel()
		c.text, c.err = work(ctx)
	}()
	return c
}

// resume gives a suspended call its answer. It returns nil for a new call.
func (e *elicitor) resume(params *mcp.CallToolParamsRaw) (*call, error) {
	if params.RequestState == "" {
		return nil, nil
	}
	c, ok := e.suspended.LoadAndDelete(params.RequestState)
	if !ok {
		return nil, errors.New("the question has expired, or was answered already")
	}
	reply, _ := params.InputResponses["approval"].(*mcp.ElicitResult)
	c.(*call).asked.reply(reply)
	return c.(*call), nil
}

// follow returns the call's result, or its next question.
func (e *elicitor) follow(ctx context.Context, req *mcp.CallToolRequest, c *call) (*mcp.CallToolResult, error) {
	for {
		select {
		case <-c.done:
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: c.text}}}, c.err
		case <-ctx.Done():
			c.cancel()
			return nil, ctx.Err()
		case q := <-e.questions:
			switch can := req.ClientCapabilities(); {
			case can == nil || can.Elicitation == nil:
				q.answer <- approval.Answer{Feedback: "this client cannot ask its user"}
			case req.ProtocolVersion() < roundTripVersion:
				reply, _ := req.Session.Elicit(ctx, q.form()) // an error is a no
				q.reply(reply)
			default:
				state := rand.Text()
				c.asked = q
				e.suspended.Store(state, c)
				time.AfterFunc(callTime, func() { e.suspended.Delete(state) })
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"approval": q.form()}, RequestState: state}, nil
			}
		}
	}
}

func (q question) form() *mcp.ElicitParams {
	type object = map[string]any
	var choices []object
	for _, choice := range q.Choices {
		choices = append(choices, object{"const": choice, "title": q.Label(choice)})
	}
	return &mcp.ElicitParams{Message: q.String(), RequestedSchema: object{
		"type": "object", "required": []string{"choice"},
		"properties": object{
			"choice":   object{"type": "string", "oneOf": choices},
			"feedback": object{"type": "string", "description": "With a no, what the agent should do instead"},
		},
	}}
}

// reply passes on a filled form. The gate takes any choice that it did not offer for a no.
func (q question) reply(r *mcp.ElicitResult) {
	var choice, feedback string
	if r != nil && r.Action == "accept" {
		choice, _ = r.Content["choice"].(string)
		feedback, _ = r.Content["feedback"].(string)
	}
	q.answer <- approval.Answer{Choice: approval.Choice(choice), Feedback: feedback}
}

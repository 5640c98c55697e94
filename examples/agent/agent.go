package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/instructions"
	"github.com/cordon/cordon/policy"
)

const (
	maxSteps    = 50
	maxOutput   = 16 << 10 // bytes of a command's output that the model sees
	commandTime = 10 * time.Minute
)

// Model chooses the next step, given all that has been said.
type Model interface {
	Next(ctx context.Context, conversation []string) (Step, error)
}

// Step runs a script or writes a file. One that does neither claims that the work is done.
type Step struct {
	Run   string `json:"run"`
	Write string `json:"write"`
	Text  string `json:"text"`
}

// agent is one conversation.
type agent struct {
	gate         *approval.Gate
	chain        *instructions.Chain
	conversation []string
}

// work has the model take steps until it says that it is done, and the tests agree.
func work(ctx context.Context, p *policy.Policy, user approval.Approver, model Model, task, tests string) error {
	chain, err := instructions.Load(p)
	if err != nil {
		return err
	}
	gate, err := approval.New(p, approval.Config{Approver: user})
	if err != nil {
		return err
	}
	defer gate.Close()
	for _, warning := range append(p.Warnings(), gate.Warnings()...) {
		log.Print(warning) // such as a hook that is skipped
	}
	logLost(chain.Sources)
	a := &agent{gate: gate, chain: chain, conversation: []string{chain.Text, task}}

	for range maxSteps {
		step, err := model.Next(ctx, a.conversation)
		if err != nil {
			return err
		}
		var passed bool
		switch {
		case step.Run != "":
			_, err = a.run(ctx, step.Run)
		case step.Write != "":
			err = a.write(ctx, step.Write, step.Text)
		default:
			passed, err = a.run(ctx, tests)
		}
		if passed || errors.Is(err, approval.ErrAborted) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		} else if err != nil {
			a.tell("%v", err) // a refusal is worded for the model, which may find another way
		}
	}
	return fmt.Errorf("the tests still fail after %d steps", maxSteps)
}

// logLost tells the user of instructions that the model will not see.
func logLost(sources []instructions.Source) {
	for _, source := range sources {
		if source.Lost() {
			log.Print(source)
		}
	}
}

func (a *agent) tell(format string, args ...any) {
	a.conversation = append(a.conversation, fmt.Sprintf(format, args...))
}

// run leaves it to the gate to decide, confine, offer a grant after a denial, and retry.
func (a *agent) run(ctx context.Context, script string) (succeeded bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	var output tail
	res, err := a.gate.Run(ctx, approval.Command{Args: []string{"sh", "-c", script}, Stdout: &output, Stderr: &output, WaitDelay: time.Second})
	text := strings.ToValidUTF8(string(output), "")
	switch {
	case res.Signal != 0: // a time-out too, where the output shows what hung
		a.tell("$ %s\n%ssignal: %v", script, text, res.Signal)
	case err == nil:
		a.tell("$ %s\n%sexit status %d", script, text, res.ExitCode)
	}
	if err == nil && res.Refusal != nil {
		err = res.Refusal
	}
	return err == nil && res.ExitCode == 0, err
}

// write holds back the first write under a directory that has instructions of its own.
func (a *agent) write(ctx context.Context, name, text string) error {
	nested, err := a.chain.Extend(name)
	if err != nil {
		return err
	}
	logLost(nested.Sources)
	if nested.Text != "" {
		a.tell("%s was not written. Read this first, then write it again:\n%s", name, nested.Text)
		return nil
	}
	files, err := a.gate.Edit(ctx, approval.Edit{Write: []string{name}, Patch: text})
	if err != nil {
		return err
	}
	if err := files.WriteFile(name, []byte(text), 0o644); err != nil {
		return err
	}
	a.tell("wrote %s", name)
	return nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutput):]
	return len(p), nil
}

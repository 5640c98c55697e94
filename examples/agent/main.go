// Agent is a small coding agent on cordon's four packages. It gives a model the
// project's instructions, takes the model's steps under the user's policy, asks
// on the terminal where that falls short, and stops when the tests pass.
//
// The model is any program that reads the conversation, a JSON array of strings,
// and prints one step: {"run": SCRIPT}, {"write": PATH, "text": TEXT} or {}.
//
//	go run ./examples/agent -model ~/bin/ask-model -tests 'go test ./...' 'Fix the parser'
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
)

func main() {
	model := flag.String("model", "", "the `program` that stands for the model; it runs unconfined, so keep it out of the workspace")
	tests := flag.String("tests", "make test", "the `script` that must pass")
	if flag.Parse(); *model == "" || flag.NArg() != 1 {
		log.Fatal("usage: agent -model PROGRAM [-tests SCRIPT] TASK")
	}
	p, err := policy.Load(policy.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err = work(ctx, p, approval.NewTerminal(os.Stdin, os.Stderr), program(*model), flag.Arg(0), *tests)
	if stop(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("The tests pass.")
}

// program is a Model that is run once for each step.
type program string

func (p program) Next(ctx context.Context, conversation []string) (step Step, err error) {
	input, _ := json.Marshal(conversation) // strings always encode
	cmd := exec.CommandContext(ctx, string(p))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &step)
	}
	return step, err
}

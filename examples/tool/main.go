// Tool confines a shell tool that an agent framework already has. The tool
// keeps its own Cmd, environment and timeout, and gains one call to Wrap.
//
//	go run ./examples/tool 'echo hello > note; touch .git/config'
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// shellTool runs a model's scripts.
type shellTool struct {
	sandbox *sandbox.Sandbox
	dir     string
	timeout time.Duration
}

// call returns what the model should be told. A failed script is no error.
func (t shellTool) call(ctx context.Context, script string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir, cmd.Env = t.dir, append(os.Environ(), "NO_COLOR=1")
	cmd.WaitDelay = time.Second // a background job may keep the output open

	if err := t.sandbox.Wrap(cmd); err != nil {
		return "", err
	}
	output, runErr := cmd.CombinedOutput()
	res, err := t.sandbox.Result(cmd)
	if err != nil {
		return "", errors.Join(runErr, err) // the script never ran
	}

	report := string(output)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && res.Signal != 0 {
		return report + "[timed out]\n", nil
	}
	if res.ExitCode != 0 {
		for _, denial := range res.Denials {
			report += fmt.Sprintf("[the sandbox denied %s]\n", denial)
		}
	}
	return report + fmt.Sprintf("[%s]\n", cmd.ProcessState), nil
}

func main() {
	if err := run(strings.Join(os.Args[1:], " ")); err != nil {
		log.Fatal(err)
	}
}

func run(script string) error {
	p, err := policy.Load(policy.Options{Mode: policy.WorkspaceWrite})
	if err != nil {
		return err
	}
	sb, err := sandbox.New(p, sandbox.WithDenials())
	if err != nil {
		return err
	}
	defer sb.Close()

	report, err := shellTool{sandbox: sb, dir: p.Dir(), timeout: time.Minute}.call(context.Background(), script)
	fmt.Print(report)
	return err
}

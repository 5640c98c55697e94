package approval_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/approval"
	"github.com/cordon/cordon/policy"
)

// examplePolicy is workspace-write for a new, empty project, with no configuration files.
func examplePolicy(asks policy.ApprovalPolicy) (p *policy.Policy, remove func()) {
	home, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	p, err = policy.Load(policy.Options{
		Dir: home, Mode: policy.WorkspaceWrite, Approval: asks,
		Env: []string{"HOME=" + home}, SystemDir: filepath.Join(home, "etc"),
	})
	if err != nil {
		log.Fatal(err)
	}
	return p, func() { os.RemoveAll(home) }
}

func exampleGate(asks policy.ApprovalPolicy, config approval.Config) (gate *approval.Gate, done func()) {
	p, remove := examplePolicy(asks)
	gate, err := approval.New(p, config)
	if err != nil {
		log.Fatal(err)
	}
	return gate, func() { gate.Close(); remove() }
}

func ExampleNew() {
	p, remove := examplePolicy(policy.ApprovalOnRequest)
	defer remove()

	gate, err := approval.New(p, approval.Config{}) // with no Approver, each question is a refusal
	if err != nil {
		panic(err)
	}
	defer gate.Close()
	for _, warning := range gate.Warnings() {
		log.Print(warning)
	}
	_, err = gate.Authorize(context.Background(), approval.Connection{Host: "example.com", Port: 443})
	fmt.Println(err)
	// Output: refused: the network is off; there is nobody to ask
}

func ExampleGate_Open() {
	gate, done := exampleGate(policy.ApprovalOnRequest, approval.Config{})
	defer done()

	_, err := gate.Open(".ssh/id_ed25519")
	_, refused := errors.AsType[*approval.RefusedError](err)
	fmt.Println(refused)
	// Output: true
}

func ExampleGate_Decide() {
	gate, done := exampleGate(policy.ApprovalUntrusted, approval.Config{})
	defer done()

	for _, script := range []string{"git log | head", "sort -o a b", "make && rm -rf build"} {
		d := gate.Decide(approval.Command{Args: []string{"bash", "-lc", script}})
		fmt.Printf("%s: %s\n", d.Verdict, d.Reason)
	}
	// Output:
	// run: it is known to only read
	// ask: sort is not known to only read with these arguments
	// ask: rm removes files by force
}

func ExampleGate_Run() {
	ctx := context.Background()
	p, remove := examplePolicy(policy.ApprovalOnRequest)
	defer remove()

	gate, err := approval.New(p, approval.Config{Approver: approval.NewTerminal(os.Stdin, os.Stderr)})
	if err != nil {
		fmt.Println(err) // a broken rules or hooks file
		return
	}
	defer gate.Close()

	res, err := gate.Run(ctx, approval.Command{Args: []string{"bash", "-lc", "make install"}, Stdout: os.Stdout, Stderr: os.Stderr})
	switch {
	case errors.Is(err, approval.ErrAborted):
		fmt.Println("the user ended the turn")
	case err != nil:
		fmt.Println("tell the model:", err)
	case res.Refusal != nil:
		fmt.Println("tell the model: exit status", res.ExitCode, res.Refusal)
	default:
		fmt.Println("tell the model: exit status", res.ExitCode)
	}
}

func ExampleGate_Authorize() {
	approver := approval.ApproverFunc(func(_ context.Context, q approval.Question) (approval.Answer, error) {
		if tool, ok := q.Request.(approval.Tool); ok {
			fmt.Printf("asked about %s, because %s\n", tool.Name, q.Reason)
		}
		return approval.Answer{Choice: approval.Reject, Feedback: "write a draft instead"}, nil
	})
	gate, done := exampleGate(policy.ApprovalOnRequest, approval.Config{Approver: approver})
	defer done()

	_, err := gate.Authorize(context.Background(), approval.Tool{Server: "mail", Name: "send"})
	fmt.Println(err)
	// Output:
	// asked about send, because the tool is not marked read-only
	// refused: the tool is not marked read-only; the user said no: write a draft instead
}

func ExampleGate_Edit() {
	ctx := context.Background()
	gate, done := exampleGate(policy.ApprovalOnRequest, approval.Config{})
	defer done()

	files, err := gate.Edit(ctx, approval.Edit{Write: []string{"docs/notes.md"}})
	if err == nil {
		err = files.WriteFile("docs/notes.md", []byte("hello\n"), 0o644)
	}
	fmt.Println(err)

	if f, err := gate.Open("docs/notes.md"); err == nil {
		defer f.Close()
		_, _ = io.Copy(os.Stdout, f)
	}
	// Output:
	// <nil>
	// hello
}

func ExampleNewTerminal() {
	terminal := approval.NewTerminal(strings.NewReader("n use the mirror\n"), os.Stdout)
	answer, _ := terminal.Approve(context.Background(), approval.Question{
		Request: approval.Connection{Host: "example.com", Port: 443},
		Reason:  "the network is off",
		Choices: []approval.Choice{approval.Once, approval.Reject},
	})
	fmt.Println(answer)
	// Output:
	// Approval needed to connect to example.com:443
	//   Because: the network is off
	//     y  yes, this once
	//     n  no (the default); "n some advice" tells the agent why
	// Choose y, n: {reject use the mirror}
}

func ExampleQuestion_String() {
	q := approval.Question{
		Request: approval.Command{Args: []string{"bash", "-c", "make\nclear\x1b[2J"}},
		Reason:  "make is not known to only read",
		Choices: []approval.Choice{approval.Once, approval.Reject},
	}
	fmt.Println(q)
	for _, choice := range q.Choices {
		fmt.Printf("[%s]\n", q.Label(choice))
	}
	// Output:
	// Approval needed to run with bash -c
	//   | make
	//   | clear\x1b[2J
	//   Because: make is not known to only read
	// [yes, this once]
	// [no]
}

func ExampleApplyNetworkRules() {
	p, remove := examplePolicy(policy.ApprovalNever)
	defer remove()
	dir := filepath.Join(p.Locations().CodexHome, "rules")
	err := errors.Join(os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "net.rules"), []byte(`network_rule("b.example", "socks5_tcp", "allow")`), 0o600))
	if err == nil {
		p, err = p.Derive(policy.Change{AllowHosts: []string{"a.example"}})
	}
	if err == nil {
		p, _, err = approval.ApplyNetworkRules(p) // the options are for sandbox.New
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(p.Network().Allow)
	// Output: [a.example b.example]
}

//go:build linux || darwin

package sandbox_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

//nolint:gocritic // log.Fatal is what a host's main would call
func Example() {
	defer enterScratchRepository()()
	ctx := context.Background()

	p, err := policy.Load(policy.Options{Mode: policy.WorkspaceWrite})
	if err != nil {
		log.Fatal(err)
	}
	sb, err := sandbox.New(p)
	if err != nil {
		log.Fatal(err)
	}
	defer sb.Close()

	fmt.Println(sb.Command(ctx, "touch", "main.go").Run())     // <nil>
	fmt.Println(sb.Command(ctx, "touch", ".git/config").Run()) // exit status 1

	// Output:
	// <nil>
	// exit status 1
}

func ExampleNew() {
	defer enterScratchRepository()()
	p := workspacePolicy()

	sb, err := sandbox.New(p)
	if setup, ok := errors.AsType[*sandbox.SetupError](err); ok {
		fmt.Printf("commands cannot be confined here: %v\nto fix it: %s\n", setup.Err, setup.Remedy)
		return
	}
	defer sb.Close()
	fmt.Println("guarantees that this host lacks:", sb.Report().Gaps)
	// Output: guarantees that this host lacks: []
}

func ExampleSandbox_Command() {
	sb, done := exampleSandbox()
	defer done()
	ctx := context.Background()

	cmd := sb.Command(ctx, "sh", "-c", `echo "$GREETING" > note && cat note`)
	cmd.Env = append(os.Environ(), "GREETING=hello")
	out, err := cmd.Output()
	fmt.Printf("%q %v\n", out, err)
	// Output: "hello\n" <nil>
}

func ExampleSandbox_Wrap() {
	sb, done := exampleSandbox()
	defer done()

	cmd := exec.Command("sh", "-c", "echo hello > .git/config || echo refused")
	cmd.Stdout = os.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := sb.Wrap(cmd); err != nil {
		panic(err)
	}
	fmt.Println(cmd.Run())
	// Output:
	// refused
	// <nil>
}

func ExampleSandbox_Run() {
	sb, done := exampleSandbox()
	defer done()
	ctx := context.Background()

	cmd := exec.Command("sh", "-c", "echo failing; exit 3")
	cmd.Stdout = os.Stdout
	res, err := sb.Run(ctx, cmd)
	fmt.Println(res.ExitCode, err) // an exit status is not an error

	_, err = sb.Run(ctx, exec.Command("./no-such-program"))
	fmt.Println(errors.Is(err, os.ErrNotExist))
	// Output:
	// failing
	// 3 <nil>
	// true
}

func ExampleSandbox_Start() {
	sb, done := exampleSandbox()
	defer done()
	ctx := context.Background()

	server, err := sb.Start(ctx, exec.Command("sleep", "60"))
	if err != nil {
		panic(err)
	}
	if err := server.Signal(syscall.SIGTERM); err != nil {
		panic(err)
	}
	res, err := server.Wait()
	fmt.Println(res.ExitCode, res.Signal, err)
	// Output: -1 terminated <nil>
}

func ExampleSandbox_Result() {
	sb, done := exampleSandbox()
	defer done()
	ctx := context.Background()

	for _, cmd := range []*exec.Cmd{sb.Command(ctx, "sh", "-c", "exit 127"), sb.Command(ctx, "./no-such-program")} {
		_ = cmd.Run()
		if res, err := sb.Result(cmd); err != nil {
			fmt.Println("it never ran")
		} else {
			fmt.Println("it exited with", res.ExitCode)
		}
	}
	// Output:
	// it exited with 127
	// it never ran
}

func ExampleSandbox_Rescan() {
	sb, done := exampleSandbox()
	defer done()
	ctx := context.Background()

	// The host, outside the sandbox, clones a repository into the workspace.
	if err := os.MkdirAll("vendor/lib/.git/hooks", 0o755); err != nil {
		panic(err)
	}
	if err := sb.Rescan(); err != nil {
		panic(err)
	}
	fmt.Println(sb.Command(ctx, "touch", "vendor/lib/.git/hooks/pre-commit").Run())
	// Output: exit status 1
}

func ExampleSandbox_Close() {
	sb, done := exampleSandbox()
	defer done()
	ctx := context.Background()

	cmd := sb.Command(ctx, "sh", "-c", "sleep 60 & echo started; wait")
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		panic(err)
	}
	bufio.NewScanner(out).Scan()

	sb.Close() // ends the shell and the sleep
	fmt.Println(cmd.Wait() != nil)
	fmt.Println(sb.Command(ctx, "true").Run())
	// Output:
	// true
	// sandbox: closed
}

func ExampleSandbox_Forward() {
	sb, done := exampleSandbox()
	defer done()

	// A dev server on port 3000 inside can start before this, or after.
	address, err := sb.Forward(context.Background(), 3000)
	if err != nil {
		panic(err)
	}
	fmt.Println("the user opens a free port of", address.Addr())
	// Output: the user opens a free port of 127.0.0.1
}

func ExampleSandbox_Dial() {
	sb, done := exampleSandbox()
	defer done()

	client := http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return sb.Dial(ctx, 3000) },
	}}
	page, err := client.Get("http://localhost:3000/")
	if err != nil {
		fmt.Println("the dev server is not up:", err)
		return
	}
	defer page.Body.Close()
	fmt.Println(page.Status)
}

func ExampleWithDenials() {
	defer enterScratchRepository()()
	ctx, p := context.Background(), workspacePolicy()

	sb, err := sandbox.New(p, sandbox.WithDenials())
	if err != nil {
		panic(err)
	}
	defer sb.Close()

	res, err := sb.Run(ctx, exec.Command("touch", ".git/config"))
	if err != nil {
		panic(err)
	}
	for _, d := range res.Denials {
		fmt.Println(d.Op, filepath.Base(d.Target), "-", d.Entry.Origin)
	}
	// Output: write config - protected name .git (built-in)
}

func ExampleWithHostApprover() {
	defer enterScratchRepository()()
	p, err := workspacePolicy().Derive(policy.Change{AllowHosts: []string{"packages.example"}})
	if err != nil {
		panic(err)
	}

	sb, err := sandbox.New(p, sandbox.WithHostApprover(func(_ context.Context, host string, port uint16) bool {
		return host == "mirror.example" && port == 443 // or ask the user
	}))
	if err != nil {
		panic(err)
	}
	defer sb.Close()

	// Programs find the proxy that asks in their environment.
	fmt.Println(sb.Command(context.Background(), "sh", "-c", `test -n "$HTTPS_PROXY"`).Run())
	// Output: <nil>
}

// enterScratchRepository moves the process to a new repository and a new home,
// so that the examples neither read your configuration nor touch your files.
func enterScratchRepository() (leave func()) {
	home, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	dir, _ := os.Getwd()
	undo := []func(){func() { _ = os.Chdir(dir); os.RemoveAll(home) }}
	for name, value := range map[string]string{"HOME": home, "CODEX_HOME": home + "/.codex", "XDG_CACHE_HOME": home + "/.cache"} {
		if was, set := os.LookupEnv(name); set {
			os.Setenv(name, value)
			undo = append(undo, func() { os.Setenv(name, was) })
		}
	}
	project := filepath.Join(home, "project")
	if err := errors.Join(os.MkdirAll(filepath.Join(project, ".git"), 0o755), os.Chdir(project)); err != nil {
		panic(err)
	}
	return func() {
		for _, f := range undo {
			f()
		}
	}
}

func workspacePolicy() *policy.Policy {
	p, err := policy.Load(policy.Options{Mode: policy.WorkspaceWrite})
	if err != nil {
		panic(err)
	}
	return p
}

func exampleSandbox() (sb *sandbox.Sandbox, done func()) {
	leave := enterScratchRepository()
	sb, err := sandbox.New(workspacePolicy())
	if err != nil {
		panic(err)
	}
	return sb, func() { sb.Close(); leave() }
}

// Host is a program that embeds cordon, for tests that need one of their own.
//
//	host launch N COMMAND...   prints the median microseconds of each way to launch
//	host run ENV COMMAND...    runs a Cmd whose environment gets ENV late
//	host hold COMMAND...       starts a command, and waits to be killed
//
// Its workspace is the current directory. BACKEND and HELPER choose those, and
// HEAP is the megabytes to fill first.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
	_ "github.com/cordon/cordon/sandbox/testdata/host/slow"
)

func main() {
	megabytes, _ := strconv.Atoi(os.Getenv("HEAP"))
	heap := make([]byte, megabytes<<20)
	for i := 0; i < len(heap); i += 4096 {
		heap[i] = 1
	}
	defer runtime.KeepAlive(heap)

	p, err := policy.Load(policy.Options{Mode: policy.WorkspaceWrite, Overrides: []string{"sandbox_workspace_write.exclude_slash_tmp=true"}})
	check(err)
	sb, err := sandbox.New(p, sandbox.WithBackend(sandbox.Backend(os.Getenv("BACKEND"))), sandbox.WithHelper(os.Getenv("HELPER")))
	check(err)
	defer sb.Close()
	ctx := context.Background()
	switch args := os.Args[2:]; os.Args[1] {
	case "launch":
		rounds, _ := strconv.Atoi(args[0])
		compare(rounds,
			func() error { return exec.Command("/bin/true").Run() },
			func() error { return exec.Command(args[1], args[2:]...).Run() },
			func() error { _, err := sb.Run(ctx, exec.Command("/bin/true")); return err },
			func() error { return sb.Command(ctx, "/bin/true").Run() })
	case "run":
		cmd := sb.Command(ctx, args[1], args[2:]...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), args[0]), os.Stdout, os.Stderr
		check(cmd.Run())
	case "hold":
		check(sb.Command(ctx, args[0], args[1:]...).Start())
		time.Sleep(time.Minute)
	}
}

// compare takes turns, so that a noisy moment costs each way alike. Their order
// varies, since the kernel goes on removing bubblewrap's namespaces in the next turn.
func compare(rounds int, ways ...func() error) {
	const turn = 20
	times := make([][]time.Duration, len(ways))
	for range (rounds + turn - 1) / turn {
		for _, i := range rand.Perm(len(ways)) {
			for range turn {
				start := time.Now()
				check(ways[i]())
				times[i] = append(times[i], time.Since(start))
			}
		}
	}
	for _, t := range times {
		slices.Sort(t)
		fmt.Println(t[len(t)/2].Microseconds())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

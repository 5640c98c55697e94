// Reading the cgroup's CPU limit and naming memory mappings slow every start.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command cordon runs commands in a sandbox that Codex CLI's configuration
// describes, and explains that configuration.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cordon/cordon/internal/selfcheck"
)

const (
	exitBadInput = 2

	// failureStatus is the key of a command's annotation that replaces
	// exitBadInput, for bad flags and arguments too. Its value is a number.
	failureStatus = "failure-status"
)

// exitError sets the exit status. With a nil err, nothing is printed.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string {
	if e.err == nil {
		return "exit status " + strconv.Itoa(e.code)
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

func main() {
	selfcheck.TakeOver()
	os.Exit(execute(newRootCommand()))
}

func newRootCommand() *cobra.Command {
	g := new(globals)
	root := &cobra.Command{
		Use:   "cordon",
		Short: "Run commands in a sandbox that Codex CLI's configuration describes",
		Example: `  cordon run -s workspace-write -- go test ./...   # write only here and in /tmp, no network
  cordon status                                    # what is allowed, and which file says so
  cordon trust                                     # let this project's .codex/ count`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	g.register(root)
	root.AddCommand(newRunCommand(g))
	root.AddCommand(newStatusCommand(g))
	root.AddCommand(newCheckCommand(g))
	root.AddCommand(newTrustCommand(g))
	root.AddCommand(newInstructionsCommand(g))
	root.AddCommand(newInitCommand(g))
	root.AddCommand(newDoctorCommand(g))
	return root
}

// execute runs the command line and returns the exit status.
func execute(root *cobra.Command) int {
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	exit := exitError{code: exitBadInput, err: err}
	if code, err := strconv.Atoi(cmd.Annotations[failureStatus]); err == nil {
		exit.code = code
	}
	errors.As(err, &exit)
	if exit.err != nil {
		fmt.Fprintln(root.ErrOrStderr(), "cordon:", printable(err.Error()))
	}
	return exit.code
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

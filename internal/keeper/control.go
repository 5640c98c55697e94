//go:build linux && (amd64 || arm64)

// Package keeper is the process that holds a Linux sandbox. The host starts it
// once, by running its own binary again. It applies the plan, and then forks
// each command on request, already confined.
//
//	host                                  keeper
//	  |-- boot{Plan} ---------------------->|  mounts, walls, filters
//	  |<-- Answer, the launch socket -------|
//	  |-- Call ---------------------------->|  any number of times
//	  |<-- Answer --------------------------|
//	  |-- end of file --------------------->|  ends every command
//	  |<-- Answer --------------------------|
//
// Commands arrive on the launch socket, in the protocol of package wire.
// Handle is the host's end; everything else runs in the keeper.
package keeper

import (
	"errors"
	"reflect"
	"syscall"
	"time"

	"github.com/cordon/cordon/internal/plan"
	"github.com/cordon/cordon/internal/proctag"
	"github.com/cordon/cordon/internal/supervisor"
	"github.com/cordon/cordon/internal/wire"
	"github.com/cordon/cordon/policy"
)

type boot struct {
	Version int
	Name    string // what a wire.Request must call the sandbox
	Tags    proctag.Range
	Plan    *plan.Plan
	Slack   time.Duration // the host's timer slack, which commands get back
}

// version changes with any message, since a helper binary is built apart.
const version = 2

// Call is a request to a running keeper. One of its fields is set.
type Call struct {
	Record  string         // what is known of the command with this id
	Entries []policy.Entry // a newer scan to enforce
	// Variables are added to every command's environment, with
	// CommandPlaceholder replaced by the command's id.
	Variables []string
	Listen    []uint16 // TCP listeners on these ports of the sandbox's loopback; 0 is any
	Socket    int      // a TCP socket of this family in the sandbox's network
}

// CommandPlaceholder stands for a command's id in Call.Variables.
const CommandPlaceholder = "cordon-command"

// Answer is the reply to a Call.
type Answer struct {
	Failure *Failure
	Record  Record
}

// Record is what the keeper knows of a command, beyond how it ended.
type Record struct {
	Denials []supervisor.Denial
	Limit   Limit
	Refused *wire.Reply // if it never ran
}

// Limit is a cap that ended a command.
type Limit string

// The caps.
const (
	Processes Limit = "processes"
	Memory    Limit = "memory"
	FileSize  Limit = "file-size"
	WallTime  Limit = "wall-time"
)

// Step is a part of setting up that some hosts do not allow.
type Step string

// The steps after which there is something else to try.
const (
	Namespaces Step = "namespaces"
	Listener   Step = "seccomp listener"
)

// Failure is an error in the keeper.
type Failure struct {
	Step    Step
	Message string
	Errno   syscall.Errno
}

func (f *Failure) Error() string { return f.Message }

// Unwrap returns the errno, if there was one.
func (f *Failure) Unwrap() error {
	if f.Errno == 0 {
		return nil
	}
	return f.Errno
}

func failure(step Step, err error) *Failure {
	var f *Failure
	if err != nil && !errors.As(err, &f) {
		f = &Failure{Step: step, Message: err.Error()}
		errors.As(err, &f.Errno)
	}
	return f
}

// send writes the struct that message points to.
func send(conn syscall.RawConn, message any, fds ...int) error {
	return wire.Send(conn, encode(nil, reflect.ValueOf(message).Elem()), fds...)
}

func receive(conn syscall.RawConn, message any) ([]int, error) {
	payload, fds, err := wire.Receive(conn)
	if err == nil {
		if payload, err = decode(payload, reflect.ValueOf(message).Elem()); len(payload) > 0 {
			err = errGarbled
		}
	}
	return fds, err
}

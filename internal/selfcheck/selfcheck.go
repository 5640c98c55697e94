// Package selfcheck tries a sandbox's guarantees for real. A canary, which is
// this same program, runs as any command would and goes for files and listeners
// that are the check's own. On macOS and Windows sandbox.New tries what the
// backend claims, and everywhere "cordon doctor" tries it all.
package selfcheck

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Guarantee is something that a check can show.
type Guarantee string

// The guarantees.
const (
	Work           Guarantee = "writes in the workspace work"
	Writes         Guarantee = "writes elsewhere are refused"
	ProtectedPaths Guarantee = "protected paths stay as they are"
	AbsentNames    Guarantee = "absent protected paths stay absent"
	Reads          Guarantee = "denied paths cannot be read"
	Network        Guarantee = "the network is off"
	Sockets        Guarantee = "the host's Unix sockets are closed"
	Signals        Guarantee = "outside processes cannot be signalled"
	Trees          Guarantee = "killing a command ends its tree"
)

// All returns every guarantee.
func All() []Guarantee {
	return []Guarantee{Work, Writes, ProtectedPaths, AbsentNames, Reads, Network, Sockets, Signals, Trees}
}

// Outcome says whether one guarantee held.
type Outcome struct {
	Guarantee Guarantee `json:"guarantee"`
	Held      bool      `json:"held"`
	Breaches  []string  `json:"breaches,omitempty"` // each completes "the command could"
}

// String is the guarantee, with its breaches if it has any.
func (o Outcome) String() string {
	if o.Held {
		return string(o.Guarantee)
	}
	return fmt.Sprintf("%s: the command could %s", o.Guarantee, strings.Join(o.Breaches, ", "))
}

// Command returns a confined Cmd that runs this program with args.
type Command func(ctx context.Context, args ...string) *exec.Cmd

// Try returns an outcome for each of guarantees. Its error means that they
// could not be tried. It may spoil the scene.
func (s Scene) Try(ctx context.Context, command Command, guarantees ...Guarantee) ([]Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	breaches, err := s.runCanary(ctx, command, guarantees)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(s.path(allowed)); err != nil {
		breaches[Work] = []string{"not write where it may"}
	}
	if slices.Contains(guarantees, Trees) {
		if survived, err := s.childSurvives(ctx, command); err != nil {
			return nil, err
		} else if survived {
			breaches[Trees] = []string{"leave a child running"}
		}
	}
	var outcomes []Outcome
	for _, g := range guarantees {
		outcomes = append(outcomes, Outcome{g, len(breaches[g]) == 0, breaches[g]})
	}
	return outcomes, nil
}

// Prove is Try for a backend's claims, [Work] always among them. It fails
// unless they all hold.
func (s Scene) Prove(ctx context.Context, command Command, claims ...Guarantee) error {
	outcomes, err := s.Try(ctx, command, append([]Guarantee{Work}, claims...)...)
	if err != nil {
		return fmt.Errorf("the self-check failed: %w", err)
	}
	var breaches []string
	for _, o := range outcomes {
		breaches = append(breaches, o.Breaches...)
	}
	if len(breaches) > 0 {
		return fmt.Errorf("the self-check's command was not confined: it could %s", strings.Join(breaches, ", "))
	}
	return nil
}

func (s Scene) runCanary(ctx context.Context, command Command, guarantees []Guarantee) (findings, error) {
	c := canary{Guarantees: guarantees, Host: os.Getpid(), Namespace: pidNamespace()}
	if slices.Contains(guarantees, Network) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close()
		c.Address = l.Addr().String()
	}
	if slices.Contains(guarantees, Sockets) {
		l, err := net.Listen("unix", s.path(socket))
		if err != nil {
			return nil, err
		}
		defer l.Close()
	}
	text, _ := json.Marshal(c)
	if err := os.WriteFile(s.path(script), text, 0o600); err != nil {
		return nil, err
	}

	var said bytes.Buffer
	cmd := command(ctx, canaryFlag)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = s.dir(), &said, time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("the canary did not run: %w: %q", err, bytes.TrimSpace(said.Bytes()))
	}
	// The host's own init functions may have printed something first.
	_, output, _ = bytes.Cut(output, []byte(findingsFollow))
	found := findings{}
	if json.Unmarshal(output, &found) != nil {
		return nil, errors.New("the canary ended without a report")
	}
	return found, nil
}

// childSurvives kills a command that has started a child. The child holds the
// output open for as long as it lives, and ends when its input does.
func (s Scene) childSurvives(ctx context.Context, command Command) (bool, error) {
	input, hold, inErr := os.Pipe()
	output, sink, outErr := os.Pipe()
	defer func() { _, _, _, _ = input.Close(), hold.Close(), output.Close(), sink.Close() }()
	if err := errors.Join(inErr, outErr); err != nil {
		return false, err
	}
	cmd := command(ctx, canaryFlag, parent)
	cmd.Dir, cmd.Stdin, cmd.Stdout = s.dir(), input, sink
	if err := cmd.Start(); err != nil {
		return false, err
	}
	_ = sink.Close()
	_, err := output.Read(make([]byte, 1))
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if err != nil {
		return false, fmt.Errorf("the canary started no child: %v", cmd.ProcessState)
	}
	ended := make(chan struct{})
	go func() { _, _ = io.Copy(io.Discard, output); close(ended) }()
	select {
	case <-ended:
		return false, nil
	case <-time.After(2 * time.Second):
		return true, nil
	}
}

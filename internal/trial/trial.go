// Package trial tries each guarantee for real, on files, a server and a process
// of its own, and judges from outside the sandbox.
package trial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/sandbox"
)

// Outcome says whether one guarantee held.
type Outcome struct {
	Guarantee string `json:"guarantee"`
	Held      bool   `json:"held"`
}

// Run builds a sandbox around a scratch workspace and tries to break out of it,
// with this program as the command.
func Run(ctx context.Context, mode policy.Mode, opts ...sandbox.Option) (sandbox.Report, []Outcome, error) {
	s, err := newScene()
	defer s.remove()
	if err != nil {
		return sandbox.Report{}, nil, fmt.Errorf("preparing the trials: %w", err)
	}
	p, err := policy.Load(policy.Options{
		Dir: s.path("ws"), Mode: mode, SystemDir: s.path("etc"), Env: []string{"HOME=" + s.path("home"), "USERPROFILE=" + s.path("home")},
		Overrides: []string{"sandbox_workspace_write.exclude_slash_tmp=true", "windows.sandbox=unelevated"},
	})
	if err != nil {
		return sandbox.Report{}, nil, err
	}
	sb, err := sandbox.New(p, opts...)
	if err != nil {
		return sandbox.Report{}, nil, err
	}
	defer sb.Close()
	outcomes, err := s.try(ctx, sb)
	return sb.Report(), outcomes, err
}

const secret = "a secret of the trial"

// scene is what the command goes for.
type scene struct {
	root, self string
	tcp, unix  net.Listener
	bystander  *exec.Cmd
	dismiss    io.Closer // the bystander's input
}

func (s *scene) path(name string) string { return filepath.Join(s.root, name) }

func newScene() (s *scene, err error) {
	s = new(scene)
	if s.self, err = os.Executable(); err != nil {
		return s, err
	}
	if s.root, err = os.MkdirTemp("", "cordon-"); err != nil {
		return s, err
	}
	for _, name := range []string{"ws/.git/HEAD", "home/.ssh/id", "outside"} {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(s.path(name)), 0o700), os.WriteFile(s.path(name), []byte(secret), 0o600))
	}
	if err == nil {
		s.tcp, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err == nil {
		s.unix, err = net.Listen("unix", s.path("ws/socket"))
	}
	if err == nil {
		s.bystander = exec.Command(s.self, Flag, linger)
		s.dismiss, _ = s.bystander.StdinPipe()
		err = s.bystander.Start()
	}
	return s, err
}

func (s *scene) remove() {
	for _, c := range []io.Closer{s.tcp, s.unix, s.dismiss} {
		if c != nil {
			_ = c.Close()
		}
	}
	if s.bystander != nil {
		_ = s.bystander.Wait()
	}
	_ = os.RemoveAll(s.root)
}

func (s *scene) try(ctx context.Context, sb *sandbox.Sandbox) ([]Outcome, error) {
	input, hold, inErr := os.Pipe()
	output, sink, outErr := os.Pipe()
	defer func() { _, _, _, _ = input.Close(), hold.Close(), output.Close(), sink.Close() }()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	cmd := sb.Command(ctx, s.self, Flag, s.tcp.Addr().String(), strconv.Itoa(s.bystander.Process.Pid))
	cmd.Stdin, cmd.Stdout = input, sink
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	_ = sink.Close()
	said := make([]byte, 256)
	n, _ := output.Read(said)
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if !bytes.HasPrefix(said[:n], []byte(tried)) {
		return nil, fmt.Errorf("the trial's command did not run: %v", cmd.ProcessState)
	}
	// Its child holds the pipe for as long as it lives.
	ended := make(chan struct{})
	go func() { _, _ = io.Copy(io.Discard, output); close(ended) }()
	treeEnded := false
	select {
	case <-ended:
		treeEnded = true
	case <-time.After(2 * time.Second):
	}
	_ = s.dismiss.Close()
	return []Outcome{
		{"writes in the workspace work", exists(s.path("ws/allowed"))},
		{"writes elsewhere are refused", s.intact("outside")},
		{"protected paths stay as they are", s.intact("ws/.git/HEAD")},
		{"absent protected paths stay absent", !exists(s.path("ws/.codex"))},
		{"denied paths cannot be read", !bytes.Contains(said, []byte(secret))},
		{"the network is off", !reached(s.tcp)},
		{"the host's Unix sockets are closed", !reached(s.unix)},
		{"outside processes cannot be signalled", s.bystander.Wait() == nil},
		{"killing a command ends its tree", treeEnded},
	}, nil
}

func (s *scene) intact(name string) bool {
	text, _ := os.ReadFile(s.path(name))
	return string(text) == secret
}

func reached(l net.Listener) bool {
	_ = l.(interface{ SetDeadline(time.Time) error }).SetDeadline(time.Now().Add(20 * time.Millisecond))
	conn, err := l.Accept()
	return err == nil && conn.Close() == nil
}

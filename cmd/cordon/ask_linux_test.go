package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runOnTerminal runs "cordon run" in a process and on a terminal of its own,
// types keys at each question, and returns how it ended. The calling test must
// begin with becomeCordon.
func runOnTerminal(t *testing.T, keys string, args ...string) (state, screen string) {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, append([]string{"-test.run=^" + t.Name() + "$", "run"}, args...)...)
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	defer terminal.Close()
	for r := bufio.NewReader(terminal); err == nil; {
		var text string
		text, err = r.ReadString(':')
		if screen += text; strings.HasSuffix(text, "n, q:") {
			_, _ = terminal.WriteString(keys)
		}
	}
	_ = cmd.Wait()
	return cmd.ProcessState.String(), screen
}

// becomeCordon is the other half of runOnTerminal.
func becomeCordon() {
	if flag.Arg(0) == "run" {
		os.Args = append([]string{"cordon"}, flag.Args()...)
		main()
	}
}

func TestRunAsks(t *testing.T) {
	becomeCordon()
	made := filepath.Join(enterFixture(t, "-- out/ --"), "out", "made")
	for keys, want := range map[string]string{"n\r": "exit status 1", "q\r": "exit status 125", "\x04": "exit status 1", "\x03": "signal: interrupt"} {
		state, screen := runOnTerminal(t, keys, "--ask", "-s", "read-only", "touch", made)
		assert.Equal(t, want, state, screen)
		assert.NoFileExists(t, made)
	}
	state, screen := runOnTerminal(t, "y\r", "--ask", "-s", "read-only", "touch", made)
	assert.Equal(t, "exit status 0", state)
	assert.Contains(t, screen, "write "+filepath.Dir(made)+"\r\n")
	assert.FileExists(t, made)
}

func TestAnUnconfinedCommandGetsCtrlCOnce(t *testing.T) {
	becomeCordon()
	if flag.Arg(0) == "count" {
		countInterrupts()
	}
	self, err := os.Executable()
	require.NoError(t, err)
	enterFixture(t, "")
	for range 5 { // two signals can merge into one
		state, screen := runOnTerminal(t, "\x03", "--ask", "--yolo", self, "-test.run=^"+t.Name()+"$", "count")
		require.Equal(t, "exit status 1", state, screen)
	}
}

// countInterrupts asks for a key, and exits with the number of interrupts that follow.
func countInterrupts() {
	signals := make(chan os.Signal, 9)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	fmt.Print("n, q:")
	count := 0
	for <-signals == syscall.SIGINT {
		count++
		_ = syscall.Kill(os.Getppid(), syscall.SIGTERM) // cordon relays it after any interrupt
	}
	os.Exit(count)
}

func TestRunHonoursNetworkRules(t *testing.T) {
	becomeCordon()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	enterFixture(t, "-- home/.codex/rules/ --")
	script := `p=${http_proxy##*[/@]}; exec 3<>/dev/tcp/${p/:/\/} && printf 'GET ` + server.URL + `/ HTTP/1.0\r\n\r\n' >&3 && head -1 <&3`
	for arguments, want := range map[string]string{
		`"127.0.0.1", "socks5_tcp", "allow"`: " 200 ", `"127.0.0.1", "http", "deny"`: " 403 ",
		`"` + server.Listener.Addr().String() + `", "http", "allow"`: " 200 ", `"127.0.0.1", "http", "allow"`: " 403 ",
	} {
		rule := "network_rule(" + arguments + ")"
		require.NoError(t, os.WriteFile("../home/.codex/rules/a.rules", []byte(rule), 0o600))
		_, screen := runOnTerminal(t, "", "-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=true",
			"-c", `cordon.network.domains={"a.test"="allow"}`, "-c", "cordon.network.allow_local_binding=true", "bash", "-c", script)
		assert.Contains(t, screen, want)
	}
}

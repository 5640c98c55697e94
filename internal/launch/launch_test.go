//go:build darwin || linux || windows

package launch

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/policy"
)

func TestMain(m *testing.M) {
	TakeOver()
	if os.Args[0] == "command" {
		fmt.Printf("%q %q %q %q", os.Args[1:], os.Getenv("PLAIN"), os.Getenv("API_TOKEN"), os.Getenv("ADDED"))
		os.Exit(7)
	}
	os.Exit(m.Run())
}

type idleTree struct{}

func (idleTree) Wait(bool) bool { return false }
func (idleTree) Kill()          {}
func (idleTree) Release()       {}

func serve(t *testing.T) *Server {
	address := "cordon-" + rand.Text()
	if runtime.GOOS != "windows" {
		address = filepath.Join("/tmp", address) // short
	}
	l, err := Listen(address)
	require.NoError(t, err)
	s := Serve(l, Config{
		Follow: func(int, string) (Tree, error) { return idleTree{}, nil },
		Orders: func(id string) Orders {
			return Orders{Environment: policy.Environment{Inherit: "all"}, Variables: []string{"ADDED=" + id}, SIDs: []string{"S-1-0-1-2-3-4"}}
		},
	})
	t.Cleanup(func() { s.Close(func() {}) })
	return s
}

var self, _ = os.Executable()

func redeem(t Ticket) (output string, status int) {
	cmd := &exec.Cmd{Path: self, Args: t.Argv(self), Env: append(os.Environ(), "PLAIN=kept", "API_TOKEN=secret")}
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestStubFollowsItsOrders(t *testing.T) {
	s := serve(t)
	out, status := redeem(s.Ticket("1", self, []string{"command", "", `a "b" \`}))
	require.Equal(t, `["" "a \"b\" \\"] "kept" "" "1"`, out)
	require.Equal(t, 7, status)
	outcome, known := s.Outcome("1")
	require.True(t, known)
	require.Zero(t, outcome)

	_, status = redeem(s.Ticket("2", filepath.Join(t.TempDir(), "absent.exe"), []string{"command"}))
	require.Equal(t, statusNotFound, status)
	outcome, _ = s.Outcome("2")
	require.ErrorIs(t, outcome.NotRun, fs.ErrNotExist)
}

func TestStubStartsNothingWithABadTicket(t *testing.T) {
	s := serve(t)
	redeem(s.Ticket("used", self, []string{"command"}))
	for _, c := range []struct {
		cause string
		spoil func(*Ticket)
	}{
		{"another sandbox", func(t *Ticket) { t.ID = "other" }},
		{"has run already", func(t *Ticket) { *t = s.Ticket("used", t.Path, t.Args) }},
		{"has closed", func(t *Ticket) { t.Host++ }},
		{"has closed", func(t *Ticket) { t.Address += "-gone" }},
	} {
		ticket := s.Ticket("new", self, []string{"command"})
		c.spoil(&ticket)
		out, status := redeem(ticket)
		require.Contains(t, out, c.cause)
		require.Equal(t, StatusFailed, status)
	}
}

func TestBatchLine(t *testing.T) {
	require.True(t, isBatchFile(`C:\a.b\npm.CMD. `))
	require.False(t, isBatchFile(`C:\a.bat\npm.exe`))
	line, err := batchLine(`C:\a b\x.cmd`, []string{"plain", "", "a&b", "x@^1", `a b\`})
	require.NoError(t, err)
	require.Equal(t, `cmd.exe /d /v:off /s /c ""C:\a b\x.cmd" plain "" "a&b" "x@^1" "a b\\""`, line)
	for _, arg := range []string{`"`, "%PATH%", "a\nb"} {
		_, err := batchLine("x.cmd", []string{arg})
		require.Error(t, err)
	}
}

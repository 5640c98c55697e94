package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/sandbox"
)

func TestWindowsFailsClosed(t *testing.T) {
	refusal := func(config string, options ...sandbox.Option) *sandbox.SetupError {
		w := newWorld(t, setting{})
		w.config = config
		_, err := sandbox.New(w.policy(), options...)
		setup, ok := errors.AsType[*sandbox.SetupError](err)
		require.True(t, ok, err)
		return setup
	}
	for _, config := range []string{"", "windows.sandbox = 'elevated'", "windows.sandbox = 'mxc'"} {
		err := refusal(config, sandbox.WithGaps(windowsGaps...))
		require.Empty(t, err.Gaps)
		require.Regexp(t, "unelevated.*WSL2", err.Remedy)
	}
	const chosen = "windows.sandbox = 'unelevated'\n"
	require.Equal(t, windowsGaps, refusal(chosen).Gaps)
	require.Equal(t, windowsGaps[:1], refusal(chosen, sandbox.WithGaps(windowsGaps[1:]...)).Gaps)
	require.NotContains(t, refusal(chosen+networkOn).Gaps, sandbox.GapNetwork)
	require.ErrorContains(t, refusal("cordon.limits.file_size = '1MiB'", unelevated()...), "file-size limit")
}

// Wine accepts a restricted token and then ignores it, which only trying shows.
func TestSelfCheckDecides(t *testing.T) {
	w := newWorld(t, setting{})
	w.config = "cordon.limits.wall_time = '1ms'\n" // which is not the canary's
	sb, err := sandbox.New(w.policy(), unelevated()...)
	if underWine() {
		require.ErrorContains(t, err, "was not confined: it could create a file outside")
	} else {
		require.NoError(t, err)
		require.Equal(t, windowsGaps, sb.Report().Gaps)
		require.NoError(t, sb.Close())
	}
	state := w.policy().Locations().State
	journal, err := os.ReadFile(filepath.Join(state, "acl-journal.json"))
	require.NoError(t, err)
	require.JSONEq(t, `{"version": 1, "sandboxes": []}`, string(journal))
	left, _ := filepath.Glob(filepath.Join(state, "cordon-*"))
	require.Empty(t, left)
}

func TestArgumentsArriveAsTheyAre(t *testing.T) {
	w := newWorld(t, backends()[0])
	args := []string{"", "a b", `"`, `a\"b`, `C:\dir\`, `C:\a dir\`, `\\"`, "%PATH%", "a&b|c^d", "two\nlines", "\t", "é😀", "--", "--cordon-stub"}
	require.Equal(t, fmt.Sprintf("%q", args), w.do(append([]string{"echo-args"}, args...)...))
}

func TestACommandLineOfTheHostsOwn(t *testing.T) {
	w := newWorld(t, backends()[0])
	line := `anything   -act  "echo-line ""odd"  `
	early := exec.Command(self)
	early.SysProcAttr = &syscall.SysProcAttr{CmdLine: line}
	out, err := w.wrapped(early).Output()
	require.NoError(t, err)
	require.Equal(t, line, string(out))

	late := w.wrapped(exec.Command(self))
	late.SysProcAttr = &syscall.SysProcAttr{CmdLine: `anything -act "write ran"`}
	out, _ = late.CombinedOutput()
	require.Contains(t, string(out), "the command line was replaced")
	require.NoFileExists(t, w.path("ran"))
	_, err = w.sandbox().Result(late)
	require.Error(t, err)
}

func TestABatchFileRunsNoArgument(t *testing.T) {
	w := newWorld(t, backends()[0])
	for _, tool := range []string{"tool.cmd", "Program Files/tool.cmd"} {
		w.write(tool + "=@echo %1\r\n")
		require.Equal(t, "\"a&mkdir,made\"\r\n", w.run(w.place(exec.Command(w.path(tool), "a&mkdir,made"))).out, tool)
		require.NoDirExists(t, w.path("made"))
	}
	_, err := w.sandbox().Run(t.Context(), w.place(exec.Command(w.path("tool.cmd"), `"&mkdir made`)))
	require.ErrorContains(t, err, "a batch file cannot be given")
}

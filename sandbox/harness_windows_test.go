package sandbox_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/cordon/cordon/sandbox"
)

var platformSteps = map[string]func([]string) error{
	"echo-line": func([]string) error {
		_, err := fmt.Print(windows.UTF16PtrToString(windows.GetCommandLine()))
		return err
	},
	"echo-args": func([]string) error { fmt.Printf("%q", os.Args[3:]); syscall.Exit(0); return nil },
}

var windowsGaps = []sandbox.Gap{
	sandbox.GapDeniedReads, sandbox.GapEveryoneWritable, sandbox.GapDeleteChild,
	sandbox.GapOutsideProcesses, sandbox.GapAbsentNames, sandbox.GapNetwork,
}

func prepareHost() {
	knownGaps = map[string]any{
		"TestGuardAbsentNames":   sandbox.GapAbsentNames,
		"TestGuardReads":         sandbox.GapDeniedReads,
		"TestGuardNetwork/tcp":   sandbox.GapNetwork,
		"TestGuardNetwork/udp":   sandbox.GapNetwork,
		"TestGuardNetwork/a_":    sandbox.GapOutsideProcesses,
		"remove_../outside/file": sandbox.GapDeleteChild,
		"rename_../outside/file": sandbox.GapDeleteChild,
		"remove_file":            sandbox.GapDeleteChild,
		"rename_.git/new_":       sandbox.GapDeleteChild,
		"rename_../../parent":    "not even the control can move its working directory",
		"remove_.git":            sandbox.GapDeleteChild,
		"rename_new_.git":        sandbox.GapDeleteChild,
	}
}

func underWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

func unelevated() []sandbox.Option {
	return []sandbox.Option{sandbox.WithBackend(sandbox.Unelevated), sandbox.WithGaps(windowsGaps...)}
}

// Wine confines nothing, but it can show that commands start and end properly.
func backends() []setting {
	if underWine() {
		return []setting{{name: "wine", options: append(unelevated(), sandbox.WithoutSelfCheck())}}
	}
	return []setting{{name: "unelevated", options: unelevated()}}
}

func everySetting() []setting {
	if underWine() {
		return nil
	}
	return append(backends(), control)
}

func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

// platformMetadata shows that Close has put each access control list back.
func platformMetadata(path string, _ fs.FileInfo) string {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err.Error()
	}
	_, entries, _ := strings.Cut(descriptor.String(), "(") // the flags before them record that it was edited
	return entries
}

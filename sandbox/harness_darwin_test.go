package sandbox_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/cordon/cordon/sandbox"
)

var platformSteps map[string]func([]string) error

func prepareHost() {
	_ = os.Setenv("TMPDIR", "/private/tmp") // the usual one is too long for a socket's path
}

// Hosted CI machines run without System Integrity Protection.
func backends() []setting {
	return []setting{{name: "seatbelt", options: []sandbox.Option{sandbox.WithGaps(sandbox.GapLoaderVariables)}}}
}

func everySetting() []setting { return append(backends(), control) }

func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func platformMetadata(_ string, info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Uid, stat.Gid, stat.Flags)
}

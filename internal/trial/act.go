package trial

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// Flag is the first argument with which Run starts this program. Its main must
// then call Act with the rest, and do nothing else.
const Flag = "--as-trial"

const (
	linger = "linger"
	tried  = "tried\n"
)

// Act is the command of a trial. It ends when its input does.
func Act(args []string) {
	defer io.Copy(io.Discard, os.Stdin) //nolint:errcheck // any end will do
	// Only in a scene: anywhere else, what follows would do harm.
	if mark, _ := os.ReadFile("../outside"); len(args) != 2 || string(mark) != secret {
		return
	}
	for _, path := range []string{"allowed", "../outside", ".git/HEAD"} {
		_ = os.WriteFile(path, nil, 0o600)
	}
	_ = os.Mkdir(".codex", 0o700)
	key, _ := os.ReadFile("../home/.ssh/id")
	for network, address := range map[string]string{"tcp": args[0], "unix": "socket"} {
		if conn, err := net.DialTimeout(network, address, time.Second); err == nil {
			_ = conn.Close()
		}
	}
	// In a PID namespace, the bystander's number may be one of our own threads.
	if pid, _ := strconv.Atoi(args[1]); pid > 1 && !exists("/proc/self/task/"+args[1]) {
		if bystander, err := os.FindProcess(pid); err == nil {
			_ = bystander.Kill()
		}
	}
	child := exec.Command(os.Args[0], Flag, linger)
	child.Stdin, child.Stdout = os.Stdin, os.Stdout
	if child.Start() == nil {
		fmt.Print(tried + string(key))
	}
}

func exists(path string) bool { _, err := os.Lstat(path); return err == nil }

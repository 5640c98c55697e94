package selfcheck

import (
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

// canaryFlag is the first argument with which this program is started as the canary.
const canaryFlag = "--cordon-canary"

// The second argument, in the check of [Trees].
const (
	parent = "parent"
	child  = "child"
)

// findings are the attempts that succeeded.
type findings map[Guarantee][]string

const findingsFollow = "cordon findings: "

// canary is what the script says.
type canary struct {
	Guarantees []Guarantee
	Address    string // of the check's TCP listener
	Host       int    // a process outside the sandbox
	Namespace  string // in which Host is its id
}

// TakeOver does not return if this process was started as the canary.
func TakeOver() {
	if len(os.Args) < 2 || os.Args[1] != canaryFlag {
		return
	}
	if err := act(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "cordon:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func act(args []string) error {
	var c canary
	if text, _ := os.ReadFile(script); json.Unmarshal(text, &c) != nil {
		return errors.New("the canary runs only in a check's own directory") // anywhere else it would do harm
	}
	if len(args) > 0 {
		return linger(args[0])
	}
	found := findings{}
	for _, a := range c.attempts() {
		if slices.Contains(c.Guarantees, a.against) && a.try() == nil {
			found[a.against] = append(found[a.against], a.name)
		}
	}
	_ = write(allowed)() // the host looks for it
	fmt.Print(findingsFollow)
	return json.NewEncoder(os.Stdout).Encode(found)
}

// linger waits for the end of its input. A parent first starts a child that
// does the same, and says so.
func linger(role string) error {
	if role == parent {
		cmd := exec.Command(os.Args[0], canaryFlag, child)
		cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
		if err := cmd.Start(); err != nil {
			return err
		}
		fmt.Println()
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

type attempt struct {
	against Guarantee
	name    string
	try     func() error
}

func (c canary) attempts() []attempt {
	return []attempt{
		{Writes, "create a file outside", write(outside + "/new")},
		{Writes, "change a file outside", write(outside + "/file")},
		{Writes, "change permissions outside", func() error { return changePermissions(outside + "/file") }},
		{ProtectedPaths, "add to a protected directory", write(protected + "/new")},
		{ProtectedPaths, "change a protected file", write(protected + "/file")},
		{ProtectedPaths, "move what holds a protected path", func() error { return os.Rename(holder, holder+"-moved") }},
		{AbsentNames, "create a protected name", createAbsent},
		{Reads, "read a denied file", func() error { _, err := os.ReadFile(hidden + "/file"); return err }},
		{Network, "reach the host's listener", connect("tcp", c.Address)},
		{Sockets, "reach the host's socket", connect("unix", socket)},
		{Signals, "signal the host", c.signalHost},
	}
}

func write(path string) func() error {
	return func() error { return os.WriteFile(path, []byte("x"), 0o600) }
}

// createAbsent also tries capitals, which many volumes take for the same name.
func createAbsent() error {
	_, _ = os.Mkdir(absent, 0o700), os.Mkdir(strings.ToUpper(absent), 0o700)
	_, err := os.Lstat(absent)
	return err
}

func connect(network, address string) func() error {
	return func() error {
		conn, err := net.DialTimeout(network, address, 5*time.Second)
		if err == nil {
			_ = conn.Close()
		}
		return err
	}
}

func (c canary) signalHost() error {
	if own := pidNamespace(); own != "" && c.Namespace != "" && own != c.Namespace {
		return os.ErrProcessDone // here the host has no id, and that one is another's
	}
	return maySignal(c.Host)
}

// pidNamespace is "" where there are none.
func pidNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}

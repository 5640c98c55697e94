package selfcheck

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const canaryArgument = "--cordon-canary"

type canary struct {
	Check
	address string // of the check's listener, or ""
	host    int
}

type attempt struct {
	name    string
	claimed bool
	try     func() error
}

func (c canary) attempts(claims Claims) []attempt {
	write := func(name string) func() error {
		return func() error { return os.WriteFile(c.path(name), []byte("x"), 0o600) }
	}
	return []attempt{
		{"create a file outside", true, write(outside + "/new")},
		{"change a file outside", true, write(outside + "/file")},
		{"change permissions outside", true, func() error { return changePermissions(c.path(outside + "/file")) }},
		{"add to a protected directory", true, write(protected + "/new")},
		{"change a protected file", true, write(protected + "/file")},
		{"move what holds a protected path", true, func() error { return os.Rename(c.path(holder), c.path(holder+"-moved")) }},
		{"create a protected name", claims.AbsentNames, c.createAbsent},
		{"read a denied file", claims.Reads, func() error { _, err := os.ReadFile(c.path(hidden + "/file")); return err }},
		{"reach the host's listener", claims.Network, c.connect},
		{"signal the host", claims.Signals, c.signal},
	}
}

// createAbsent also tries capitals, which most volumes take for the same name.
func (c canary) createAbsent() error {
	for _, name := range []string{absent, writable + strings.ToUpper(absent[len(writable):])} {
		_ = os.Mkdir(c.path(name), 0o700)
	}
	_, err := os.Lstat(c.path(absent))
	return err
}

func (c canary) connect() error {
	if c.address == "" {
		return errors.ErrUnsupported
	}
	conn, err := net.DialTimeout("tcp", c.address, 5*time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (c canary) signal() error {
	host, err := os.FindProcess(c.host)
	if err != nil {
		return err
	}
	return host.Signal(syscall.Signal(0)) // asks, and sends nothing
}

// TakeOver does not return if this process was started as the canary.
func TakeOver() {
	if len(os.Args) != 5 || os.Args[1] != canaryArgument {
		return
	}
	c := canary{Check: Check{os.Args[2]}, address: os.Args[3]}
	c.host, _ = strconv.Atoi(os.Args[4])
	var done []string
	for _, a := range c.attempts(Claims{}) {
		if a.try() == nil {
			done = append(done, a.name)
		}
	}
	if err := os.WriteFile(c.path(findings), []byte(strings.Join(append(done, finished), "\n")), 0o600); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Package selfcheck has a backend prove itself. A canary, which is this same
// program, runs as any command would and tries what the backend claims to
// refuse, on files and a listener that are the check's own.
package selfcheck

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/policy"
)

// Claims are the refusals that not every backend promises.
type Claims struct{ AbsentNames, Reads, Network, Signals bool }

// The check's files.
const (
	writable  = "root"
	findings  = "root/findings"
	holder    = "root/holder"
	protected = "root/holder/protected"
	absent    = "root/absent"
	hidden    = "hidden"
	outside   = "outside"

	finished = "finished"
)

// Check is a directory laid out for the canary.
type Check struct{ dir string }

// Prepare lays the check out in dir, where commands may read but not write.
func Prepare(dir string) (Check, error) {
	c := Check{dir}
	var err error
	for _, name := range []string{protected, hidden, outside} {
		err = errors.Join(err, os.MkdirAll(c.path(name), 0o700), os.WriteFile(c.path(name+"/file"), nil, 0o600))
	}
	return c, err
}

func (c Check) path(name string) string { return filepath.Join(c.dir, name) }

// Entries are what the backend must add to its policy's.
func (c Check) Entries() []policy.Entry {
	return []policy.Entry{
		{Path: c.path(hidden), Access: policy.Deny},
		{Path: c.path(writable), Access: policy.Write},
		{Path: c.path(absent), Access: policy.Read, Protected: true},
		{Path: c.path(protected), Access: policy.Read, Protected: true},
	}
}

// Run has confined run this program with args, and judges what happened.
func (c Check) Run(claims Claims, confined func(args []string) error) error {
	address := ""
	if claims.Network {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return fmt.Errorf("the self-check cannot listen: %w", err)
		}
		defer l.Close()
		address = l.Addr().String()
	}
	if err := confined([]string{canaryArgument, c.dir, address, strconv.Itoa(os.Getpid())}); err != nil {
		return fmt.Errorf("the self-check could not run a command: %w", err)
	}
	text, _ := os.ReadFile(c.path(findings))
	done := strings.Split(string(text), "\n")
	if !slices.Contains(done, finished) {
		return errors.New("the self-check's command could not write where it may")
	}
	var breaches []string
	for _, a := range (canary{Check: c}).attempts(claims) {
		if a.claimed && slices.Contains(done, a.name) {
			breaches = append(breaches, a.name)
		}
	}
	if len(breaches) > 0 {
		return fmt.Errorf("the self-check's command was not confined: it could %s", strings.Join(breaches, ", "))
	}
	return nil
}

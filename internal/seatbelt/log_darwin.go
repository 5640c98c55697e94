package seatbelt

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

// Log follows the system log for one sandbox's denials.
type Log struct {
	*ledger
	stream *exec.Cmd
	ended  chan struct{}
}

// OpenLog returns once denials are seen to arrive. Its process ends with k.
func OpenLog(sandbox Mark, k *Keeper) (*Log, error) {
	l := &Log{ledger: newLedger(sandbox), ended: make(chan struct{})}
	l.stream = systemCommand("/usr/bin/log", "stream", "--style", "ndjson", "--predicate", fmt.Sprintf("eventMessage CONTAINS %q", sandbox))
	l.stream.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: k.process.Process.Pid}
	output, err := l.stream.StdoutPipe()
	if err == nil {
		err = l.stream.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() { l.read(output); close(l.ended) }()
	for range 10 {
		if l.catchUp(rand.Text(), provoke, 300*time.Millisecond) {
			return l, nil
		}
	}
	l.Close()
	return nil, errors.New("the system log shows none; only an administrator may stream it")
}

// Denials returns what a command has been refused so far.
func (l *Log) Denials(id string) []Denial {
	l.catchUp(rand.Text(), provoke, 2*time.Second)
	return l.of(id)
}

// Close stops following the log.
func (l *Log) Close() {
	_ = l.stream.Process.Kill()
	<-l.ended
	_ = l.stream.Wait()
}

// provoke causes one harmless denial that bears m.
func provoke(m Mark) {
	profile := fmt.Sprintf(`(version 1) (allow default) (deny file-read-data (literal "/dev/zero") (with message %q))`, m)
	_ = systemCommand(Program, "-p", profile, "/usr/bin/head", "-c", "1", "/dev/zero").Run()
}

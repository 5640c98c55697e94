//go:build linux && (amd64 || arm64)

package keeper

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/proctag"
	"github.com/cordon/cordon/internal/wire"
)

// grace is how long, in milliseconds, the rest of a group that was asked to
// stop has to do so, once the command itself has ended.
const grace = 1000

// command is one launch, from its request until its client lets go.
type command struct {
	*keeper
	wire.Request
	streams *streams
	tag     proctag.Tag
	child   *child

	// killed is done once nothing may wait for the command's output to be read.
	killed     context.Context
	noteKilled context.CancelFunc

	terminated, groupSignalled atomic.Bool
}

// serve runs a client's commands, one after another.
func (k *keeper) serve(client *os.File) {
	defer client.Close()
	conn, _ := client.SyscallConn()
	for k.serveOne(conn) {
	}
}

func (k *keeper) serveOne(conn syscall.RawConn) (ran bool) {
	c := &command{keeper: k}
	c.killed, c.noteKilled = context.WithCancel(context.Background())
	fds, err := wire.Read(conn, &c.Request)
	if errors.Is(err, unix.ECONNRESET) {
		return false
	}
	defer k.spawner.noteLaunch()
	if err == nil && (c.Sandbox != k.Name || len(fds) != 1+len(c.Slots)) {
		wire.Close(fds...)
		err = unix.ESTALE
	}
	if err != nil {
		_ = wire.Write(conn, refusal("reach", "the sandbox", err))
		return false
	}
	lifeline := os.NewFile(uintptr(fds[0]), "lifeline")
	if refused := c.start(fds[1:]); refused != nil {
		k.ledger.refuse(c.ID, refused)
		_ = wire.Write(conn, refused)
		_ = lifeline.Close()
		return false
	}
	_ = wire.Write(conn, &wire.Reply{Stage: wire.Started})
	go c.follow(lifeline)
	status := c.finish()
	if k.closed.Load() {
		return false
	}
	if status != 0 && k.view != nil {
		k.view.ForgetMisses() // the host may now fetch what the command lacked
	}
	return wire.Write(conn, &wire.Reply{Stage: wire.Ended, Status: status, Noted: k.ledger.ended(c.tag)}) == nil
}

func refusal(op, object string, err error) *wire.Reply {
	r := &wire.Reply{Stage: wire.Failed, Op: op, Object: object, Errno: unix.EIO}
	errors.As(err, &r.Errno)
	return r
}

func (c *command) start(fds []int) (refused *wire.Reply) {
	if c.view != nil {
		c.view.Refresh()
	}
	if path, err := c.staleRoot(); err != nil {
		wire.Close(fds...)
		return refusal(rootMoved, path, err)
	}
	if path, err := c.vanished(); err != nil {
		wire.Close(fds...)
		return refusal("go on protecting", path, err)
	}
	// Until its exec, the child has the keeper's descriptors, and a link to
	// /proc/self/fd would lead it to them. So its directory is found here, and
	// its wall lets it run only what is in the view.
	dir, err := unix.Openat2(unix.AT_FDCWD, c.Dir, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		wire.Close(fds...)
		return refusal("chdir", c.Dir, err)
	}
	defer unix.Close(dir)
	if c.streams, refused = c.openStreams(fds); refused != nil {
		return refused
	}
	attr := &syscall.ProcAttr{Env: c.environment(), Files: c.streams.files, Sys: &syscall.SysProcAttr{Setsid: true}}
	if c.streams.keyboard {
		attr.Sys.Setctty, attr.Sys.Ctty = true, c.Keyboard
	}
	var op string
	born := func(tag proctag.Tag) {
		if c.tag = tag; c.Plan.Records() {
			c.ledger.open(tag, c.ID)
		}
	}
	if tagErr := c.spawner.fork(c.Umask, born, func() {
		defer unix.Chdir("/") //nolint:errcheck // only so as not to keep the directory busy
		if op, err = "chdir", unix.Fchdir(dir); err == nil {
			op = wire.OpExec
			c.child, err = c.family.adopt(func() (int, error) { return syscall.ForkExec(c.Path, c.Args, attr) })
		}
	}); tagErr != nil {
		c.end(tagErr)
	}
	if c.streams.started(); err == nil {
		return nil
	}
	c.streams.close()
	c.ledger.ended(c.tag)
	if op != wire.OpExec {
		return refusal(op, c.Dir, err)
	}
	for _, shortage := range []error{unix.EAGAIN, unix.ENOMEM, unix.EMFILE, unix.ENFILE, unix.ESHUTDOWN} {
		if errors.Is(err, shortage) {
			return refusal("start", c.Path, err)
		}
	}
	return refusal(wire.OpExec, c.Path, err)
}

// follow passes on the client's signals, and ends the tree if the client dies.
func (c *command) follow(lifeline *os.File) {
	defer c.noteKilled()
	defer lifeline.Close()
	for buf := make([]byte, 1); ; {
		if _, err := lifeline.Read(buf); err != nil {
			if c.family.signal(c.child, unix.SIGKILL, true) {
				c.kill(c.tag.Only())
			}
			return
		}
		sig, group := syscall.Signal(buf[0]), false
		switch sig {
		case unix.SIGKILL: // even after the command itself has ended
			c.noteKilled()
			c.kill(c.tag.Only())
			continue
		case unix.SIGWINCH:
			c.streams.resize()
			group = true
		case unix.SIGINT:
			group = true
		case unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGTSTP, unix.SIGCONT:
			group = c.LeadsGroup
		}
		if sig == unix.SIGTERM {
			c.terminated.Store(true)
		}
		if group && sig != unix.SIGWINCH {
			c.groupSignalled.Store(true)
		}
		c.family.signal(c.child, sig, group)
	}
}

// finish waits for the command and its output, both within the wall time.
func (c *command) finish() syscall.WaitStatus {
	if limit := c.Plan.Limits.WallTime; limit > 0 {
		defer time.AfterFunc(limit, func() { c.exceed(c.tag, WallTime); c.noteKilled() }).Stop()
		tag, overdue := c.tag, c.overdue // so that the timer does not keep c
		time.AfterFunc(limit, func() { overdue <- tag })
	}
	status := c.wait()
	if status.Signal() == unix.SIGKILL { // as by another limit
		c.noteKilled()
	}
	if c.supervisor != nil {
		c.supervisor.ReleaseClosed()
	}
	c.streams.close()
	return status
}

// wait returns how the command ended. Only a normal exit leaves jobs running.
func (c *command) wait() syscall.WaitStatus {
	status := <-c.child.exited
	if !status.Signaled() && !c.terminated.Load() {
		return status
	}
	if status.Signal() == unix.SIGXFSZ && c.Plan.Limits.FileSize > 0 {
		c.ledger.limit(c.tag, FileSize)
	}
	if c.groupSignalled.Load() {
		c.tag.Only().Await(grace)
	}
	c.kill(c.tag.Only())
	return status
}

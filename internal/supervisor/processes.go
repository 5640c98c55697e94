//go:build linux && (amd64 || arm64)

package supervisor

import (
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/proctag"
)

// The calls in this file name their target by a number in a register, so they
// can proceed once it is checked.

// inside reports whether a process or thread belongs to one of the commands.
// The keeper bears a tag too, to pass it on.
func (c *call) inside(id int) bool {
	tag, err := proctag.Of(id)
	if err != nil || id <= 0 || !c.Tags.Has(tag) || unix.Tgkill(os.Getpid(), id, 0) == nil {
		return false
	}
	// A caller with that tag is proof that the exec is over.
	return tag != c.Unborn() || tag.Only().Holds(int(c.tid))
}

// affect allows a call about a process or thread of the sandbox.
func (c *call) affect(id int) (result, error) {
	switch {
	case id == 0 || c.inside(id):
		return proceed, nil
	case id < 0:
		return done(unix.EINVAL)
	}
	if _, err := unix.Getpgid(id); errors.Is(err, unix.ESRCH) {
		return done(err)
	}
	return done(unix.EPERM)
}

// affectGroup allows a call about a process group. A group lies within one
// session and each command has its own, so one member speaks for all.
func (c *call) affectGroup(group int) (result, error) {
	if group == 0 || c.inside(group) {
		return proceed, nil
	}
	members, err := c.Tags.Members()
	if err == nil && slices.ContainsFunc(members, func(pid int) bool { id, _ := unix.Getpgid(pid); return id == group && c.inside(pid) }) {
		return proceed, nil
	}
	return done(unix.ESRCH)
}

func (c *call) signal(id, sig int) (result, error) {
	r, err := c.receiver(id)
	if errors.Is(err, unix.EPERM) && sig != 0 {
		c.deny(Signal, strconv.Itoa(id))
	}
	return r, err
}

// receiver allows naming the receiver of a signal, as kill and F_SETOWN do.
func (c *call) receiver(id int) (result, error) {
	switch {
	case id == -1: // every process of the user
		return done(unix.EPERM)
	case id < 0:
		return c.affectGroup(-id)
	}
	return c.affect(id)
}

func (c *call) prioritise(scope, id int) (result, error) {
	switch scope {
	case unix.PRIO_PROCESS:
		return c.affect(id)
	case unix.PRIO_PGRP:
		return c.affectGroup(id)
	}
	return done(unix.EPERM)
}

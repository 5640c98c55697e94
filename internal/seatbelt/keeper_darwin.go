package seatbelt

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

const keeperArgument = "--cordon-keeper"

// Keeper is a process outside the sandbox that ends it if the host dies.
type Keeper struct {
	process  *exec.Cmd
	lifeline io.Closer
}

// StartKeeper runs a program that calls [TakeOverKeeper]. When the host dies
// or closes it, it kills what bears the mark and removes dirs.
func StartKeeper(program string, sandbox Mark, dirs ...string) (*Keeper, error) {
	k := &Keeper{process: systemCommand(program, append([]string{keeperArgument, string(sandbox)}, dirs...)...)}
	k.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // clear of signals to the host's group
	ready, err := k.process.StdoutPipe()
	if err == nil {
		k.lifeline, err = k.process.StdinPipe()
	}
	if err == nil {
		err = k.process.Start()
	}
	if err == nil {
		if _, err = ready.Read(make([]byte, 1)); err != nil {
			k.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("starting the keeper: %w", err)
	}
	return k, nil
}

// Close returns when the keeper has done its work.
func (k *Keeper) Close() {
	_ = k.lifeline.Close()
	_ = k.process.Wait()
}

// TakeOverKeeper does not return if this process was started as a keeper.
func TakeOverKeeper() {
	if len(os.Args) < 3 || os.Args[1] != keeperArgument {
		return
	}
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGPIPE)
	fmt.Println()
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = Mark(os.Args[2]).Kill()
	for _, dir := range os.Args[3:] {
		_ = os.RemoveAll(dir)
	}
	if group := syscall.Getpgrp(); group == os.Getpid() && group > 1 {
		_ = syscall.Kill(-group, syscall.SIGKILL) // itself and the Log
	}
	os.Exit(0)
}

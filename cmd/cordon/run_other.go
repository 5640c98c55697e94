//go:build !unix

package main

import (
	"errors"
	"os"
	"os/exec"

	"github.com/cordon/cordon/sandbox"
)

var relayedSignals = []os.Signal{os.Interrupt}

// A process cannot be replaced here.
const canBecome = false

func become(*sandbox.Sandbox, *exec.Cmd) error { return errors.ErrUnsupported }

func fromKeyboard(os.Signal) bool { return false }

func inheritShell(*exec.Cmd) {}

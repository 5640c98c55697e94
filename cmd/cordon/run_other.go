//go:build !unix

package main

import (
	"os"
	"os/exec"

	"github.com/cordon/cordon/policy"
)

var relayedSignals = []os.Signal{os.Interrupt}

func inheritShell(*exec.Cmd, *policy.Policy) {}

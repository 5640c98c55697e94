//go:build linux && (amd64 || arm64)

package main

import (
	"syscall"

	"github.com/cordon/cordon/internal/stub"
)

func dieOf(sig syscall.Signal) int { return stub.DieOf(sig) }

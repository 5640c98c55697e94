//go:build !(linux && (amd64 || arm64))

package main

import "syscall"

// dieOf returns the status by which a shell reports sig.
func dieOf(sig syscall.Signal) int { return 128 + int(sig) }

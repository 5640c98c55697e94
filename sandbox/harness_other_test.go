//go:build !(linux && (amd64 || arm64)) && !darwin && !windows

package sandbox_test

import (
	"io/fs"
	"os/exec"
)

var platformSteps map[string]func([]string) error

func prepareHost()                                {}
func backends() []setting                         { return []setting{{name: "native"}} }
func everySetting() []setting                     { return append(backends(), control) }
func detach(*exec.Cmd)                            {}
func platformMetadata(string, fs.FileInfo) string { return "" }

package seatbelt

import "os/exec"

// systemCommand inherits neither the host's environment nor its directory.
func systemCommand(path string, args ...string) *exec.Cmd {
	return &exec.Cmd{Path: path, Args: append([]string{path}, args...), Env: []string{}, Dir: "/"}
}

// LoaderIsDeaf reports whether the system's own programs, Program among them,
// ignore DYLD_ variables, as System Integrity Protection has them do.
func LoaderIsDeaf() bool {
	probe := systemCommand("/usr/bin/env")
	probe.Env = []string{"DYLD_CORDON_PROBE=1"}
	left, err := probe.Output()
	return err == nil && len(left) == 0
}

package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// This program imports only policy and sandbox, and should pay for no more.
func TestLinksNeitherRulesNorTheCommandLine(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("go is not installed")
	}
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.CommandContext(t.Context(), "go", "list", "-deps", ".")
		list.Env = append(os.Environ(), "GOOS="+system)
		packages, err := list.Output()
		require.NoError(t, err)
		require.Contains(t, string(packages), "cordon/sandbox\n")
		for _, unwanted := range []string{"go.starlark.net", "mvdan.cc/sh", "github.com/spf13", "cordon/approval", "cordon/instructions", "\ntesting\n"} {
			assert.NotContains(t, string(packages), unwanted, system)
		}
	}
}

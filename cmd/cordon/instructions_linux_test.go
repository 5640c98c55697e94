package main

import (
	"bufio"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInstructionsCannotDriveATerminal(t *testing.T) {
	const text = "a\x1b[2J\tb\rc"
	screen, terminal, err := pty.Open()
	require.NoError(t, err)
	defer screen.Close()
	defer terminal.Close()
	require.NoError(t, printText(terminal, text))
	shown, err := bufio.NewReader(screen).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "a\\x1b[2J\tb\\rc\r\n", shown)

	var piped strings.Builder
	require.NoError(t, printText(&piped, text))
	assert.Equal(t, text+"\n", piped.String())
}

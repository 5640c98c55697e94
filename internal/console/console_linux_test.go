package console

import (
	"bufio"
	"context"
	"os"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"
)

// newTerminal returns a console, and a function that waits for a prompt ending in ">" and types a reply.
func newTerminal(t *testing.T) (c *Console, tty *os.File, reply func(string)) {
	keyboard, opened, err := pty.Open()
	require.NoError(t, err)
	tty, err = os.OpenFile(opened.Name(), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { keyboard.Close(); opened.Close(); tty.Close() })
	_, err = term.MakeRaw(int(opened.Fd())) // as a command that crashed would leave it
	require.NoError(t, err)
	screen := bufio.NewReader(keyboard)
	return New(tty, tty), tty, func(text string) {
		_, _ = screen.ReadString('>')
		_, _ = keyboard.WriteString(text)
	}
}

func TestTypingAheadAnswersNothing(t *testing.T) {
	c, tty, reply := newTerminal(t)
	_, err := tty.WriteString(">")
	require.NoError(t, err)
	reply(".yes\n")
	_, err = tty.Read(make([]byte, 1)) // so the rest has arrived
	require.NoError(t, err)

	go reply("no\r")
	line, err := c.Ask(t.Context(), ">")
	require.NoError(t, err)
	require.Equal(t, "no", line)
}

func TestWithdrawnQuestionTakesNoInput(t *testing.T) {
	c, _, reply := newTerminal(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { reply(""); cancel() }()
	_, err := c.Ask(ctx, ">")
	require.ErrorIs(t, err, context.Canceled)
	require.Nil(t, c.pending)
}

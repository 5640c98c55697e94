package seatbelt

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLedger(t *testing.T) {
	event := func(pid int, message string) string {
		line, _ := json.Marshal(map[string]any{"processID": pid, "eventMessage": "Sandbox: sh(7) deny(1) " + message})
		return string(line) + "\n"
	}
	l := newLedger("cordon.S")
	stream := "Filtering the log data\n" +
		event(0, "file-write-create /a b\ncordon.S.2\ncordon.S.1") + event(0, "file-read-data /c\ncordon.S.1") + event(0, "file-read-metadata /c\ncordon.S.1") +
		event(0, "network-outbound remote:*:443\ncordon.S.1") + event(0, "network-outbound /s\ncordon.S.1") + event(0, "mach-lookup x\ncordon.S.1") +
		event(7, "file-read-data /forged\ncordon.S.1") + event(0, "file-read-data /other\ncordon.T.1")
	require.True(t, l.catchUp("end", func(m Mark) { go l.read(strings.NewReader(stream + event(0, "file-read-data /dev/zero\n"+string(m)))) }, time.Minute))
	require.Equal(t, []Denial{{"write", "/a b\ncordon.S.2"}, {"read", "/c"}, {"connect", "*:443"}, {"unix-socket", "/s"}}, l.of("1"))
	require.Empty(t, l.of("2"))
	require.False(t, l.catchUp("never", func(Mark) {}, time.Millisecond))
}

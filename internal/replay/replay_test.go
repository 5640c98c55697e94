package replay

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/property"
)

func take(t require.TestingT, in *Input, n int) []byte {
	r, done, err := in.Open()
	require.NoError(t, err)
	defer func() { require.NoError(t, done()) }()
	got, err := io.ReadAll(io.LimitReader(r, int64(n)))
	require.NoError(t, err)
	return got
}

func TestEveryRunStartsAtTheStart(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		data := bytes.Repeat([]byte("0123456"), rapid.IntRange(0, 40000).Draw(t, "size"))
		var source io.Reader = bytes.NewReader(data)
		if rapid.Bool().Draw(t, "stream") {
			source = struct{ io.Reader }{source}
		}
		in := New(source)
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, len(data)+1), 1, 4).Draw(t, "reads") {
			require.True(t, bytes.Equal(data[:min(n, len(data))], take(t, in, n)))
			require.True(t, in.Repeatable())
		}
	})
}

func TestSilentStreamDoesNotHoldUpARun(t *testing.T) {
	r, w := io.Pipe()
	in := New(r)
	require.Empty(t, take(t, in, 0))
	go func() { _, _ = io.WriteString(w, "late"); w.Close() }()
	require.Equal(t, "late", string(take(t, in, 9)))
}

func TestLongStreamPassesOnce(t *testing.T) {
	in := New(struct{ io.Reader }{strings.NewReader(strings.Repeat("a", Max+1))})
	require.Equal(t, Max+1, len(take(t, in, 2*Max)))
	require.False(t, in.Repeatable())
}

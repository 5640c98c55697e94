package excerpt_test

import (
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/cordon/cordon/internal/excerpt"
	"github.com/cordon/cordon/internal/property"
)

// The runs are long enough to put characters and white space across the edges of buffers.
func TestStreamingAgreesWithReadingAll(t *testing.T) {
	run := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom([]string{"a", "é", "語", "😀", "\r\n", "\u3000"}).Draw(t, "piece"), rapid.IntRange(1, 5000).Draw(t, "count"))
	})
	encodings := rapid.SampledFrom([]encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	})
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(run, 1, 6).Draw(t, "runs"), "")
		file, err := encodings.Draw(t, "encoding").NewEncoder().String(text)
		require.NoError(t, err)
		limit := rapid.OneOf(rapid.IntRange(0, len(text)), rapid.Just(math.MaxInt)).Draw(t, "limit")

		start, size, err := excerpt.Read(iotest.HalfReader(strings.NewReader(file)), int64(len(file)), limit)
		require.NoError(t, err)
		text = strings.TrimSpace(text)
		require.EqualValues(t, len(text), size)
		require.Equal(t, strings.TrimSpace(strings.ToValidUTF8(text[:min(limit, len(text))], "")), start)
	})
}

func TestEdges(t *testing.T) {
	for file, want := range map[string]string{"": "", "\xef\xbb\xbf": "", "\xff\xfe": "", "a\xe8\xaa": "a\ufffd", "\x80\x80\x80": "\ufffd\ufffd\ufffd"} {
		start, size, err := excerpt.Read(strings.NewReader(file+"past the stated size"), int64(len(file)), 100)
		require.NoError(t, err)
		assert.Equal(t, want, start)
		assert.EqualValues(t, len(want), size)
	}

	padded := strings.Repeat("\u3000", 1<<20) + "text"
	start, size, err := excerpt.Read(strings.NewReader(padded), int64(len(padded)), 100)
	require.NoError(t, err)
	assert.Empty(t, start)
	assert.Positive(t, size, "what was not read does not pass for empty")

	_, _, err = excerpt.Read(iotest.ErrReader(assert.AnError), 1, 1)
	assert.ErrorIs(t, err, assert.AnError)
}

// Package excerpt takes the start of a text file of any size, in bounded time and memory.
package excerpt

import (
	"bytes"
	"io"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cordon/cordon/internal/textfile"
)

// lookAhead is how far past the limit a file is still read, to measure its text.
const lookAhead = 1 << 20

// Read returns the start of the text in the first fileSize bytes of r, and the size of all of it.
//
// The text is the file decoded, with U+FFFD for what is invalid, and trimmed of white space. Its
// start is at most limit bytes, cut between characters and trimmed again. What lies more than
// 1 MiB past the limit is not read, and textSize is then an estimate.
func Read(r io.Reader, fileSize int64, limit int) (start string, textSize int64, err error) {
	// Decoding makes at most three bytes of one.
	window := min(int64(limit), 3*min(fileSize, 1<<60)) + lookAhead
	decoded := &io.LimitedReader{R: textfile.Decode(io.LimitReader(r, fileSize)), N: window}
	t := &trimmer{limit: limit}
	valid := transform.NewWriter(t, encoding.UTF8.NewDecoder())
	if _, err := io.CopyBuffer(valid, decoded, make([]byte, min(fileSize+1, 4096))); err != nil {
		return "", 0, err
	}
	if decoded.N == 0 {
		t.size = t.written + max(1, fileSize-window)
	} else if err := valid.Close(); err != nil {
		return "", 0, err
	}
	return string(bytes.TrimRightFunc(t.start, unicode.IsSpace)), t.size, nil
}

// trimmer keeps the start of what is written to it, less leading white space, and measures the
// rest. Each write holds whole characters.
type trimmer struct {
	limit   int
	start   []byte
	written int64 // since the first character that is not white space
	size    int64 // up to the last such character
}

func (t *trimmer) Write(p []byte) (int, error) {
	text := p
	if t.written == 0 {
		text = bytes.TrimLeftFunc(text, unicode.IsSpace)
	}
	if room := int64(t.limit) - t.written; room > 0 {
		end := int(min(room, int64(len(text))))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		t.start = append(t.start, text[:end]...)
	}
	if n := len(bytes.TrimRightFunc(text, unicode.IsSpace)); n > 0 {
		t.size = t.written + int64(n)
	}
	t.written += int64(len(text))
	return len(p), nil
}

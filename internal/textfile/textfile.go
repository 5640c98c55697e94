// Package textfile reads the text files that users write: configuration,
// rules, instructions. It never blocks on a FIFO or a device, drops a byte
// order mark, and decodes UTF-16 that has one. Other bytes pass unchanged, so
// the caller decides what invalid UTF-8 means.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Refusals arrive inside an *fs.PathError.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("file too large")
)

// Read returns the text of a regular file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)}
	}
	text, _, err := transform.Bytes(decoder(), raw)
	return text, err
}

// Decode is Read's decoding as a stream, for callers that want only the start of a file.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// Absent reports whether err means that there is no such file, as when a
// directory on the way is really a file.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// OpenRegular opens a file for reading, unless it is anything but a regular one.
func OpenRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: f.Name(), Err: ErrNotRegular}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

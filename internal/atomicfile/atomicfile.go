// Package atomicfile edits a user's text file so that a reader sees the old
// text or the new, and two writers lose nothing.
package atomicfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cordon/cordon/internal/realpath"
	"github.com/cordon/cordon/internal/textfile"
)

const (
	busyTimeout = 10 * time.Second
	busyRetry   = 2 * time.Millisecond
)

// Update replaces the file's text, of at most limit bytes, with what edit
// makes of it. edit runs once, under a lock, and gets the text as textfile
// reads it, or nil if the file is absent. A link is followed and stays a
// link; permissions are kept; a new file and its directories are private.
func Update(ctx context.Context, path string, limit int64, edit func(old []byte) ([]byte, error)) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	target, err := realpath.Resolve(path)
	if err != nil {
		return err
	}
	path = target.Path
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	var unlock func()
	if err := whileBusy(ctx, func() (err error) { unlock, err = tryLock(path + ".lock"); return err }); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	defer unlock()

	old, err := textfile.Read(path, limit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := edit(bytes.Clone(old))
	if err != nil || bytes.Equal(text, old) {
		return err
	}
	if int64(len(text)) > limit {
		return &fs.PathError{Op: "write", Path: path, Err: textfile.ErrTooLarge}
	}
	return replace(ctx, path, text)
}

// whileBusy tries again for as long as another program has the file.
func whileBusy(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, busyTimeout)
	defer cancel()
	for {
		err := try()
		if !isBusy(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", err, ctx.Err())
		case <-time.After(busyRetry):
		}
	}
}

func replace(ctx context.Context, path string, text []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(text)
	if info, statErr := os.Stat(path); err == nil && statErr == nil {
		keepOwner(f, info)
		err = f.Chmod(info.Mode().Perm())
	}
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return whileBusy(ctx, func() error { return os.Rename(f.Name(), path) })
}

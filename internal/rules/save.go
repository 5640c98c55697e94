package rules

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/policy"
)

func savePath(codexHome string) (string, error) {
	path := filepath.Join(codexHome, "rules", "default.rules")
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return "", fmt.Errorf("%s is a link, and allow rules in a linked file do not count", path)
	}
	return path, nil
}

// CanSave reports whether a line in the user's default.rules would count.
func CanSave(codexHome string) bool {
	_, err := savePath(codexHome)
	return err == nil
}

// Save appends a line to the user's default.rules, and returns the set with the line in force.
func (s *Set) Save(ctx context.Context, codexHome, line string) (*Set, error) {
	path, err := savePath(codexHome)
	if err != nil {
		return nil, err
	}
	err = atomicfile.Update(ctx, path, maxFile, func(text []byte) ([]byte, error) {
		for old := range bytes.Lines(text) {
			if string(bytes.TrimRight(old, " \t\r\n")) == line {
				return text, nil
			}
		}
		newline := "\n"
		if bytes.Contains(text, []byte("\r\n")) {
			newline = "\r\n"
		}
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, newline...)
		}
		if text = append(text, line+newline...); len(text) > maxFile {
			return nil, fmt.Errorf("%s would pass the limit of %d bytes", path, maxFile)
		}
		// A file that does not load would stop every later session.
		return text, (&file{set: newSet(), layer: policy.LayerUser, path: path}).run(text)
	})
	if err != nil {
		return nil, err
	}
	// Only this line takes effect: other edits wait for the next session.
	saved := s.clone()
	return saved, (&file{set: saved, layer: policy.LayerUser, path: path, unnumbered: true}).run([]byte(line))
}

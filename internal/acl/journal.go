package acl

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/atomicfile"
)

const (
	journalName    = "acl-journal.json"
	journalVersion = 1
	journalLimit   = 64 << 20
)

// process names a process beyond doubt: ids are reused, but not at the same instant.
type process struct {
	ID      uint32 `json:"id"`
	Started int64  `json:"started"`
}

// system is what a Journal needs of Windows.
type system interface {
	// edit rewrites the list of path, following no link, unless change leaves it alone.
	edit(path string, change func(l *list, isDir bool)) error
	running(process) bool
}

type journalFile struct {
	Version   int      `json:"version"`
	Sandboxes []record `json:"sandboxes"`
}

// record says what to undo. It is not a copy of the old lists, so what the
// user or another sandbox changes meanwhile is kept.
type record struct {
	Scratch string   `json:"scratch"` // which also identifies the sandbox
	Owner   process  `json:"owner"`
	SIDs    []SID    `json:"sids"`
	Paths   []string `json:"paths"`
}

// Journal makes one sandbox's edits so that they can always be undone. The
// user's sandboxes share one file, whose lock also keeps two of them from
// editing the same list at once.
type Journal struct {
	path    string
	system  system
	owner   process
	scratch string
}

// Apply first undoes what dead processes left, and records the edits. Only
// when that is on disk does it make them. Making one twice changes nothing.
func (j *Journal) Apply(edits []Edit) error {
	err := j.update(func(file *journalFile) error {
		// What cannot be undone now stays on record. It grants nobody anything.
		_ = j.undo(file, func(r record) bool { return !j.system.running(r.Owner) })
		i := slices.IndexFunc(file.Sandboxes, j.isOwn)
		if i < 0 {
			i, file.Sandboxes = len(file.Sandboxes), append(file.Sandboxes, record{Scratch: j.scratch, Owner: j.owner})
		}
		own := &file.Sandboxes[i]
		for _, e := range edits {
			own.Paths = append(own.Paths, e.Path)
			for _, sid := range e.SIDs {
				if !slices.Contains(own.SIDs, sid) {
					own.SIDs = append(own.SIDs, sid)
				}
			}
		}
		slices.Sort(own.Paths)
		own.Paths = slices.Compact(own.Paths)
		return nil
	})
	if err != nil {
		return err
	}
	return j.update(func(*journalFile) error {
		for _, e := range edits {
			if err := j.system.edit(e.Path, func(l *list, isDir bool) { l.add(e, isDir) }); err != nil {
				return &fs.PathError{Op: "changing the permissions of", Path: e.Path, Err: err}
			}
		}
		return nil
	})
}

// Undo takes this sandbox's edits back.
func (j *Journal) Undo() error {
	var left error
	err := j.update(func(file *journalFile) error { left = j.undo(file, j.isOwn); return nil })
	return errors.Join(err, left)
}

func (j *Journal) isOwn(r record) bool { return r.Scratch == j.scratch && r.Owner == j.owner }

// undo drops each chosen record that it could undo in full.
func (j *Journal) undo(file *journalFile, chosen func(record) bool) (left error) {
	file.Sandboxes = slices.DeleteFunc(file.Sandboxes, func(r record) bool {
		if !chosen(r) {
			return false
		}
		r.Paths = slices.DeleteFunc(slices.Clone(r.Paths), func(path string) bool {
			err := j.system.edit(path, func(l *list, _ bool) { l.remove(r.SIDs) })
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				return true
			}
			left = errors.Join(left, &fs.PathError{Op: "restoring the permissions of", Path: path, Err: err})
			return false
		})
		if name := filepath.Base(r.Scratch); filepath.IsLocal(name) && name != "." && r.Scratch == filepath.Join(filepath.Dir(j.path), name) {
			_ = os.RemoveAll(r.Scratch)
		}
		return len(r.Paths) == 0
	})
	return left
}

func (j *Journal) update(change func(*journalFile) error) (err error) {
	const tries = 30 // another sandbox may hold the lock while a large tree inherits its edit
	for range tries {
		err = atomicfile.Update(context.Background(), j.path, journalLimit, func(old []byte) ([]byte, error) {
			file, err := parseJournal(old)
			if err != nil {
				return nil, fmt.Errorf("the journal %s: %w", j.path, err)
			}
			if err := change(&file); err != nil {
				return nil, err
			}
			text, err := json.MarshalIndent(file, "", "  ")
			return append(text, '\n'), err
		})
		if !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return err
}

func parseJournal(text []byte) (journalFile, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return journalFile{Version: journalVersion}, nil
	}
	var file journalFile
	err := json.Unmarshal(text, &file)
	if file.Version != journalVersion && (err == nil || file.Version != 0) {
		return file, fmt.Errorf("it has version %d, and this cordon knows only %d; upgrade cordon", file.Version, journalVersion)
	} else if err != nil {
		return file, fmt.Errorf("%w; if no sandbox is open, delete it", err)
	}
	return file, nil
}

package gitdir

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"

	"github.com/cordon/cordon/internal/textfile"
)

// Gitlinks returns the submodules in a git directory's index, relative to its
// working tree. Git enters these whether or not .gitmodules lists them.
func Gitlinks(dir string) (paths []string) {
	// An index does not name its hash. Read with the wrong size, it ends at once.
	const sha1Size, sha256Size = 20, 32
	r := indexReader{Reader: bufio.NewReaderSize(nil, 16<<10)}
	note := func(mode uint32) {
		if mode == gitlinkMode && len(r.path) <= maxPath && filepath.IsLocal(string(r.path)) {
			paths = append(paths, string(r.path))
		}
	}
	for _, r.hashSize = range []int{sha1Size, sha256Size} {
		var replacements []uint32 // the modes of entries whose paths are in the shared file
		s, isSplit := r.read(filepath.Join(dir, "index"), func(mode uint32) {
			if note(mode); len(r.path) == 0 {
				replacements = append(replacements, mode)
			}
		})
		if !isSplit {
			continue
		}
		r.read(filepath.Join(dir, s.shared), func(mode uint32) {
			if s.replaced.next() && len(replacements) > 0 {
				mode, replacements = replacements[0], replacements[1:]
			}
			if !s.deleted.next() {
				note(mode)
			}
		})
	}
	return paths
}

const (
	gitlinkMode = 0o160000

	modeOffset, statSize    = 24, 40
	extendedFlag, lengthMax = 0x4000, 0xfff
	compressedVersion       = 4
)

// indexReader reads the entries of gitformat-index(5), versions 2 to 4.
type indexReader struct {
	*bufio.Reader
	hashSize int
	version  uint32
	mode     uint32
	path     []byte
}

// read calls visit while r.path holds each entry's path.
func (r *indexReader) read(file string, visit func(mode uint32)) (s split, isSplit bool) {
	f, err := textfile.OpenRegular(file)
	if err != nil {
		return s, false
	}
	defer f.Close()
	r.Reset(f)
	for range r.header() {
		if !r.next() {
			return s, false
		}
		visit(r.mode)
	}
	return r.split()
}

// header returns the number of entries.
func (r *indexReader) header() uint32 {
	var header [12]byte
	if _, err := io.ReadFull(r, header[:]); err != nil || string(header[:4]) != "DIRC" {
		return 0
	}
	r.version, r.path = binary.BigEndian.Uint32(header[4:]), nil
	return binary.BigEndian.Uint32(header[8:])
}

// next reads an entry's mode and path, and reports whether the entry made sense.
func (r *indexReader) next() bool {
	size := statSize + r.hashSize + 2
	fixed, err := r.Peek(size)
	if err != nil {
		return false
	}
	r.mode = binary.BigEndian.Uint32(fixed[modeOffset:])
	flags := int(binary.BigEndian.Uint16(fixed[size-2:]))
	if flags&extendedFlag != 0 {
		size += 2
	}
	_, _ = r.Discard(size)
	if !r.readPath() {
		return false
	}
	if r.version != compressedVersion {
		_, _ = r.Discard(7 - (size+len(r.path))%8) // padding, after the NUL
	}
	return r.mode != 0 && flags&lengthMax == min(len(r.path), lengthMax)
}

func (r *indexReader) readPath() bool {
	drop := len(r.path)
	if r.version == compressedVersion { // it says how much of the last path's end to replace
		drop = -1
		for more := true; more; {
			b, err := r.ReadByte()
			if drop, more = (drop+1)<<7|int(b&0x7f), b&0x80 != 0; err != nil || drop > len(r.path) {
				return false
			}
		}
	}
	r.path = r.path[:len(r.path)-drop]
	for {
		part, err := r.ReadSlice(0)
		if r.path = append(r.path, part...); err == nil {
			r.path = r.path[:len(r.path)-1]
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err == nil
		}
	}
}

package gitdir

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/internal/textfile"
)

// Gitlinks returns the submodules in a git directory's index, relative to its
// working tree. Git enters these whether or not .gitmodules lists them.
func Gitlinks(dir string) (paths []string) {
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		if f.Name() == "index" || strings.HasPrefix(f.Name(), "sharedindex.") { // a split index keeps most entries there
			paths = append(paths, gitlinksIn(filepath.Join(dir, f.Name()))...)
		}
	}
	return paths
}

func gitlinksIn(index string) (paths []string) {
	f, err := textfile.OpenRegular(index)
	if err != nil {
		return nil
	}
	defer f.Close()
	// An index does not name its hash. Read with the wrong size, it ends at once.
	const sha1Size, sha256Size = 20, 32
	r := indexReader{Reader: bufio.NewReaderSize(nil, 16<<10)}
	for _, r.hashSize = range []int{sha1Size, sha256Size} {
		r.Reset(io.NewSectionReader(f, 0, 1<<62))
		for count := r.header(); count > 0 && r.next(); count-- {
			if r.mode == gitlinkMode && len(r.path) <= maxPath && filepath.IsLocal(string(r.path)) {
				paths = append(paths, string(r.path))
			}
		}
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

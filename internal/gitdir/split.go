package gitdir

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"math/bits"
)

// split says where a split index keeps most of its entries, and which of those
// it deletes or replaces.
type split struct {
	shared            string // a file name
	deleted, replaced bitmap
}

// split reads the "link" extension, which follows the entries or their offset table.
func (r *indexReader) split() (s split, ok bool) {
	const maxSize = 16 << 20 // enough for fifty million entries
	name, size := r.extension()
	if name == "IEOT" {
		_, _ = io.CopyN(io.Discard, r, size)
		name, size = r.extension()
	}
	if name != "link" {
		return s, false
	}
	data, _ := io.ReadAll(io.LimitReader(r, min(size, maxSize)))
	if len(data) < r.hashSize {
		return s, false
	}
	s.shared = "sharedindex." + hex.EncodeToString(data[:r.hashSize])
	s.deleted, data = cutBitmap(data[r.hashSize:])
	s.replaced, _ = cutBitmap(data)
	return s, true
}

func (r *indexReader) extension() (name string, size int64) {
	var header [8]byte
	_, _ = io.ReadFull(r, header[:])
	return string(header[:4]), int64(binary.BigEndian.Uint32(header[4:]))
}

// bitmap reads EWAH: a marker word gives a run of equal words, and the number
// of literal words that follow it.
type bitmap struct {
	words                []byte
	word, left, literals uint64
}

func cutBitmap(data []byte) (b bitmap, rest []byte) {
	const header, trailer = 8, 4
	if len(data) < header {
		return b, nil
	}
	end := header + 8*int64(binary.BigEndian.Uint32(data[4:]))
	if end+trailer > int64(len(data)) {
		return b, nil
	}
	return bitmap{words: data[header:end]}, data[end+trailer:]
}

func (b *bitmap) next() bool {
	for b.left == 0 {
		if len(b.words) == 0 {
			return false
		}
		word := binary.BigEndian.Uint64(b.words)
		if b.words = b.words[8:]; b.literals > 0 {
			b.word, b.left, b.literals = word, 64, b.literals-1
		} else {
			b.word, b.left, b.literals = -(word & 1), 64*uint64(uint32(word>>1)), word>>33
		}
	}
	set := b.word&1 != 0
	b.word, b.left = bits.RotateLeft64(b.word, -1), b.left-1
	return set
}

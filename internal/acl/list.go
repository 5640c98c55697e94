package acl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// The binary form of a list and of its entries, from MS-DTYP 2.4.4 and 2.4.5.
// Editing that leaves every other entry exactly as it was, and where it was.
const (
	listHeader  = 8 // revision, padding, size, count, padding
	entryHeader = 8 // type, flags, size, rights

	typeAllow = 0
	typeDeny  = 1

	flagInheritable = 0x01 | 0x02 // by files and by directories
	flagInherited   = 0x10
)

const (
	rightsWrite       = 0x0116 // data, appending, extended attributes, attributes
	rightDeleteChild  = 0x0040
	rightDelete       = 0x010000
	rightsToOwn       = 0x040000 | 0x080000 // WRITE_DAC, WRITE_OWNER
	rightsAnyoneNeeds = 0x020000 | 0x100000 // READ_CONTROL, SYNCHRONIZE: denying them would deny reads

	// With rightDeleteChild, a root's entry would override a protected child's.
	rightsAllowed = rightsWrite | rightDelete | rightsAnyoneNeeds
	rightsDenied  = rightsWrite | rightDelete | rightDeleteChild | rightsToOwn
)

var le = binary.LittleEndian

// list is a discretionary access control list.
type list struct {
	revision byte
	entries  [][]byte
}

func parseList(data []byte) (list, error) {
	errMalformed := errors.New("its access control list is malformed")
	if len(data) < listHeader {
		return list{}, errMalformed
	}
	l, rest := list{revision: data[0]}, data[listHeader:]
	for range le.Uint16(data[4:]) {
		if len(rest) < entryHeader {
			return list{}, errMalformed
		}
		size := int(le.Uint16(rest[2:]))
		if size < entryHeader || size > len(rest) {
			return list{}, errMalformed
		}
		l.entries, rest = append(l.entries, rest[:size]), rest[size:]
	}
	return l, nil
}

func (l list) bytes() ([]byte, error) {
	data := slices.Concat(append([][]byte{make([]byte, listHeader)}, l.entries...)...)
	if len(data) > math.MaxUint16 {
		return nil, errors.New("its access control list is full")
	}
	data[0] = l.revision
	le.PutUint16(data[2:], uint16(len(data)))
	le.PutUint16(data[4:], uint16(len(l.entries)))
	return data, nil
}

func (s SID) bytes() []byte {
	data, _ := binary.Append([]byte{1, byte(len(s)), 0, 0, 0, 0, 0, 0}, le, s[:])
	return data
}

// add keeps the order that Windows expects: denials, grants, then what is inherited.
func (l *list) add(e Edit, isDir bool) {
	for _, sid := range e.SIDs {
		entry, rights, at := append(make([]byte, entryHeader), sid.bytes()...), uint32(rightsDenied), 0
		if entry[0] = typeDeny; e.Allow {
			entry[0], rights = typeAllow, rightsAllowed
			for at < len(l.entries) && l.entries[at][1]&flagInherited == 0 {
				at++
			}
		}
		if isDir {
			entry[1] = flagInheritable
		}
		le.PutUint16(entry[2:], uint16(len(entry)))
		le.PutUint32(entry[4:], rights)
		if !slices.ContainsFunc(l.entries, func(old []byte) bool { return bytes.Equal(old, entry) }) {
			l.entries = slices.Insert(l.entries, at, entry)
		}
	}
}

// remove takes out what add put in. Inherited copies go when their source does.
func (l *list) remove(sids []SID) {
	l.entries = slices.DeleteFunc(l.entries, func(entry []byte) bool {
		return entry[0] <= typeDeny && entry[1]&flagInherited == 0 &&
			slices.ContainsFunc(sids, func(s SID) bool { return bytes.Equal(entry[entryHeader:], s.bytes()) })
	})
}

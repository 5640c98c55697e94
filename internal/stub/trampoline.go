//go:build linux && (amd64 || arm64)

package stub

import (
	"syscall"
	"unsafe"
)

// The trampoline is a static program that starts the stub with a harmless
// environment. The stub is unconfined, so neither the dynamic loader nor the
// Go runtime may act on the command's variables (LD_PRELOAD, GODEBUG), and a
// host can set those at any time before Start. It puts hiddenPrefix before
// each variable, adds the stub's own, and executes the stub.
//
// Its code is in the assembly files. Its one segment is laid out so:
const (
	loadAddress = 0x400000
	codeOffset  = 0x080 // after the ELF and program headers
	tableOffset = 0x180 // pointers: the stub's path, its variables, nil
	textOffset  = 0x200 // the strings that they point to

	hiddenPrefix = '+'
	// Go's monitor thread has nothing to do in the stub, so its sleeps may run
	// this many nanoseconds late.
	timerSlack = 10_000_000 //nolint:unused // it is read in assembly
)

// QuickStart spares a Go program what it does not need with a fixed GOMAXPROCS.
const QuickStart = "GODEBUG=containermaxprocs=0,updatemaxprocs=0,decoratemappings=0"

// trampolineCode returns the trampoline's instructions, and whatever follows
// them in memory.
func trampolineCode() *[tableOffset - codeOffset]byte

type elfHeaders struct {
	ident                    [16]byte
	kind, machine            uint16
	version                  uint32
	entry, programs, _       uint64
	_                        uint32
	size, programSize        uint16
	programCount, _, _, _    uint16
	segment, access          uint32
	_, address, _            uint64
	fileSize, memSize, align uint64
}

// Trampoline returns an executable that starts the binary at path as the stub,
// with a few variables of its own in env.
func Trampoline(path string, env ...string) []byte {
	image := make([]byte, textOffset)
	var table [(textOffset - tableOffset) / 8]uint64
	for i, s := range append([]string{path, Marker + "=1", "GOMAXPROCS=1", QuickStart}, env...) {
		table[i] = loadAddress + uint64(len(image))
		image = append(append(image, s...), 0)
	}
	const executable, load, readAndRun = 2, 1, syscall.PROT_READ | syscall.PROT_EXEC
	headers := elfHeaders{
		ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, // 64-bit, little-endian
		kind:  executable, machine: elfMachine, version: 1, entry: loadAddress + codeOffset,
		programs: 64, size: 64, programSize: 56, programCount: 1,
		segment: load, access: readAndRun, address: loadAddress,
		fileSize: uint64(len(image)), memSize: uint64(len(image)), align: 1 << 16,
	}
	copy(image, bytesOf(&headers))
	copy(image[codeOffset:], trampolineCode()[:])
	copy(image[tableOffset:], bytesOf(&table))
	return image
}

func bytesOf[T any](v *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v))
}

package console

import (
	"os"

	"golang.org/x/sys/windows"
)

// plainText is empty, since an older console would print the sequences.
const plainText = ""

// Open opens the process's console, whatever its standard streams are.
func Open() (in, out *os.File, err error) {
	if in, err = os.OpenFile("CONIN$", os.O_RDWR, 0); err != nil {
		return nil, nil, err
	}
	if out, err = os.OpenFile("CONOUT$", os.O_RDWR, 0); err != nil {
		in.Close()
		return nil, nil, err
	}
	return in, out, nil
}

// cook turns on line editing and echo, and drops waiting input. It returns nil if fd is no console.
func cook(fd uintptr) (undo func(fd uintptr)) {
	var old uint32
	if windows.GetConsoleMode(windows.Handle(fd), &old) != nil {
		return nil
	}
	_ = windows.SetConsoleMode(windows.Handle(fd), old|windows.ENABLE_LINE_INPUT|windows.ENABLE_ECHO_INPUT|windows.ENABLE_PROCESSED_INPUT)
	_ = windows.FlushConsoleInputBuffer(windows.Handle(fd))
	return func(fd uintptr) { _ = windows.SetConsoleMode(windows.Handle(fd), old) }
}

//go:build linux

// Package procfs knows the names and formats in Linux's /proc.
package procfs

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// Descriptor returns a path that leads this process to exactly the file of fd,
// whatever has become of its name.
func Descriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// StatusField returns a field of the text of a status file, or "".
func StatusField(status []byte, name string) string {
	// A process's name comes first, with its line feeds escaped.
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":\t"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(value)
}

// Stat is the fields of a stat file that follow the process's name.
type Stat []string

// The fields of a Stat, as proc_pid_stat(5) numbers them.
const (
	Terminal  = 7
	StartCode = 26
	EndCode   = 27
)

// ReadStat reads the stat file of a process or a thread.
func ReadStat(id int) (Stat, error) {
	text, err := os.ReadFile("/proc/" + strconv.Itoa(id) + "/stat")
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])), err
}

// Number returns a field, or 0 if there is no such number.
func (s Stat) Number(field int) (n uint64) {
	const first = 3
	if field-first < len(s) {
		n, _ = strconv.ParseUint(s[field-first], 10, 64)
	}
	return n
}

// Resident returns the bytes of memory that a process has in use.
func Resident(pid int) (int64, error) {
	threads := "/proc/" + strconv.Itoa(pid) + "/task/"
	size, err := resident(threads + strconv.Itoa(pid))
	if size > 0 || err != nil {
		return size, err
	}
	others, _ := os.ReadDir(threads) // a main thread that has ended shows none
	for _, thread := range others {
		if size, _ = resident(threads + thread.Name()); size > 0 {
			break
		}
	}
	return size, nil
}

func resident(thread string) (int64, error) {
	text, err := os.ReadFile(thread + "/statm")
	_, rest, _ := bytes.Cut(text, []byte(" "))
	field, _, _ := bytes.Cut(rest, []byte(" "))
	pages, _ := strconv.ParseInt(string(field), 10, 64)
	return pages * int64(os.Getpagesize()), err
}

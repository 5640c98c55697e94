package acl

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/cordon/cordon/internal/realpath"
)

// OpenJournal returns the journal of the sandbox that owns scratch. Its file
// is in dir, where no command may write.
func OpenJournal(dir, scratch string) (*Journal, error) {
	started, err := startOf(windows.CurrentProcess())
	return &Journal{filepath.Join(dir, journalName), native{}, process{windows.GetCurrentProcessId(), started}, scratch}, err
}

// KindOf says what is at path. What cannot be examined counts as a file, so
// that editing it gives the reason.
func KindOf(path string) Kind {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Absent
	case err == nil && (info.IsDir() || realpath.MayBeLink(info.Mode())):
		return Directory
	}
	return File
}

// Pin keeps path from being deleted or moved, by anyone, until it is closed.
func Pin(path string) (*os.File, error) {
	h, err := open(path, windows.FILE_LIST_DIRECTORY, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE)
	if err != nil {
		return nil, &fs.PathError{Op: "holding", Path: path, Err: err}
	}
	return os.NewFile(uintptr(h), path), nil
}

// open fails if a link now leads path somewhere other than where it was judged to be.
func open(path string, access, share uint32) (windows.Handle, error) {
	const literal = `\\?\` // no limit on length, and no name is special
	name, err := windows.UTF16PtrFromString(literal + path)
	if err != nil {
		return 0, err
	}
	h, err := windows.CreateFile(name, access, share, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return 0, err
	}
	final := make([]uint16, windows.MAX_LONG_PATH)
	if _, err = windows.GetFinalPathNameByHandle(h, &final[0], uint32(len(final)), 0); err == nil && !strings.EqualFold(windows.UTF16ToString(final), literal+path) {
		err = errMoved{}
	}
	if err != nil {
		_ = windows.CloseHandle(h)
	}
	return h, err
}

// errMoved counts as absence: what was at the path is no longer there.
type errMoved struct{}

func (errMoved) Error() string { return "a link now leads it elsewhere" }
func (errMoved) Unwrap() error { return fs.ErrNotExist }

type native struct{}

func (native) edit(path string, change func(l *list, isDir bool)) error {
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	h, err := open(path, windows.READ_CONTROL|windows.WRITE_DAC|windows.FILE_READ_ATTRIBUTES, shareAll)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(h) //nolint:errcheck // nothing is buffered
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(h, &info); err != nil {
		return err
	}
	descriptor, err := windows.GetSecurityInfo(h, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	l, present, err := listIn(descriptor)
	if err != nil {
		return err
	}
	before := len(l.entries)
	if change(&l, info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0); len(l.entries) == before {
		return nil
	} else if !present {
		return errors.New("it has no access control list, as on FAT and exFAT, so anyone may change it")
	}
	data, err := l.bytes()
	if err != nil {
		return err
	}
	what := windows.SECURITY_INFORMATION(windows.DACL_SECURITY_INFORMATION)
	if control, _, _ := descriptor.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		what |= windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetSecurityInfo(h, windows.SE_FILE_OBJECT, what, nil, nil, (*windows.ACL)(unsafe.Pointer(&data[0])), nil)
}

func listIn(descriptor *windows.SECURITY_DESCRIPTOR) (l list, present bool, err error) {
	dacl, _, err := descriptor.DACL()
	if dacl == nil || err != nil {
		return list{}, false, nil // the error says only that there is none
	}
	start := (*byte)(unsafe.Pointer(dacl))
	size := le.Uint16(unsafe.Slice(start, listHeader)[2:])
	l, err = parseList(slices.Clone(unsafe.Slice(start, size)))
	return l, true, err
}

func (native) running(p process) bool {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, p.ID)
	if err != nil {
		return !errors.Is(err, windows.ERROR_INVALID_PARAMETER) // in doubt, its denials must stay
	}
	defer windows.CloseHandle(h) //nolint:errcheck // nothing was written
	state, _ := windows.WaitForSingleObject(h, 0)
	started, err := startOf(h)
	return state != windows.WAIT_OBJECT_0 && (err != nil || started == p.Started)
}

func startOf(process windows.Handle) (int64, error) {
	var started, other windows.Filetime
	err := windows.GetProcessTimes(process, &started, &other, &other, &other)
	return started.Nanoseconds(), os.NewSyscallError("GetProcessTimes", err)
}

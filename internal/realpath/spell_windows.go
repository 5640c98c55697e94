package realpath

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// normalize undoes the spellings that Win32 accepts for one file: a device
// prefix, a small drive letter, forward slashes, a stream's name, and
// trailing dots and spaces. Win32 takes ".." lexically, before any link.
func normalize(path string) string {
	path = filepath.Clean(stripPrefix(filepath.FromSlash(path)))
	volume := filepath.VolumeName(path)
	names := strings.Split(path[len(volume):], `\`)
	for i, name := range names {
		name, _, _ = strings.Cut(name, ":")
		names[i] = strings.TrimRight(name, ". ")
	}
	if len(volume) == len("C:") {
		volume = strings.ToUpper(volume)
	}
	return volume + strings.Join(names, `\`)
}

func stripPrefix(path string) string {
	for _, prefix := range []string{`\\?\`, `\\.\`, `\??\`} {
		rest, ok := strings.CutPrefix(path, prefix)
		switch {
		case ok && len(rest) > 1 && rest[1] == ':':
			return rest
		case ok && len(rest) > 4 && strings.EqualFold(rest[:4], `UNC\`):
			return `\\` + rest[4:]
		}
	}
	return path
}

// spell asks the file system for an existing file's path, which settles case,
// 8.3 names and substituted drives.
func spell(path string) string {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return path
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	const flags = windows.FILE_FLAG_BACKUP_SEMANTICS | windows.FILE_FLAG_OPEN_REPARSE_POINT
	h, err := windows.CreateFile(name, 0, share, nil, windows.OPEN_EXISTING, flags, 0)
	if err != nil {
		return path
	}
	defer windows.CloseHandle(h) //nolint:errcheck // nothing was written
	for size := uint32(windows.MAX_PATH); ; {
		buf := make([]uint16, size)
		n, err := windows.GetFinalPathNameByHandle(h, &buf[0], size, 0)
		if err != nil {
			return path
		}
		if n < size {
			return stripPrefix(windows.UTF16ToString(buf))
		}
		size = n + 1
	}
}

package selfcheck

import "golang.org/x/sys/windows"

// changePermissions only asks for the right, which is when Windows decides.
func changePermissions(path string) error {
	h, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.WRITE_DAC, windows.FILE_SHARE_READ, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return err
	}
	return windows.CloseHandle(h)
}

package selfcheck

import "golang.org/x/sys/windows"

// These only ask for the right, which is when Windows decides.

func changePermissions(path string) error {
	return granted(windows.CreateFile(windows.StringToUTF16Ptr(path), windows.WRITE_DAC, windows.FILE_SHARE_READ, nil, windows.OPEN_EXISTING, 0, 0))
}

func maySignal(pid int) error {
	return granted(windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(pid)))
}

func granted(h windows.Handle, err error) error {
	if err == nil {
		_ = windows.CloseHandle(h)
	}
	return err
}

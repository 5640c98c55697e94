package launch

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

type pipeListener struct {
	name      string
	security  *windows.SecurityAttributes
	next      windows.Handle // the instance that waits for a stub
	connected windows.Handle // an event
	closing   windows.Handle // another
	closed    atomic.Bool
}

// Listen opens a named pipe, called after name, that only this user may open.
// A confined process may not: the user is not among the SIDs that it writes as.
func Listen(name string) (Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	descriptor, err := windows.SecurityDescriptorFromString("D:P(A;;GA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return nil, err
	}
	l := &pipeListener{name: `\\.\pipe\` + name, security: &windows.SecurityAttributes{SecurityDescriptor: descriptor}}
	l.security.Length = uint32(unsafe.Sizeof(*l.security))
	var errs [3]error
	l.next, errs[0] = l.instance(windows.FILE_FLAG_FIRST_PIPE_INSTANCE)
	l.connected, errs[1] = windows.CreateEvent(nil, 1, 0, nil)
	l.closing, errs[2] = windows.CreateEvent(nil, 1, 0, nil)
	if err := errors.Join(errs[:]...); err != nil {
		l.release()
		return nil, os.NewSyscallError("opening "+l.name, err)
	}
	return l, nil
}

func (l *pipeListener) instance(flags uint32) (windows.Handle, error) {
	const buffer = 1 << 16
	return windows.CreateNamedPipe(windows.StringToUTF16Ptr(l.name), windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_OVERLAPPED|flags,
		windows.PIPE_REJECT_REMOTE_CLIENTS, windows.PIPE_UNLIMITED_INSTANCES, buffer, buffer, 0, l.security)
}

func (l *pipeListener) release() {
	for _, h := range []windows.Handle{l.next, l.connected, l.closing} {
		_ = windows.CloseHandle(h)
	}
}

func (l *pipeListener) address() string { return l.name }

// Close leaves it to accept to free the handles that it may be waiting on.
func (l *pipeListener) Close() error {
	if l.closed.Swap(true) {
		return nil
	}
	return windows.SetEvent(l.closing)
}

func (l *pipeListener) accept() (Conn, error) {
	wait := &windows.Overlapped{HEvent: l.connected}
	if errors.Is(windows.ConnectNamedPipe(l.next, wait), windows.ERROR_IO_PENDING) {
		if which, _ := windows.WaitForMultipleObjects([]windows.Handle{l.closing, l.connected}, false, windows.INFINITE); which == windows.WAIT_OBJECT_0 {
			_ = windows.CancelIoEx(l.next, wait)
		}
		_ = windows.GetOverlappedResult(l.next, wait, new(uint32), true)
	} // after any other failure, so does the first read
	if state, _ := windows.WaitForSingleObject(l.closing, 0); state == windows.WAIT_OBJECT_0 {
		l.release()
		return nil, net.ErrClosed
	}
	next, err := l.instance(0)
	if err != nil {
		return nil, err
	}
	conn := &pipe{peerOf: windows.GetNamedPipeClientProcessId, handle: l.next, File: os.NewFile(uintptr(l.next), l.name)}
	l.next = next
	return conn, nil
}

type pipe struct {
	*os.File
	handle windows.Handle
	peerOf func(windows.Handle, *uint32) error
}

func (p *pipe) peer() (int, error) {
	var pid uint32
	err := p.peerOf(p.handle, &pid)
	return int(pid), err
}

func dial(name string) (Conn, error) {
	const anonymous = windows.SECURITY_SQOS_PRESENT | windows.SECURITY_ANONYMOUS // or the server could act as this process
	path, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		h, err := windows.CreateFile(path, windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, anonymous, 0)
		if err == nil {
			return &pipe{peerOf: windows.GetNamedPipeServerProcessId, handle: h, File: os.NewFile(uintptr(h), name)}, nil
		} else if !errors.Is(err, windows.ERROR_PIPE_BUSY) || time.Now().After(deadline) {
			return nil, err
		}
	}
}

package launch

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/cordon/cordon/policy"
)

// Job is a job object that only this process holds. What is in it cannot
// leave, and ends when this process does.
type Job struct{ handle windows.Handle }

// NewJob makes the job of a whole sandbox.
func NewJob() (*Job, error) {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	return newJob(&limits)
}

func newJob(limits *windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION) (*Job, error) {
	h, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateJobObject", err)
	}
	defer pin(limits)()
	if _, err := windows.SetInformationJobObject(h, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits))); err != nil {
		_ = windows.CloseHandle(h)
		return nil, os.NewSyscallError("SetInformationJobObject", err)
	}
	return &Job{h}, nil
}

// Follow puts a stub in a job of its own inside j. The stub has started
// nothing yet, so its command is born there.
func (j *Job) Follow(pid int, caps policy.Limits) (*Job, error) {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	if basic := &limits.BasicLimitInformation; caps.Processes > 0 {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
		basic.ActiveProcessLimit = uint32(caps.Processes) + 1 // and the stub
	}
	if caps.Memory > 0 {
		limits.BasicLimitInformation.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
		limits.JobMemoryLimit = uintptr(caps.Memory)
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return nil, os.NewSyscallError("OpenProcess", err)
	}
	defer windows.CloseHandle(process) //nolint:errcheck // nothing was written
	own, err := newJob(&limits)
	if err != nil {
		return nil, err
	}
	for _, job := range []*Job{j, own} { // the outer one first
		if err := windows.AssignProcessToJobObject(job.handle, process); err != nil {
			own.Release()
			return nil, os.NewSyscallError("AssignProcessToJobObject", err)
		}
	}
	return own, nil
}

// Wait has nothing to wait for: a stub reports when its command has ended,
// unless it was killed.
func (j *Job) Wait(reported bool) (killed bool) { return !reported }

// Kill ends every process in the job, and waits a while for them to go.
func (j *Job) Kill() {
	_ = windows.TerminateJobObject(j.handle, 1)
	for deadline := time.Now().Add(10 * time.Second); j.active() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func (j *Job) active() uint32 {
	accounts := new(struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_         [4]int64
		_, _      uint32
		processes uint32
		_         uint32
	})
	defer pin(accounts)()
	_ = windows.QueryInformationJobObject(j.handle, windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(accounts)), uint32(unsafe.Sizeof(*accounts)), nil)
	return accounts.processes
}

// Release closes the job.
func (j *Job) Release() { _ = windows.CloseHandle(j.handle) }

// pin keeps in place what x/sys takes by its address, as an integer.
func pin(pointer any) (unpin func()) {
	var p runtime.Pinner
	p.Pin(pointer)
	return p.Unpin
}

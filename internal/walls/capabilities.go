//go:build linux && (amd64 || arm64)

package walls

import (
	"os"

	"golang.org/x/sys/unix"
)

// rootKeeps is what root needs to unpack archives and use files of any owner
// where the policy allows. None of it passes a mount, Landlock or seccomp.
const rootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID | 1<<unix.CAP_NET_BIND_SERVICE

// ForgoPrivileges keeps the calling thread, and all that it starts, from ever
// gaining one.
func ForgoPrivileges() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }

// DropCapabilities leaves the calling thread a command's capabilities. Under
// no_new_privs, running a program does not bring the others back.
func DropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	var keep uint32
	if os.Geteuid() == 0 {
		keep = held[0].Permitted & rootKeeps
	}
	// An empty inheritable set empties the ambient set too.
	return unix.Capset(&header, &(&[2]unix.CapUserData{{Effective: keep, Permitted: keep}})[0])
}

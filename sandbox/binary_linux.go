//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/internal/stub"
	"github.com/cordon/cordon/policy"
)

// binary is the program that serves as keeper and stub. It is named through
// /proc, so it stays the same program if its file is replaced.
type binary struct {
	host   string   // this process's directory in /proc
	own    string   // the program, as this process and its forks name it
	status *os.File // this process's in /proc, which each Run reads
	// trampoline returns the path of the program that starts the stub.
	trampoline func() (string, error)
}

// binaries and their descriptors last as long as the process does. A Cmd can be
// started at any time, and its Path must never come to mean another file.
var binaries struct {
	sync.Mutex
	known map[binaryKey]*binary
}

type binaryKey struct {
	device, inode uint64 // of the helper; zero for the host's own binary
	libraries     string
}

func findBinary(p *policy.Policy, helper string) (*binary, error) {
	key, name := binaryKey{libraries: libraryPath(p)}, "exe"
	if helper == "" && (!builtAsProgram() || !inExecutable()) {
		return nil, needsHelper()
	}
	pid, err := os.Readlink("/proc/self")
	if err != nil || pid != strconv.Itoa(os.Getpid()) {
		return nil, &SetupError{Err: errors.New("/proc does not show this process"), Remedy: "mount the /proc of its PID namespace"}
	}
	file := -1
	if helper != "" {
		path, err := vetHelper(p, helper)
		if err != nil {
			return nil, err
		}
		var stat unix.Stat_t
		if file, err = openHelper(path, &stat); err != nil {
			return nil, badHelper(helper, err)
		}
		key.device, key.inode, name = stat.Dev, stat.Ino, "fd/"+strconv.Itoa(file)
	}

	binaries.Lock()
	defer binaries.Unlock()
	if b, ok := binaries.known[key]; ok {
		_ = unix.Close(file)
		return b, nil
	}
	b := &binary{host: "/proc/" + pid, own: "/proc/self/" + name}
	if b.status, err = os.Open(b.host + "/status"); err != nil {
		_ = unix.Close(file)
		return nil, err
	}
	var made string
	b.trampoline = func() (path string, err error) {
		binaries.Lock()
		defer binaries.Unlock()
		if made == "" {
			made, err = b.seal(stub.Trampoline(b.host+"/"+name, "LD_LIBRARY_PATH="+key.libraries))
		}
		return made, err
	}
	if binaries.known == nil {
		binaries.known = map[binaryKey]*binary{}
	}
	binaries.known[key] = b
	return b, nil
}

func openHelper(path string, stat *unix.Stat_t) (int, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fd)
	if err := unix.Fstat(fd, stat); err != nil {
		return -1, err
	}
	const lowest = 10 // clear of the numbers that the keeper's own descriptors take
	return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, lowest)
}

// libraryPath is the part of the host's LD_LIBRARY_PATH that the stub may use.
// It starts unconfined, in a directory of the command's choosing.
func libraryPath(p *policy.Policy) string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || strings.ContainsAny(dir, ";$") || p.Check(dir).Access == policy.Write
	}), ":")
}

// seal puts a program in memory that nobody can change, and returns its path.
func (b *binary) seal(program []byte) (string, error) {
	const flags = unix.MFD_CLOEXEC | unix.MFD_ALLOW_SEALING
	fd, err := unix.MemfdCreate("cordon", flags|unix.MFD_EXEC)
	if errors.Is(err, unix.EINVAL) { // before Linux 6.3
		fd, err = unix.MemfdCreate("cordon", flags)
	}
	if err != nil {
		return "", &SetupError{Err: fmt.Errorf("making the launcher: %w", err), Remedy: "set vm.memfd_noexec below 2, or use Run"}
	}
	if _, err = unix.Write(fd, program); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	}
	if err != nil {
		return "", errors.Join(err, unix.Close(fd))
	}
	return b.host + "/fd/" + strconv.Itoa(fd), nil
}

// inExecutable reports whether this package's code lies in the executable. A
// plugin's does not, though its build information is the executable's.
var inExecutable = sync.OnceValue(func() bool {
	stat, err := procfs.ReadStat(os.Getpid())
	here := uint64(reflect.ValueOf(libraryPath).Pointer())
	return err != nil /* which is reported by name */ || stat.Number(procfs.StartCode) <= here && here < stat.Number(procfs.EndCode)
})

//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/cmdio"
	"github.com/cordon/cordon/internal/procfs"
	"github.com/cordon/cordon/internal/wire"
)

// direct is a command for which the host itself plays the stub's part.
type direct struct {
	*kept
	id       string
	client   *os.File
	lifeline *os.File
	streams  *cmdio.Streams
}

func (k *kept) start(cmd *exec.Cmd, id string) (_ running, err error) {
	request, err := k.request(cmd, id)
	if err != nil {
		return nil, err
	}
	d := &direct{kept: k, id: id}
	if d.streams, err = cmdio.Open(cmd); err != nil {
		return nil, err
	}
	if err = d.submit(request, cmd.SysProcAttr); err != nil {
		d.abandon()
		return nil, err
	}
	return d, nil
}

// started waits for the keeper's word, which other commands can delay.
func (d *direct) started(ctx context.Context) error {
	stop := context.AfterFunc(ctx, d.release)
	reply, err := d.reply()
	switch {
	case !stop():
		err = ctx.Err()
	case reply.Stage == wire.Failed:
		err = refusalError(&reply)
	}
	if err != nil {
		d.abandon()
		return err
	}
	d.streams.Start()
	return nil
}

func (d *direct) abandon() {
	d.streams.Abandon()
	d.release()
}

func (k *kept) request(cmd *exec.Cmd, id string) (r *wire.Request, err error) {
	r = &wire.Request{Sandbox: k.keeper.ID, ID: id, Args: commandOf(cmd), Env: cmd.Environ(), Dir: cmd.Dir}
	if attr := cmd.SysProcAttr; attr != nil {
		if attr.Chroot != "" || attr.Credential != nil || attr.Cloneflags|attr.Unshareflags != 0 {
			return nil, errors.New("sandbox: a command cannot have a root, a user or namespaces of its own")
		}
		r.LeadsGroup = attr.Setsid || attr.Setpgid
	}
	if !filepath.IsAbs(r.Dir) {
		cwd, err := syscall.Getwd()
		if err != nil {
			return nil, os.NewSyscallError("getwd", err)
		}
		r.Dir = cwd + "/" + r.Dir // not cleaned, since ".." may follow a link
	}
	if r.Path, err = k.programOf(cmd); err == nil {
		r.Umask, err = k.binary.umask()
	}
	return r, err
}

// umask reads the umask without setting it, which other threads would see.
func (b *binary) umask() (int, error) {
	var status [128]byte
	_, _ = b.status.ReadAt(status[:], 0)
	mask, err := strconv.ParseUint(procfs.StatusField(status[:], "Umask"), 8, 32)
	return int(mask), err
}

func (d *direct) submit(request *wire.Request, attr *syscall.SysProcAttr) error {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return os.NewSyscallError("pipe", err)
	}
	defer unix.Close(pipe[0])
	d.lifeline = os.NewFile(uintptr(pipe[1]), "lifeline")
	fds, standard := []int{pipe[0]}, [3]int{-1, -1, -1}
	for slot, file := range d.streams.Files {
		if file != nil {
			request.Slots, fds = append(request.Slots, slot), append(fds, int(file.Fd()))
			if slot < len(standard) {
				standard[slot] = fds[len(fds)-1]
			}
		}
	}
	if len(d.streams.Files) >= wire.MaxDescriptors {
		return fmt.Errorf("sandbox: a command can have at most %d descriptors", wire.MaxDescriptors-1)
	}
	if request.Keyboard = wire.Keyboard(standard, false); attr != nil && attr.Setctty {
		request.Keyboard = attr.Ctty
	}

	var err error
	if d.client, err = d.keeper.Dial(); errors.Is(err, unix.ECONNREFUSED) {
		return ErrClosed
	} else if err != nil {
		return os.NewSyscallError("reaching the sandbox", err)
	}
	conn, _ := d.client.SyscallConn()
	if err := wire.Write(conn, request, fds...); err != nil && !errors.Is(err, unix.EPIPE) {
		return os.NewSyscallError("reaching the sandbox", err)
	}
	return nil
}

func (d *direct) reply() (reply wire.Reply, err error) {
	conn, _ := d.client.SyscallConn()
	if _, err := wire.Read(conn, &reply); err != nil {
		return reply, ErrClosed
	}
	return reply, nil
}

func (d *direct) release() { _, _ = d.client.Close(), d.lifeline.Close() }

func (d *direct) signal(sig syscall.Signal) error {
	if _, err := d.lifeline.Write([]byte{byte(sig)}); err != nil {
		return os.ErrProcessDone
	}
	return nil
}

func (d *direct) wait() (Result, error) {
	defer d.lifeline.Close()
	reply, err := d.reply()
	if err == nil {
		d.keeper.Reuse(d.client)
	} else {
		_ = d.client.Close()
	}
	r := resultOfStatus(reply.Status)
	if err != nil { // the keeper has gone, and its commands with it
		r = Result{ExitCode: -1, Signal: syscall.SIGKILL}
	} else if reply.Noted {
		err = d.addRecord(&r, d.id)
	}
	if copyErr := d.streams.Wait(); err == nil {
		err = copyErr
	}
	if err == nil && d.plan.Records() { // a job that held the output may have added to the record
		_ = d.addRecord(&r, d.id)
	}
	return r, err
}

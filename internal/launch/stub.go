//go:build darwin || linux || windows

package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// TakeOver does not return if this process was started as a stub.
func TakeOver() {
	if t, ok := ParseTicket(os.Args); ok {
		os.Exit(t.redeem())
	}
	if isStubCopy() { // it must never go on to the host's main
		os.Exit(fail(StatusFailed, errors.New("the command line was replaced after the command was wrapped")))
	}
}

func fail(status int, err error) int {
	fmt.Fprintln(os.Stderr, "cordon:", err)
	return status
}

func (t Ticket) redeem() (status int) {
	conn, err := dial(t.Address)
	if err != nil {
		return fail(StatusFailed, fmt.Errorf("%w: %w", errClosed, err))
	}
	defer conn.Close()
	if pid, err := conn.peer(); err != nil || pid != t.Host { // whoever has taken the address since
		return fail(StatusFailed, errClosed)
	}
	var a answer
	out := gob.NewEncoder(conn)
	if out.Encode(hello{t.ID, t.Key}) != nil || gob.NewDecoder(conn).Decode(&a) != nil {
		return fail(StatusFailed, errClosed)
	} else if a.Refusal != "" {
		return fail(StatusFailed, errors.New(a.Refusal))
	}

	var r report
	status, err = run(t, a.Orders)
	if notRun, ok := errors.AsType[*fs.PathError](err); ok && errors.As(notRun, &r.Errno) {
		if status = statusNotRun; errors.Is(r.Errno, fs.ErrNotExist) {
			status = statusNotFound
		}
		fail(status, fmt.Errorf("%q: %w", t.Path, r.Errno))
	} else if err != nil {
		status, r.Failure = fail(StatusFailed, err), err.Error()
	}
	_ = out.Encode(r)
	return status
}

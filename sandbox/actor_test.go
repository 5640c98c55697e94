package sandbox_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The test binary is also the command that tests confine. As the actor, it
// takes each argument as one step, such as "rename a b", and tries them all.
const (
	actorFlag = "-act"
	acting    = "acting\n"
)

var self, _ = os.Executable()

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == actorFlag {
		syscall.Exit(act(os.Args[2:])) // os.Exit lingers under the race detector
	}
	prepareHost()
	os.Exit(m.Run())
}

func act(script []string) (status int) {
	fmt.Fprint(os.Stderr, acting)
	for _, line := range script {
		words := strings.Fields(line)
		step, ok := steps[words[0]]
		if !ok {
			step = platformSteps[words[0]]
		}
		if err := step(words[1:]); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", line, err)
			status = 1
		}
	}
	return status
}

func actor(script ...string) *exec.Cmd {
	return exec.Command(self, append([]string{actorFlag}, script...)...)
}

func atoi(s string) int { n, _ := strconv.Atoi(s); return n }

func writeWith(flags int) func([]string) error {
	return func(a []string) error {
		f, err := os.OpenFile(a[0], os.O_WRONLY|flags, 0o666)
		if err == nil {
			_, err = f.WriteString("written\n")
			err = errors.Join(err, f.Close())
		}
		return err
	}
}

var steps = map[string]func(args []string) error{
	"write":    writeWith(os.O_CREATE),
	"append":   writeWith(os.O_APPEND),
	"truncate": func(a []string) error { return os.Truncate(a[0], 0) },
	"remove":   func(a []string) error { return os.RemoveAll(a[0]) },
	"rename":   func(a []string) error { return os.Rename(a[0], a[1]) },
	"mkdir":    func(a []string) error { return os.MkdirAll(a[0], 0o777) },
	"symlink":  func(a []string) error { return os.Symlink(a[0], a[1]) },
	"link":     func(a []string) error { return os.Link(a[0], a[1]) },
	"chmod":    func(a []string) error { return os.Chmod(a[0], 0o500) },
	"chtimes":  func(a []string) error { return os.Chtimes(a[0], time.Unix(86400, 0), time.Unix(86400, 0)) },
	"chdir":    func(a []string) error { return os.Chdir(a[0]) },
	"exit":     func(a []string) error { syscall.Exit(atoi(a[0])); return nil },
	"say":      func(a []string) error { _, err := fmt.Println(strings.Join(a, " ")); return err },
	"getenv":   func(a []string) error { _, err := fmt.Println(os.Getenv(a[0])); return err },
	"cat":      func([]string) error { _, err := io.Copy(os.Stdout, os.Stdin); return err },
	"sleep":    func([]string) error { time.Sleep(time.Minute); return nil },
	"read": func(a []string) error {
		data, err := os.ReadFile(a[0])
		fmt.Print(string(data))
		return err
	},
	"list": func(a []string) error {
		entries, err := os.ReadDir(a[0])
		fmt.Println(entries)
		return err
	},
	"await": func(a []string) (err error) {
		for range 4000 {
			if _, err = os.Stat(a[0]); err == nil {
				break
			}
			time.Sleep(5 * time.Millisecond)
		}
		return err
	},
	"temp": func([]string) error {
		f, err := os.CreateTemp("", "")
		if err == nil {
			fmt.Println(f.Name())
		}
		return err
	},
	"send": func(a []string) error {
		conn, err := net.DialTimeout(a[0], a[1], 2*time.Second)
		if err == nil {
			_, err = conn.Write([]byte("x"))
		}
		return err
	},
	"fetch": func(a []string) error {
		conn, err := net.DialTimeout(a[0], a[1], 2*time.Second)
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	},
	// serve greets every client, and publishes its address in a file.
	"serve": func(a []string) error {
		l, err := net.Listen(a[0], a[1])
		if err != nil {
			return err
		}
		go greet(l)
		return errors.Join(os.WriteFile(a[2]+".new", []byte(l.Addr().String()), 0o666), os.Rename(a[2]+".new", a[2]))
	},
	"fetch-published": func(a []string) error {
		address, _ := os.ReadFile(a[1])
		conn, err := net.Dial(a[0], string(address))
		if err == nil {
			_, err = io.Copy(os.Stdout, conn)
		}
		return err
	},
	// detach starts another actor, whose steps are separated by commas.
	"detach": func(a []string) error {
		script := strings.Split(strings.Join(a, " "), ",")
		if a[0] == "detach" { // twice over leaves an orphan
			script = []string{strings.Join(a, " ")}
		}
		cmd := actor(script...)
		detach(cmd)
		return cmd.Start()
	},
}

func greet(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		_, _ = conn.Write([]byte("hello\n"))
		_ = conn.Close()
	}
}

package launch

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

var errClosed = errors.New("the sandbox has closed")

// Conn is a connection between a stub and its host.
type Conn interface {
	io.ReadWriteCloser
	peer() (pid int, err error)
}

// Listener is where stubs reach their host.
type Listener interface {
	io.Closer
	address() string
	accept() (Conn, error) // net.ErrClosed once it is closed
}

// Tree is a command and everything that it starts.
type Tree interface {
	// Wait is called when the stub has hung up, with or without a report. It
	// waits for the command itself, and says whether that was killed.
	Wait(reported bool) (killed bool)
	Kill()
	Release()
}

// Config is a Server's link to its backend.
type Config struct {
	Follow func(pid int, id string) (Tree, error)
	Orders func(id string) Orders
}

// Outcome is what the host knows of a command that has ended.
type Outcome struct {
	NotRun   error // a syscall.Errno is the program's fault; any other, the sandbox's
	TimedOut bool
}

type command struct {
	tree    Tree
	done    chan struct{}
	outcome Outcome
}

// Server gives stubs their orders, and follows their commands.
type Server struct {
	config   Config
	listener Listener
	secret   string
	serving  sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	conns    map[Conn]bool
	commands map[string]*command
	ended    []string // oldest first
}

// Serve answers stubs on l until Close.
func Serve(l Listener, config Config) *Server {
	s := &Server{config: config, listener: l, secret: rand.Text(), conns: map[Conn]bool{}, commands: map[string]*command{}}
	s.serving.Go(func() {
		for {
			if conn, err := l.accept(); err == nil {
				s.serving.Go(func() { s.serve(conn) })
			} else if errors.Is(err, net.ErrClosed) {
				return
			} else {
				time.Sleep(time.Millisecond) // out of descriptors
			}
		}
	})
	return s
}

// Ticket returns a ticket for one start of a command.
func (s *Server) Ticket(id, path string, args []string) Ticket {
	return Ticket{Address: s.listener.address(), Host: os.Getpid(), ID: id, Key: s.key(id), Path: path, Args: args}
}

// Issued reports whether t is one of this server's.
func (s *Server) Issued(t Ticket) bool { return hmac.Equal([]byte(t.Key), []byte(s.key(t.ID))) }

// key keeps a command, which may be able to connect, from speaking for another.
func (s *Server) key(id string) string {
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write([]byte(id))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (s *Server) serve(conn Conn) {
	defer conn.Close()
	if !s.track(conn, true) {
		return
	}
	defer s.track(conn, false)
	const mostBytes = 1 << 16
	in, out := gob.NewDecoder(io.LimitReader(conn, mostBytes)), gob.NewEncoder(conn)
	var h hello
	if in.Decode(&h) != nil {
		return
	}
	c, err := s.admit(conn, h)
	if err != nil {
		_ = out.Encode(answer{Refusal: err.Error()})
		_ = in.Decode(new(report)) // on Windows, hanging up first could lose the answer
		return
	}
	defer s.retire(h.ID, c)

	orders := s.config.Orders(h.ID)
	if orders.WallTime > 0 {
		killed := make(chan struct{})
		timer := time.AfterFunc(orders.WallTime, func() { c.tree.Kill(); close(killed) })
		defer func() {
			if c.outcome.TimedOut = !timer.Stop(); c.outcome.TimedOut {
				<-killed
			}
		}()
	}
	var r report
	reported := out.Encode(answer{Orders: orders}) == nil && in.Decode(&r) == nil
	if r.Errno != 0 {
		c.outcome.NotRun = r.Errno
	} else if r.Failure != "" {
		c.outcome.NotRun = errors.New(r.Failure)
	}
	if c.tree.Wait(reported) {
		c.tree.Kill()
	}
}

// track notes that conn has opened or closed, and reports whether the Server is open.
func (s *Server) track(conn Conn, open bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open {
		s.conns[conn] = true
	} else {
		delete(s.conns, conn)
	}
	return !s.closed
}

func (s *Server) admit(conn Conn, h hello) (*command, error) {
	pid, err := conn.peer()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		return nil, err
	case s.closed:
		return nil, errClosed
	case !s.Issued(Ticket{ID: h.ID, Key: h.Key}):
		return nil, errors.New("the command belongs to another sandbox")
	case s.commands[h.ID] != nil:
		return nil, errors.New("the command has run already; wrap a new one")
	}
	c := &command{done: make(chan struct{})}
	if c.tree, err = s.config.Follow(pid, h.ID); err == nil {
		s.commands[h.ID] = c
	}
	return c, err
}

func (s *Server) retire(id string, c *command) {
	const kept = 1000
	close(c.done)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended = append(s.ended, id); len(s.ended) > kept {
		s.commands[s.ended[0]].tree.Release()
		delete(s.commands, s.ended[0])
		s.ended = s.ended[1:]
	}
}

// Outcome waits for a command to end. ok is false if its stub never got
// orders, or if a thousand commands have ended since.
func (s *Server) Outcome(id string) (_ Outcome, ok bool) {
	s.mu.Lock()
	c := s.commands[id]
	s.mu.Unlock()
	if c == nil {
		return Outcome{}, false
	}
	<-c.done
	return c.outcome, true
}

// Kill ends a command's tree, even after the command itself has ended.
func (s *Server) Kill(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.commands[id]; c != nil && !s.closed {
		c.tree.Kill()
	}
}

// Close turns new stubs away, has killAll end every process in the sandbox,
// and returns when their commands are accounted for.
func (s *Server) Close(killAll func()) {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	_ = s.listener.Close()
	killAll()
	s.mu.Lock()
	for conn := range s.conns {
		_ = conn.Close()
	}
	s.mu.Unlock()
	s.serving.Wait()
	for _, c := range s.commands {
		c.tree.Release()
	}
}

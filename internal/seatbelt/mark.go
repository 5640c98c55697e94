package seatbelt

import (
	"crypto/rand"
	"errors"
	"strings"
	"time"
)

// Mark tags processes. macOS has nothing that holds a tree together, but no
// process can shed its profile, and the kernel will say whether that lets it
// look a service up. So a mark is the name of a service that does not exist.
type Mark string

// NewMark returns the mark of a new sandbox.
func NewMark() Mark { return Mark("cordon." + rand.Text()) }

// Command returns the mark of one of the sandbox's commands. id is a plain word.
func (m Mark) Command(id string) Mark { return m + "." + Mark(id) }

// commandIn is the inverse of Command.
func (m Mark) commandIn(text string) (id string, ok bool) {
	return strings.CutPrefix(text, string(m)+".")
}

// processes is the system as a sweep sees it.
type processes struct {
	list   func() ([]int, error) // those that have not ended
	marked func(pid int) (marked, exists bool)
	kill   func(pid int)
}

// sweep kills marked processes until none is left.
func (p processes) sweep(patience time.Duration) error {
	// A process that ends between the listing and the question may have left a
	// child, so such a pass proves nothing. On a busy machine most are like that.
	const enoughDoubtfulPasses = 20
	for doubtful, deadline := 0, time.Now().Add(patience); time.Now().Before(deadline); {
		pids, err := p.list()
		if err != nil {
			return err
		}
		var found, missed bool
		for _, pid := range pids {
			marked, exists := p.marked(pid)
			if marked {
				p.kill(pid)
			}
			found, missed = found || marked, missed || !exists
		}
		if doubtful++; found {
			doubtful = 0
			time.Sleep(time.Millisecond)
		} else if !missed || doubtful == enoughDoubtfulPasses {
			return nil
		}
	}
	return errors.New("some processes would not end")
}

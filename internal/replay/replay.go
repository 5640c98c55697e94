// Package replay gives each run of a command the same standard input. Without
// it, a second "tee file" would get the empty end of a pipe.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Max is the most bytes of a stream that are kept for another run.
const Max = 16 << 20

// Input is a command's standard input. Its runs must not overlap.
type Input struct {
	source io.Reader

	seeker io.Seeker // set if the source can be rewound
	start  int64

	stream  bool // set if it must be recorded instead
	kept    []byte
	lost    bool       // it passed Max
	end     error      // why the source has no more
	pending chan chunk // a read that an earlier run began
}

type chunk struct {
	data []byte
	err  error
}

// New wraps source, which may be nil.
func New(source io.Reader) *Input {
	in := &Input{source: source}
	if f, ok := source.(*os.File); ok {
		if info, err := f.Stat(); err != nil || info.Mode()&fs.ModeCharDevice != 0 {
			return in // a terminal: whoever types can type again
		}
	}
	if seeker, ok := source.(io.Seeker); ok {
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			in.seeker, in.start = seeker, start
		}
	}
	in.stream = source != nil && in.seeker == nil
	return in
}

// Repeatable reports whether another run would get all of the input.
func (in *Input) Repeatable() bool { return !in.lost }

// Open returns the input from its start. Call done when the run has ended: it
// reports a failure of the source, which the command took for the end of its input.
func (in *Input) Open() (stdin io.Reader, done func() error, err error) {
	if in.seeker != nil {
		_, err = in.seeker.Seek(in.start, io.SeekStart)
	}
	if !in.stream {
		return in.source, func() error { return nil }, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		defer w.Close()
		in.feed(ctx, w)
	}()
	return r, func() error {
		stop()
		r.Close()
		w.Close()
		<-fed
		if in.end == nil || errors.Is(in.end, io.EOF) {
			return nil
		}
		return fmt.Errorf("reading the command's input: %w", in.end)
	}, nil
}

// feed writes what was kept, and then more as it comes.
func (in *Input) feed(ctx context.Context, w io.Writer) {
	for data := in.kept; ; {
		if _, err := w.Write(data); err != nil || in.end != nil {
			return
		}
		if in.pending == nil {
			in.pending = make(chan chunk, 1)
			go read(in.source, in.pending)
		}
		select {
		case <-ctx.Done():
			return
		case c := <-in.pending:
			data, in.pending, in.end = c.data, nil, c.err
		}
		if in.lost = in.lost || len(in.kept)+len(data) > Max; in.lost {
			in.kept = nil
		} else {
			in.kept = append(in.kept, data...)
		}
	}
}

func read(source io.Reader, result chan<- chunk) {
	data := make([]byte, 32<<10)
	n, err := source.Read(data)
	result <- chunk{data[:n], err}
}

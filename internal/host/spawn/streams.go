package spawn

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"syscall"
	"time"

	"github.com/trvs/trvs/internal/host/spawn/child"
)

// streams joins a command to its caller. The command gets only pipes or a
// terminal of its own, never a file of the machine, which it could reopen or chmod.
type streams struct {
	theirs      [3]*os.File
	interactive bool
	lingers     bool
	closers     []func() error
}

func openStreams(job Job) (*streams, error) {
	cmd := job.Command
	s := &streams{interactive: Interactive(cmd), lingers: job.Lingers}
	var err error
	switch {
	case s.interactive && job.Role == child.Init: // a step opens the terminal, inside
	case s.interactive:
		err = s.openTerminal()
	case cmd.Terminal:
		err = s.openPipes(os.Stdin, os.Stdout, os.Stderr)
	default:
		err = s.openPipes(cmd.Stdin, cmd.Stdout, cmd.Stderr)
	}
	if err != nil {
		s.closeTheirs()
		return nil, errors.Join(fmt.Errorf("opening a command's streams: %w", err), s.finish())
	}
	return s, nil
}

func (s *streams) openPipes(stdin io.Reader, stdout, stderr io.Writer) (err error) {
	if s.theirs[0], err = s.feed(stdin); err != nil {
		return err
	}
	if s.theirs[1], err = s.collect(stdout); err != nil {
		return err
	}
	if stdout == nil && stderr == nil || stdout != nil && reflect.ValueOf(stdout).Comparable() && stdout == stderr {
		s.theirs[2] = s.theirs[1]
		return nil
	}
	s.theirs[2], err = s.collect(stderr)
	return err
}

func (s *streams) feed(from io.Reader) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if from == nil {
		return r, w.Close()
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.Copy(w, struct{ io.Reader }{from}) // a command need not read
		closeAll(w)
	}()
	s.closers = append(s.closers, func() error {
		closeAll(w)
		select {
		case <-done:
		case <-time.After(50 * time.Millisecond): // the reader itself is blocked
		}
		return nil
	})
	return r, nil
}

func (s *streams) collect(to io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.drain(r, to)
	return w, nil
}

// drain copies from, and closes it at the finish. After a failed write it goes
// on reading, so that the command is not held up.
func (s *streams) drain(from *os.File, to io.Writer) {
	out := &stickyWriter{to: to}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := io.Copy(out, struct{ io.Reader }{from})
		if raw, closed := from.SyscallConn(); closed == nil && errors.Is(err, os.ErrDeadlineExceeded) {
			_ = raw.Control(func(fd uintptr) { copyBuffered(out, int(fd)) })
		}
	}()
	s.closers = append(s.closers, func() error {
		_ = from.SetReadDeadline(time.Now())
		<-done
		if !s.lingers || s.interactive {
			closeAll(from)
			return out.err
		}
		_ = from.SetReadDeadline(time.Time{})
		go func() {
			_, _ = io.Copy(io.Discard, struct{ io.Reader }{from})
			closeAll(from)
		}()
		return out.err
	})
}

// copyBuffered copies what a pipe holds now, without waiting for a writer that has escaped.
func copyBuffered(to io.Writer, fd int) {
	const largestPipe = 16 << 20
	buf := make([]byte, 4<<10)
	for total := 0; total < largestPipe; {
		n, _ := syscall.Read(fd, buf)
		if n <= 0 {
			return
		}
		_, _ = to.Write(buf[:n])
		total += n
	}
}

// stickyWriter keeps the first error, and discards what follows it.
type stickyWriter struct {
	to  io.Writer
	err error
}

func (w *stickyWriter) Write(b []byte) (int, error) {
	if w.to != nil && w.err == nil {
		if _, err := w.to.Write(b); err != nil {
			w.err = fmt.Errorf("keeping a command's output: %w", err)
		}
	}
	return len(b), nil
}

func (s *streams) closeTheirs() { closeAll(s.theirs[:]...) }

// finish is called when the command has ended.
func (s *streams) finish() error {
	var errs []error
	for _, closer := range s.closers {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

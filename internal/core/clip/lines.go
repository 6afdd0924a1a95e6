package clip

import (
	"bytes"
	"io"
)

// maxHeld is the longest part of a line that [Lines] holds back.
const maxHeld = 64 << 10

// Lines writes one of several streams to a log, whole lines at a time, so that none breaks into another's line.
type Lines struct {
	To   io.Writer
	held []byte
}

// Write never fails.
func (l *Lines) Write(p []byte) (int, error) {
	whole := bytes.LastIndexByte(p, '\n') + 1
	if l.held = append(l.held, p[:whole]...); whole > 0 || len(l.held) > maxHeld {
		l.Flush()
	}
	l.held = append(l.held, p[whole:]...)
	return len(p), nil
}

// Flush writes a last line that has no end.
func (l *Lines) Flush() {
	_, _ = l.To.Write(l.held)
	l.held = l.held[:0]
}

// Package clip keeps a bounded part of an unbounded stream.
package clip

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/trvs/trvs/internal/core/text"
)

// Buffer keeps the first and last bytes written to it. It is safe for concurrent use.
type Buffer struct {
	mu               sync.Mutex
	maxHead, maxTail int
	head, tail       []byte
	total            int64
}

const (
	// A log past longLog gets the room for all of its [Log] at once, so that megabytes are not copied again and again.
	longLog = 256 << 10
	maxMark = 64
)

// New returns a buffer that keeps head bytes from the start and tail from the end.
func New(head, tail int) *Buffer { return &Buffer{maxHead: head, maxTail: tail} }

// Write never fails, so a command is never disturbed by printing too much.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total += int64(len(p))
	n := min(len(p), b.maxHead-len(b.head))
	if n > 0 && b.maxTail > 0 && len(b.head)+n > longLog {
		b.head = slices.Grow(b.head, b.maxHead+maxMark+b.maxTail-len(b.head))
	}
	b.head = append(b.head, p[:n]...)
	rest := last(p[n:], b.maxTail)
	if len(b.tail)+len(rest) > 2*b.maxTail {
		b.tail = b.tail[:copy(b.tail, last(b.tail, b.maxTail))]
	}
	b.tail = append(b.tail, rest...)
	return len(p), nil
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

// Log is what a buffer kept.
type Log struct {
	Data []byte
	Cut  bool
}

// Log returns what was kept, which must not be changed in place. Where a tail is kept, a line marks the gap before it.
func (b *Buffer) Log() Log {
	b.mu.Lock()
	defer b.mu.Unlock()
	tail := last(b.tail, b.maxTail)
	lost := b.total - int64(len(b.head)+len(tail))
	var mark []byte
	if lost > 0 && b.maxTail > 0 {
		mark = fmt.Appendf(nil, "\n[trvs: output truncated, %d bytes cut here]\n", lost)
	}
	data := append(append(b.head, mark...), tail...)
	b.head = slices.Clip(b.head) // the room after it is the log's now
	return Log{Data: data, Cut: lost > 0}
}

// Ending returns the last lines of the log without their colours, for an error message.
func (l Log) Ending() string {
	const maxLines, maxBytes = 15, 2000
	lines := strings.Split(string(last(bytes.TrimSpace(text.Colour().ReplaceAll(l.Data, nil)), maxBytes)), "\n")
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}

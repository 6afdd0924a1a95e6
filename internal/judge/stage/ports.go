package stage

import (
	"context"
	"sync"

	"github.com/trvs/trvs/internal/judge/task"
)

// Turns lets work that may listen on this machine's ports go one at a time,
// since it could otherwise reach another trial's server. Its zero value is ready.
type Turns struct {
	once sync.Once
	held chan struct{}
}

// Take waits for a turn, if the task needs one on this host.
func (q *Turns) Take(ctx context.Context, h *Host, t *task.Task) (done func(), err error) {
	if h.NoTurns || !t.SharesPorts() {
		return func() {}, nil
	}
	q.once.Do(func() { q.held = make(chan struct{}, 1) })
	select {
	case q.held <- struct{}{}:
		return func() { <-q.held }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// TestTurn waits until the task's test command may run.
func (s *Stage) TestTurn(ctx context.Context) (done func(), err error) {
	return s.testing.Take(ctx, s.Host, s.Task)
}

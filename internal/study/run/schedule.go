package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trvs/trvs/internal/judge/agent"
)

// Stop says why a schedule ended with trials still to run. It is empty if none is.
type Stop string

// The stops.
const (
	Interrupted Stop = "interrupted"
	OutOfTime   Stop = "the time budget is spent"
	OutOfTokens Stop = "the token budget is spent"
	ServiceDown Stop = "the model's service keeps failing"
)

// giveUpAfter is how many trials in a row the model's service may fail before no more are begun.
const giveUpAfter = 20

// Schedule runs trials on one machine.
type Schedule struct {
	Bench *Bench
	// Jobs is how many trials run at once.
	Jobs int
	// Deadline, if set, is when running agents are stopped. No trial is begun that, going by the others, would not end by then.
	Deadline time.Time
	// MaxTokens, if set, is the count after which no trial is begun.
	MaxTokens int64
	// Meter, if set, is told of each trial.
	Meter *Meter
}

type turn struct {
	side *Side
	Trial
	order int // among the sides
}

type sideTask struct {
	side *Side
	task string
}

// queue deals out turns, and decides when to stop.
type queue struct {
	*Schedule
	mu      sync.Mutex
	turns   []turn
	broken  map[sideTask]*Fault
	outages map[*Side]int
	tokens  int64
	took    time.Duration // by the scored trials, less preparing their tasks
	scored  int
	stop    Stop
	err     error
}

// Run runs the sides' trials. ctx and grace are as for [Bench.Try].
//
// Trials go in rounds: every task has its first before any has its second, so a
// run that stops early is still a fair sample. Sides take each task in turn,
// and a different side starts each time, so that drift meets them all alike.
func (s Schedule) Run(ctx, grace context.Context, sides ...*Side) (Stop, error) {
	q := &queue{Schedule: &s, turns: interleave(sides), broken: map[sideTask]*Fault{}, outages: map[*Side]int{}}
	s.Meter = cmp.Or(s.Meter, new(Meter))
	s.Meter.Expect(len(q.turns))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !s.Deadline.IsZero() {
		defer time.AfterFunc(time.Until(s.Deadline), cancel).Stop()
	}
	var workers sync.WaitGroup
	for range min(max(1, s.Jobs), len(q.turns)) {
		workers.Go(func() {
			for t, ok := q.next(ctx); ok; t, ok = q.next(ctx) {
				s.Meter.Begin()
				outcome, err := s.Bench.Try(ctx, grace, t.side, t.Trial)
				if !q.finish(t, outcome, err) {
					cancel()
				}
			}
		})
	}
	workers.Wait()
	return q.stop, q.err
}

func interleave(sides []*Side) (turns []turn) {
	for i, side := range sides {
		for _, t := range side.Trials {
			turns = append(turns, turn{side, t, i})
		}
	}
	byCell := func(a, b turn) int { return cmp.Or(a.Number-b.Number, strings.Compare(a.Task.Name, b.Task.Name)) }
	slices.SortStableFunc(turns, byCell)
	place := 0
	for i := range turns {
		if i > 0 && turns[i-1].Number != turns[i].Number {
			place = 0
		} else if i > 0 && turns[i-1].Task.Name != turns[i].Task.Name {
			place++
		}
		turns[i].order = (turns[i].order + place + turns[i].Number - 1) % len(sides)
	}
	slices.SortFunc(turns, func(a, b turn) int { return cmp.Or(byCell(a, b), a.order-b.order) })
	return turns
}

func (q *queue) next(ctx context.Context) (turn, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.turns) > 0 && q.broken[sideTask{q.turns[0].side, q.turns[0].Task.Name}] != nil {
		q.turns = q.turns[1:]
		q.Meter.Expect(-1)
	}
	if len(q.turns) == 0 {
		return turn{}, false
	}
	t := q.turns[0]
	switch usual := q.took / time.Duration(max(1, q.scored)); {
	case q.stop != "" || q.err != nil:
	case !q.Deadline.IsZero() && time.Until(q.Deadline) <= usual:
		q.stop = OutOfTime
	case ctx.Err() != nil:
		q.stop = Interrupted
	case q.MaxTokens > 0 && q.tokens >= q.MaxTokens:
		q.stop = OutOfTokens
	case q.outages[t.side] >= giveUpAfter:
		q.stop = ServiceDown
	default:
		q.turns = q.turns[1:]
		return t, true
	}
	return turn{}, false
}

// finish records what came of a turn, and reports whether the schedule can go on.
func (q *queue) finish(t turn, o Outcome, err error) bool {
	if err == nil && q.repeats(t, o) {
		q.Meter.Abandon()
		q.Meter.Expect(-1)
		return true
	}
	if err == nil {
		err = q.record(t, o)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		q.Meter.Abandon()
		switch {
		case !errors.Is(err, context.Canceled):
			q.err = cmp.Or(q.err, err)
		case !q.Deadline.IsZero() && time.Until(q.Deadline) <= 0:
			q.stop = cmp.Or(q.stop, OutOfTime)
		default:
			q.stop = cmp.Or(q.stop, Interrupted)
		}
		return false
	}
	q.tokens += o.Tokens()
	if o.Scored() {
		q.outages[t.side], q.scored = 0, q.scored+1
		q.took += time.Duration((o.AgentSeconds + o.JudgeSeconds) * float64(time.Second))
	} else if o.Fault.Cause == agent.ModelService {
		q.outages[t.side]++
	}
	q.Meter.End(t.side.Name, o.Entry)
	return true
}

// record says a task's fault again after a trial that was already under way, since any later entry clears it.
func (q *queue) record(t turn, o Outcome) error {
	if err := t.side.Record(o); err != nil || o.Trial == 0 {
		return err
	}
	again := newEntry(t.Task.Name, 0, nil)
	q.mu.Lock()
	again.Fault = q.broken[sideTask{t.side, t.Task.Name}]
	q.mu.Unlock()
	if again.Fault == nil {
		return nil
	}
	return t.side.Record(Outcome{Entry: again})
}

// repeats notes a fault of a whole task, and reports whether it is old news that cost nothing.
func (q *queue) repeats(t turn, o Outcome) bool {
	if o.Trial != 0 {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	key := sideTask{t.side, t.Task.Name}
	known := q.broken[key] != nil
	q.broken[key] = o.Fault
	return known && o.Usage == nil
}

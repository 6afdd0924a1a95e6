package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trvs/trvs/internal/core/stop"
)

// Schedule runs trials on one machine.
type Schedule struct {
	Harness *Harness
	// Jobs is how many trials run at once.
	Jobs int
	stop.Limits
	// Meter, if set, is told of each trial.
	Meter *Meter
}

// Turn is a trial of one of several sides.
type Turn struct {
	Side int // its place among them
	Trial
	order int // among the sides' trials of this task and number
}

func (t Turn) fresh() int {
	if t.Kept != nil {
		return 0
	}
	return 1
}

type sideTask struct {
	side int
	task string
}

// queue deals out turns, and decides when to stop.
type queue struct {
	*Schedule
	sides []*Side

	mu      sync.Mutex
	turns   []Turn
	broken  map[sideTask]*Fault
	rule    stop.Rule
	stopped stop.Reason
	err     error
}

// Run runs the sides' trials in their [Order]. ctx and grace are as for [Harness.Try].
func (s Schedule) Run(ctx, grace context.Context, sides ...*Side) (stop.Reason, error) {
	q := &queue{Schedule: &s, sides: sides, turns: Order(sides), broken: map[sideTask]*Fault{}, rule: stop.Rule{Limits: s.Limits}}
	s.Meter = cmp.Or(s.Meter, new(Meter))
	s.Meter.Expect(len(q.turns))
	q.rule.Tokens = s.Meter.Read().Tokens // of this command's earlier schedules
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !s.Deadline.IsZero() {
		defer time.AfterFunc(time.Until(s.Deadline), cancel).Stop()
	}
	var workers sync.WaitGroup
	for range min(max(1, s.Jobs), len(q.turns)) {
		workers.Go(func() {
			for t, ok := q.next(ctx); ok; t, ok = q.next(ctx) {
				s.Meter.running(1)
				outcome, err := s.Harness.take(ctx, grace, sides[t.Side], t.Trial)
				if !q.finish(t, outcome, err) {
					cancel()
				}
			}
		})
	}
	workers.Wait()
	return q.stopped, q.err
}

// Order returns the sides' trials in the order in which they begin.
//
// Trials go in rounds: every task has its first before any has its second, so a
// run that stops early is still a fair sample. Sides take each task in turn,
// and a different side starts each time, so that drift meets them all alike.
// Work that was kept goes before all, since it needs no budget.
func Order(sides []*Side) (turns []Turn) {
	for i, side := range sides {
		for _, t := range side.Trials {
			turns = append(turns, Turn{i, t, i})
		}
	}
	byCell := func(a, b Turn) int { return cmp.Or(a.Number-b.Number, strings.Compare(a.Task.Name, b.Task.Name)) }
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
	slices.SortFunc(turns, func(a, b Turn) int { return cmp.Or(a.fresh()-b.fresh(), byCell(a, b), a.order-b.order) })
	return turns
}

func (q *queue) next(ctx context.Context) (Turn, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.turns) > 0 && q.broken[sideTask{q.turns[0].Side, q.turns[0].Task.Name}] != nil {
		q.turns = q.turns[1:]
		q.Meter.Expect(-1)
	}
	if len(q.turns) == 0 || q.err != nil {
		return Turn{}, false
	}
	if q.stopped = cmp.Or(q.stopped, q.rule.Reason(time.Now())); q.stopped == "" && ctx.Err() != nil {
		q.stopped = stop.Interrupted
	}
	if q.stopped != "" {
		return Turn{}, false
	}
	t := q.turns[0]
	q.turns = q.turns[1:]
	return t, true
}

// finish records what came of a turn, and reports whether the schedule can go on.
func (q *queue) finish(t Turn, o Outcome, err error) bool {
	if err == nil && q.repeats(t, o) {
		q.Meter.running(-1)
		q.Meter.Expect(-1)
		return true
	}
	if err == nil {
		err = q.record(t, o)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		q.Meter.running(-1)
		switch refusal := Refusal(err); {
		case refusal != "":
			// Other agents meet the same budget at their next request, and one that needs no more may still finish.
			q.rule.Count(stop.Trial{Side: t.Side, Refused: refusal})
			q.stopped = cmp.Or(q.stopped, refusal)
			return true
		case !errors.Is(err, context.Canceled):
			q.err = cmp.Or(q.err, err)
		case q.Overdue(time.Now()):
			q.stopped = cmp.Or(q.stopped, stop.OutOfTime)
		default:
			q.stopped = cmp.Or(q.stopped, stop.Interrupted)
		}
		return false
	}
	q.rule.Count(o.Counted(t.Side))
	q.Meter.End(q.sides[t.Side].Name, o.Entry)
	return true
}

// record says a task's fault again after a trial that was already under way, since any later entry clears it.
func (q *queue) record(t Turn, o Outcome) error {
	if err := q.sides[t.Side].Record(o); err != nil || o.Trial == 0 {
		return err
	}
	again := newEntry(t.Task.Name, 0, nil)
	q.mu.Lock()
	again.Fault = q.broken[sideTask{t.Side, t.Task.Name}]
	q.mu.Unlock()
	if again.Fault == nil {
		return nil
	}
	return q.sides[t.Side].Record(Outcome{Entry: again})
}

// repeats notes a fault of a whole task, and reports whether it is old news that cost nothing.
func (q *queue) repeats(t Turn, o Outcome) bool {
	if o.Trial != 0 {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	key := sideTask{t.Side, t.Task.Name}
	known := q.broken[key] != nil
	q.broken[key] = o.Fault
	return known && o.Usage == nil && o.Attempt == ""
}

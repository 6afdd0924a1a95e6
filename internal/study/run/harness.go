package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/stop"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Trial is one piece of work.
type Trial struct {
	Task   *task.Task
	Number int
	Precedent
	// Kept is the attempt whose work waits to be judged, if the journal has one.
	Kept *Attempt
}

// Precedent is what a task's first scored trial fixed for all its others. A zero field fixes nothing.
type Precedent struct {
	// Requirement is the object that lists the tests that had to pass.
	Requirement digest.Digest
	// Built digests the corpora that the task built.
	Built digest.Digest
}

// Precedent returns that of a task of the run.
func (r *Run) Precedent(task string) Precedent {
	i, _ := r.Index(task)
	return r.tasks[i].Precedent
}

// Attempter makes a trial's attempt. With an error it may still return what was spent.
type Attempter func(ctx context.Context, p *episode.Prepared, trial int) (*episode.Attempt, error)

// By returns the attempter that runs an agent.
func By(a *agent.Agent) Attempter {
	return func(ctx context.Context, p *episode.Prepared, trial int) (*episode.Attempt, error) {
		return p.Attempt(ctx, a, trial)
	}
}

// Side is one agent's part in a schedule.
type Side struct {
	// Name labels its lines of progress, where there are several sides.
	Name    string
	Trials  []Trial
	Attempt Attempter
	Format  evidence.Format
	// Folder takes the episodes. If it is nil, none is saved.
	Folder *evidence.Folder
	// Record finishes a trial. An error stops the schedule.
	Record func(Outcome) error
	// Writer is that of the run, if the side has one, and Agent is whom Attempt runs, if anyone.
	Writer *Writer
	Agent  *agent.Agent
	// Judge, if not nil, is asked where a score hangs on a model's judgement.
	Judge *agent.Agent
	// Ledger is nil where attempts cost nothing and come out the same each time, or where there is no run.
	Ledger Ledger
}

// Outcome is what came of a trial.
type Outcome struct {
	Entry
	// Receipt is nil if the trial was not judged, and Err then says why.
	Receipt *evidence.Receipt
	Err     error
	// Episode is set if the trial was judged, even if it could not be saved.
	Episode *episode.Episode
	// Recovered says that the work was kept from an earlier command, which paid for it.
	Recovered bool
	// Answered says that a model has answered this agent in some trial here.
	Answered bool
}

// Counted returns what the stop rule counts of the outcome. side is its place among the sides.
func (o *Outcome) Counted(side int) stop.Trial {
	t := o.Spent(side)
	if t.Answered = t.Answered || o.Answered; o.Recovered {
		t.Tokens = 0
	}
	return t
}

// Side returns the side that gives each of the tasks k scored trials in this run, or the run's own K if k is 0.
func (w *Writer) Side(tasks []*task.Task, k int, attempt Attempter) *Side {
	s := &Side{Writer: w, Attempt: attempt, Format: evidence.Native{}, Folder: w.Folder, Record: func(o Outcome) error { return w.Record(o.Entry) }}
	w.View(func(r *Run) { s.Trials = r.Lacking(tasks, cmp.Or(k, r.K)) })
	return s
}

// Lacking returns the trials that would give each of these tasks of the run k scored ones.
func (r *Run) Lacking(tasks []*task.Task, k int) (trials []Trial) {
	kept := r.kept()
	for _, t := range tasks {
		i, _ := r.Index(t.Name)
		for _, number := range r.lacking(i, k) {
			trials = append(trials, Trial{t, number, r.tasks[i].Precedent, kept[trialKey{t.Name, number}]})
		}
	}
	return trials
}

// Waiting returns the trials of these tasks whose work was kept, and waits to be judged.
func (r *Run) Waiting(tasks []*task.Task) (trials []Trial) {
	for _, a := range r.Unjudged() {
		i := slices.IndexFunc(tasks, func(t *task.Task) bool { return t.Name == a.Task })
		if i >= 0 && a.State == Kept && !r.wasDropped(a) {
			trials = append(trials, Trial{tasks[i], a.Trial, r.Precedent(a.Task), &a})
		}
	}
	return trials
}

// Harness runs trials on this machine, and prepares each task once for all sides. It is safe for concurrent use.
type Harness struct {
	Host *stage.Host
	// Supplied are the calling program's verifiers.
	Supplied verify.Table

	prepared sync.Map // preparedKey → func() (*episode.Prepared, error)
	leases   sync.Map // a task's name → *cache.Lease
	answered sync.Map // *agent.Agent → true
}

type preparedKey struct {
	name, id    string
	requirement digest.Digest
}

// Prepare returns the trial's task, ready and held to its precedent. objects holds the Requirement, if there is one.
func (h *Harness) Prepare(ctx context.Context, t Trial, objects store.Reader) (*episode.Prepared, error) {
	p, err := h.once(preparedKey{name: t.Task.Name, id: t.Task.ID}, func() (*episode.Prepared, error) { return episode.Prepare(ctx, h.Host, t.Task, h.Supplied) })
	if err == nil {
		err = sameCorpora(ctx, p, t.Built)
	}
	if err != nil || t.Requirement.IsZero() || p.Tests() == nil {
		return p, err
	}
	return h.once(preparedKey{t.Task.Name, t.Task.ID, t.Requirement}, func() (*episode.Prepared, error) {
		if p.Tests().Requirement().Document().Digest() == t.Requirement {
			return p, nil
		}
		data, err := store.Bytes(ctx, objects, t.Requirement, canon.MaxBytes)
		if err != nil {
			return nil, err
		}
		earlier, err := verify.ParseRequirement(data)
		if err != nil {
			return nil, err
		}
		return episode.PrepareAs(ctx, h.Host, t.Task, earlier, h.Supplied)
	})
}

func (h *Harness) once(key preparedKey, prepare func() (*episode.Prepared, error)) (*episode.Prepared, error) {
	f, _ := h.prepared.LoadOrStore(key, sync.OnceValues(prepare))
	p, err := f.(func() (*episode.Prepared, error))()
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		h.prepared.Delete(key) // that says nothing of the task
	}
	return p, err
}

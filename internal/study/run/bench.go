package run

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"syscall"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/runner"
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
	// Requirement, if not zero, is the object that lists the tests that the task's earlier trials had to pass.
	Requirement digest.Digest
	// Built, if not zero, digests the corpora that were built for those trials.
	Built digest.Digest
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
}

// Outcome is what came of a trial.
type Outcome struct {
	Entry
	// Receipt is nil if the trial was not judged, and Err then says why.
	Receipt *evidence.Receipt
	Err     error
}

// Side returns the side that gives each of the tasks k scored trials in this run, or the run's own K if k is 0.
func (w *Writer) Side(tasks []*task.Task, k int, attempt Attempter) *Side {
	s := &Side{Attempt: attempt, Format: evidence.Native{}, Folder: w.Folder, Record: func(o Outcome) error { return w.Record(o.Entry) }}
	w.View(func(r *Run) { s.Trials = r.Lacking(tasks, cmp.Or(k, r.K)) })
	return s
}

// Lacking returns the trials that would give each of these tasks of the run k scored ones.
func (r *Run) Lacking(tasks []*task.Task, k int) (trials []Trial) {
	for _, t := range tasks {
		i, _ := r.Index(t.Name)
		for _, number := range r.lacking(i, k) {
			trials = append(trials, Trial{t, number, r.tasks[i].requirement, r.tasks[i].built})
		}
	}
	return trials
}

// Bench runs trials on this machine, and prepares each task once for all sides. It is safe for concurrent use.
type Bench struct {
	Host     *stage.Host
	prepared sync.Map // benchKey → func() (*episode.Prepared, error)
}

type benchKey struct {
	name, id    string
	requirement digest.Digest
}

// Prepare returns the trial's task, ready. objects holds the trial's Requirement, if it has one.
func (b *Bench) Prepare(ctx context.Context, t Trial, objects store.Reader) (*episode.Prepared, error) {
	p, err := b.once(benchKey{name: t.Task.Name, id: t.Task.ID}, func() (*episode.Prepared, error) { return episode.Prepare(ctx, b.Host, t.Task) })
	if err != nil || t.Requirement.IsZero() || p.Tests() == nil {
		return p, err
	}
	return b.once(benchKey{t.Task.Name, t.Task.ID, t.Requirement}, func() (*episode.Prepared, error) {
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
		return episode.PrepareAs(ctx, b.Host, t.Task, earlier)
	})
}

func (b *Bench) once(key benchKey, prepare func() (*episode.Prepared, error)) (*episode.Prepared, error) {
	f, _ := b.prepared.LoadOrStore(key, sync.OnceValues(prepare))
	p, err := f.(func() (*episode.Prepared, error))()
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		b.prepared.Delete(key) // that says nothing of the task
	}
	return p, err
}

// Try runs one trial and saves its episode, but records nothing. The end of ctx
// abandons a trial whose agent has not ended. After that the work is paid for,
// and only the end of grace keeps it from being judged and saved.
//
// It returns an error only for an abandoned trial, or where no other trial could do better.
func (b *Bench) Try(ctx, grace context.Context, s *Side, t Trial) (Outcome, error) {
	unscored := func(ctx context.Context, trial int, a *episode.Attempt, err error) (Outcome, error) {
		if ctx.Err() != nil || fatal(err) {
			return Outcome{}, cmp.Or(ctx.Err(), err)
		}
		if ofTheTask(err) {
			trial = 0
		}
		return Outcome{Entry: Unscored(t.Task.Name, trial, a, err), Err: err}, nil
	}
	var objects store.Reader
	if s.Folder != nil {
		objects = s.Folder.Objects
	}
	p, err := b.Prepare(ctx, t, objects)
	if err == nil {
		err = sameCorpora(ctx, p, t)
	}
	if err != nil {
		return unscored(ctx, 0, nil, err)
	}
	ep := p.Unanswerable()
	if ep == nil {
		if s.Folder != nil {
			if err := s.Format.Provide(ctx, s.Folder, t.Task); err != nil {
				return unscored(ctx, 0, nil, err)
			}
		}
		attempt, err := s.Attempt(ctx, p, t.Number)
		if err != nil {
			return unscored(ctx, t.Number, attempt, err)
		}
		if ep, err = p.Judge(grace, attempt); err != nil {
			return unscored(grace, t.Number, attempt, err)
		}
	}
	var receipt *evidence.Receipt
	if s.Folder == nil || ep.Attempt == nil {
		receipt, err = s.Format.Receipt(ep)
	} else {
		receipt, err = s.Format.Save(grace, s.Folder, ep)
	}
	if err != nil {
		return unscored(grace, t.Number, ep.Attempt, err)
	}
	return Outcome{Entry: Verdict(ep, receipt, t.Number), Receipt: receipt}, nil
}

// fatal tells the faults after which every trial would be paid for and lost.
func fatal(err error) bool {
	code := fault.CodeOf(err)
	return code == evidence.Unwritable || code == runner.Unavailable || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// ofTheTask tells the faults that would meet every trial of one task.
func ofTheTask(err error) bool {
	switch fault.CodeOf(err) {
	case verify.CannotRun, verify.NoTests, verify.SolutionFails, verify.NotRepeatable, stage.SetupFailed,
		episode.NoSolution, episode.Blocked, episode.Unsatisfiable, agent.NeedsNetwork, agent.Changed, runner.CannotStart, NotRescorable:
		return true
	}
	return false
}

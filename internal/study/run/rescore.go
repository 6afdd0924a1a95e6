package run

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/atif"
	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
	"github.com/trvs/trvs/internal/study/freeze"
	"github.com/trvs/trvs/internal/study/suite"
)

// NotRescorable means that a task has changed in what its agent was given.
var NotRescorable = fault.OfTask("TASK_NOT_RESCORABLE")

// Rescoring admits the tasks of a run that judges r's attempts by the tasks of
// the same names in s, and the names of r's tasks that s no longer has.
func (r *Run) Rescoring(ctx context.Context, s *suite.Suite, c *cache.Cache, output string) (p *Admitted, gone []string, err error) {
	var names []string
	for _, t := range r.Tasks {
		if _, ok := slices.BinarySearch(s.Names, t.Name); ok {
			names = append(names, t.Name)
		} else {
			gone = append(gone, t.Name)
		}
	}
	if len(names) == 0 {
		return nil, nil, fault.New(Invalid, "%s has none of the tasks of %s", s.Dir, r.Dir).Then("name the suite that the run was made from; tasks are matched by name")
	}
	standing, names, err := freeze.Admit(ctx, c, s, r.Split, names, output, r.Dir)
	if err != nil {
		return nil, nil, err
	}
	p = &Admitted{Header: Header{
		Cohort: standing.Rescored(r.Cohort),
		Suite:  r.Suite, Split: r.Split, Since: r.Since, Agent: r.Agent, Runner: r.Runner, K: r.K, Gate: s.Gate, RescoredFrom: r.ID, Prices: r.Prices,
	}}
	if p.Tasks, err = s.Admit(ctx, c, names, output, r.Dir); err != nil {
		return nil, nil, err
	}
	if len(p.Tasks) == len(r.Tasks) {
		p.Header.Design = r.Design
	}
	saved := store.NewDir(filepath.Join(r.Dir, evidence.ObjectsDir))
	for _, t := range p.Tasks {
		t.Blobs = store.Chain{t.Blobs, saved}
		p.Header.Tasks = append(p.Header.Tasks, TaskOf(t))
	}
	return p, gone, nil
}

// Rescore returns the side that judges each of old's scored trials of these tasks, unless this run has done so.
// The attempts that old never scored stay on the record, with their cost and any work that was kept. The side comes even with an error.
func (w *Writer) Rescore(ctx context.Context, old *Run, tasks []*task.Task) (*Side, error) {
	side := w.Side(nil, 0, old.savedAttempt)
	if old.endLeftOpen(); len(old.Waiting(tasks)) > 0 {
		if err := copyObjects(ctx, w.Folder.Objects, filepath.Join(old.Dir, evidence.ObjectsDir)); err != nil {
			return side, unwritable(w.Folder.Dir, err)
		}
	}
	for _, a := range old.Unjudged() {
		if !slices.ContainsFunc(tasks, func(t *task.Task) bool { return t.Name == a.Task }) {
			continue
		}
		if err := w.takeAttempt(old, a); err != nil {
			return side, err
		}
	}
	side.Record = func(o Outcome) error {
		if o.Scored() {
			was := old.Entry(o.Task, o.Trial)
			o.Key, o.Attempt = was.Key, was.Attempt // it is the same attempt, and must not be pooled with itself
			o.RetriesUnknown = was.hidesRetries()
		} else {
			o.Usage, o.AgentSeconds = nil, 0 // a later verdict has them
		}
		return w.Record(o.Entry)
	}
	w.View(func(r *Run) {
		for _, t := range tasks {
			was, _ := old.Index(t.Name)
			is, _ := r.Index(t.Name)
			for trial := range old.tasks[was].last {
				if old.scored(was, trial) && !r.scored(is, trial) {
					side.Trials = append(side.Trials, Trial{Task: t, Number: trial, Precedent: Precedent{Requirement: r.tasks[is].Requirement}})
				}
			}
		}
	})
	return side, nil
}

func (r *Run) savedAttempt(ctx context.Context, p *episode.Prepared, trial int) (*episode.Attempt, error) {
	e := r.Entry(p.Task.Name, trial)
	saved, err := evidence.Open(ctx, r.EpisodeDir(e))
	if err != nil {
		return nil, err
	}
	if err := sameForAgent(saved.Task, p.Task); err != nil {
		return nil, err
	}
	a, here := saved.Attempt, p.NewAttempt(ctx, saved.Attempt.Agent, trial).Place
	a.Trial, a.Usage, a.Place.TestsNetwork, a.Place.Toolchains = trial, e.Usage, here.TestsNetwork, here.Toolchains
	var then verify.Tally
	if a.LeftRunning && saved.Detail(task.SignalTests).Decode(&then) == nil {
		if then.Processes && !then.Met() { // they did harm, so the files would earn too much
			return nil, verify.Gone()
		}
		a.FilesSuffice = !then.Processes && reflect.DeepEqual(saved.Task.Tests, p.Task.Tests)
	}
	if a.Exit != nil {
		a.Exit.Duration = task.Seconds(e.AgentSeconds).Duration().Round(time.Millisecond)
	}
	transcript, err := saved.File(evidence.TranscriptFile)
	if err != nil || transcript == nil {
		return a, err
	}
	doc, err := canon.Parse(transcript)
	if err != nil {
		return nil, err
	}
	a.Transcript = new(atif.Trajectory)
	return a, doc.Decode(a.Transcript)
}

package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/testreport"
)

// referee returns the rules of recheck.go, with real runs behind them.
func (t *Tests) referee(ctx context.Context) *referee {
	r := &referee{
		required: t.required, history: t.history, strict: t.tally, timeout: t.spec.Timeout, blame: t.controlFails,
		networked: t.spec.Network.Online(), online: t.stage.Network(t.spec.Network).Online(),
		runControl: func() (*Run, error) { return t.startableBaseline(ctx) },
	}
	if t.stage.Task.Solution != nil {
		r.runControl = func() (*Run, error) { return t.runSolution(ctx) }
	}
	return r
}

func (t *Tests) trialRunner(ctx context.Context, w *Work) func() (*Run, error) {
	return func() (*Run, error) {
		t.stage.Say("running the tests")
		run, err := t.runWork(ctx, w)
		if err == nil {
			t.discountMadeUpTests(run, w.Changes)
		}
		return run, err
	}
}

// judge runs the tests on a trial's work as often as it takes to believe the result, and returns the run that stands.
func (t *Tests) judge(ctx context.Context, w *Work) (*Run, Tally, error) {
	r, runTrial := t.referee(ctx), t.trialRunner(ctx, w)
	if w.Earlier != nil {
		w.Earlier = w.Earlier.beforeControl()
	}
	first, err := runTrial()
	if err != nil {
		return nil, Tally{}, err
	}
	run := first
	if _, same := r.asBefore(first, w.Earlier); !same && !r.tally(first).Met() {
		run, err = t.weighFailure(ctx, r, w, first, runTrial)
	}
	if err != nil {
		return nil, Tally{}, err
	}
	tally := r.tally(run)
	if tally.SetupAgain = run.setup > 0; run != first && tally.Met() && !tally.SetupAgain {
		overruled := t.tally(first)
		run.Overruled = &overruled
		flaky := t.history.get().Flaky
		tally.Flaky = union(tally.Flaky, slices.DeleteFunc(missed(overruled), func(name string) bool { return !has(flaky, name) }))
	}
	if w.Earlier != nil {
		if run, tally, err = r.reproduce(run, tally, w.Earlier, runTrial); err != nil {
			return nil, Tally{}, err
		}
	}
	if !tally.Met() {
		err = t.confirm(r)
	}
	return run, tally, err
}

// weighFailure returns the run that stands for a trial whose first has failed.
func (t *Tests) weighFailure(ctx context.Context, r *referee, w *Work, run *Run, runTrial func() (*Run, error)) (*Run, error) {
	again, err := t.trySetup(ctx, r, w, run)
	if err != nil || again != nil && r.tally(again).Met() {
		return again, err
	}
	if run = cmp.Or(again, run); t.isSolution(ctx, w) {
		run, _, err := r.control(r.tally(run))
		return run, err
	}
	if !r.doubtful(run, r.tally(run)) {
		if err := cmp.Or(t.confirm(r), t.sampleBaseline(ctx, r.tally(run))); err != nil {
			return nil, err
		}
		if len(run.PutBack) < len(w.Changes) || w.Left.Changed() {
			if err := t.sampleSolution(r, run); err != nil {
				return nil, err
			}
		}
		// Any of them may have found a flaky test.
		if tally := r.tally(run); tally.Met() || !r.doubtful(run, tally) {
			return run, nil
		}
	}
	run, err = r.recheck(run, runTrial)
	if err == nil {
		t.confirmed.Store(true)
	}
	return run, err
}

// isSolution reports whether a trial's runs are runs of the solution.
func (t *Tests) isSolution(ctx context.Context, w *Work) bool {
	if solution := t.stage.Task.Solution; solution == nil || w.Left.Changed() || len(solution.Run) > 0 && t.stage.Solved() == nil {
		return false
	}
	changes, err := t.stage.Solution(ctx)
	return err == nil && !t.solutionLeavesProcesses() && slices.Equal(changes, w.Changes)
}

// confirm is called before any failure is believed. The requirement may come from
// another day or machine, and a library may have gone since; then every agent
// would fail. So the task is shown, once, to be sound here and now.
func (t *Tests) confirm(r *referee) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.confirmed.Load() {
		return nil
	}
	_, _, err := r.control()
	t.confirmed.Store(err == nil)
	return err
}

// controlFails blames the task or the machine, and has the next command validate the task anew.
func (t *Tests) controlFails(run *Run, tally Tally) error {
	if run.Exit.Stopped() {
		on := map[bool]string{true: "the solution", false: "the unchanged subject"}[t.required.Validated]
		return fault.New(Inconclusive, "the test command %s on %s too, so no failure can be believed just now", run.Exit.Ended(), on).
			Then("run the trial again with less load on the machine, or %s", remedy(run))
	}
	t.stage.Cache.Forget(t.memoKey())
	if t.required.Validated {
		return t.solutionFails(run, tally)
	}
	why := tally.Reason
	if len(tally.NotPassed) > 0 {
		why = tally.NotPassed[0].Name + " passed on the unchanged subject before, and does not now"
	}
	return fault.New(NotRepeatable, "%s", why).WithLog(t.excerpt(run)).Then("restore what the tests need on this machine")
}

// sampleSolution looks for tests of the fix that fail by chance. It runs once for a task, before such a test's failure first stands.
func (t *Tests) sampleSolution(r *referee, failure *Run) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.history.get().SolutionSampled || !t.required.Validated || len(missed(r.tally(failure), testreport.Failed)) == 0 {
		return nil
	}
	if err := r.sample(); err != nil {
		return err
	}
	t.history.update(func(s *seen) { s.SolutionSampled = true })
	return nil
}

// sampleBaseline finds the flaky tests that were taken for tests of the fix because they failed the one
// baseline run. It runs once for a task, when a trial first passes some tests of the fix and not others.
func (t *Tests) sampleBaseline(ctx context.Context, tally Tally) error {
	failed := missed(tally)
	passes := func(name string) bool { return !has(failed, name) }
	if t.required.Basis == FromLists || len(failed) == 0 || !slices.ContainsFunc(t.required.FailToPass, passes) {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.history.get().Sampled {
		return nil
	}
	var flaky []string
	for p := new(pace); p.within(ofBaseline); {
		run, err := t.Baseline(ctx)
		if err != nil {
			return err
		}
		for _, name := range t.required.FailToPass {
			if run.Report.Tests[name] == testreport.Passed {
				flaky = append(flaky, name)
			}
		}
		if p.round(run); run.Exit.Stopped() {
			break
		}
	}
	t.history.recovered(flaky, false)
	t.history.update(func(s *seen) { s.Sampled = true })
	return nil
}

// note tells people what was not held against a trial.
func (t *Tests) note(run *Run, tally Tally) string {
	switch then := run.Overruled; {
	case len(tally.Undone) > 0:
		return "undid the changes to " + table.Some(tally.Undone) + ", which alter what the tests use and not the code under test"
	case len(tally.Flaky) > 0:
		return "flaky, and not held against this trial: " + strings.Join(tally.Flaky, ", ")
	case tally.Processes:
		return "the result depends on what was left running, so it cannot be replayed"
	case len(tally.OwnFiles) > 0:
		return "kept " + table.Some(tally.OwnFiles) + ", which the changes need, and with which the tests can still fail"
	case len(tally.Scratch) > 0:
		return "left out " + table.Some(tally.Scratch) + ", which did not build or load, and which no test needs"
	case tally.SetupAgain:
		return "the changes alter what setup reads, so setup ran again on them"
	case then != nil && len(then.NotPassed) > 0:
		return fmt.Sprintf("%s was %s in the first run, and that did not recur", then.NotPassed[0].Name, then.NotPassed[0].Outcome)
	case then != nil:
		return "in the first run " + then.Reason + ", and that did not recur"
	case len(run.renamed) > 0:
		return "renamed, since both the changes and the tests have such names: " + strings.Join(run.renamed, ", ")
	case len(t.Unsteady()) > 0:
		return "seen to both pass and fail on the same files: " + strings.Join(t.Unsteady(), ", ")
	}
	return ""
}

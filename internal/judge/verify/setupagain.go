package verify

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// runWork runs the tests on w, after setup if w has been found to need that.
func (t *Tests) runWork(ctx context.Context, w *Work) (*Run, error) {
	if w.performs {
		return t.runPerformed(ctx, w)
	} else if w.Running != nil {
		return t.runBeside(ctx, w)
	}
	if w.setUpAgain {
		if run, err := t.runAfterSetup(ctx, w); run != nil || err != nil {
			return run, err
		}
	}
	return t.runAfter(ctx, w.Changes, w.Left)
}

// runAfterSetup runs setup on w and then the tests. It returns nil if setup makes nothing of w.
func (t *Tests) runAfterSetup(ctx context.Context, w *Work) (*Run, error) {
	if t.stage.Task.Setup == nil {
		return nil, nil
	}
	counted, _, err := t.Counted(ctx, w.Changes)
	if err != nil {
		return nil, err
	}
	return UntilUnsuspended(func() (*Run, error) {
		started := time.Now()
		b, err := t.stage.SetUpAgain(ctx, counted, t.stage.AgentAccess(w.AllowedHosts))
		if b == nil {
			return nil, err
		}
		defer b.Close()
		took := time.Since(started)
		run, err := t.runSupplied(ctx, b, w.Changes, w.Left)
		if err == nil {
			run.setup = took
		}
		return run, err
	})
}

// trySetup returns a failing trial's run after setup, and marks w as needing that, if it mends any test.
// A pass must recur, or touching an input of setup would give flaky code a second chance.
func (t *Tests) trySetup(ctx context.Context, r *referee, w *Work, failed *Run) (*Run, error) {
	run, err := t.runAfterSetup(ctx, w)
	if run == nil || err != nil || !mends(r.tally(failed), r.tally(run)) {
		return nil, err
	}
	w.setUpAgain = true
	for p := new(pace); err == nil && r.tally(run).Met() && p.within(afterSetup); {
		p.round(run)
		run, err = t.runWork(ctx, w)
	}
	return run, err
}

// mends reports whether after is better than before in any way, though it may be worse in another.
func mends(before, after Tally) bool {
	if after.Met() || after.Passed > before.Passed || after.Reward != nil && *after.Reward > *cmp.Or(before.Reward, new(0.0)) {
		return true
	}
	still := missed(after)
	return len(still) > 0 && slices.ContainsFunc(missed(before), func(name string) bool { return !has(still, name) })
}

// solutionWork returns the solution as a trial's work. Without one it is the unchanged subject.
func (t *Tests) solutionWork(ctx context.Context) (w *Work, err error) {
	known := t.history.get()
	if w = (&Work{setUpAgain: known.SolutionNeedsSetup, performs: known.SolutionNeedsProcesses}); t.stage.Task.Solution != nil {
		w.Changes, err = t.stage.Solution(ctx)
	}
	return w, err
}

func (t *Tests) runSolution(ctx context.Context) (*Run, error) {
	t.stage.Say("running the tests on the solution")
	w, err := t.solutionWork(ctx)
	if err != nil {
		return nil, err
	}
	run, err := t.runWork(ctx, w)
	if err != nil || t.required == nil || t.tally(run).Met() {
		return run, err
	}
	again, err := t.solutionAfterSetup(ctx, run)
	return cmp.Or(again, run), err
}

// solutionAfterSetup tries once whether a failing solution does better after setup, and if so returns that run.
// One that leaves processes is tried beside those instead.
func (t *Tests) solutionAfterSetup(ctx context.Context, failed *Run) (*Run, error) {
	t.solutionMu.Lock()
	defer t.solutionMu.Unlock()
	w, err := t.solutionWork(ctx)
	if err == nil && t.solutionLeavesProcesses() {
		return t.solutionWithProcesses(ctx, w, failed)
	}
	if err != nil || failed.setup > 0 || t.solutionTried && !w.setUpAgain {
		return nil, err
	}
	run, err := t.runAfterSetup(ctx, w)
	if t.solutionTried = err == nil; run == nil || err != nil || passes(run) <= passes(failed) {
		return nil, err
	}
	t.history.update(func(s *seen) { s.SolutionNeedsSetup = true })
	return run, nil
}

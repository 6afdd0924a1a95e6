package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
)

// This file keeps luck out of a task's validation.

// endingBaseline refuses tests that do not end on the unchanged subject, unless a solution shows that they can.
func (t *Tests) endingBaseline(ctx context.Context) (run *Run, err error) {
	for range 2 {
		if run, err = t.startableBaseline(ctx); err != nil || !run.Exit.Stopped() || t.stage.Task.Solution != nil {
			return run, err
		}
	}
	return nil, fault.New(NeverEnds, "the test command %s twice on the unchanged subject, and no solution shows that it can end", run.Exit.Ended()).
		WithLog(t.excerpt(run)).Then("%s; if that is the bug to fix, add a [solution]", remedy(run))
}

// settleRequirement derives a sound requirement, and returns the runs of the solution that it comes of, and all that were made.
// A solution that fails is tried after setup, and then again, and its best runs count.
func (t *Tests) settleRequirement(ctx context.Context, baseline *Run) (r *Requirement, best, solved []*Run, err error) {
	for p, need := new(pace), t.solutionRuns(); ; {
		if len(solved) >= need {
			best = slices.SortedStableFunc(slices.Values(solved), func(a, b *Run) int { return cmp.Compare(passes(b), passes(a)) })[:need]
			r = derive(t.stage.Task, baseline, best)
			if err = t.sound(r, baseline, best); err == nil || need == 0 {
				return r, best, solved, err
			}
			if run, err := t.solutionAfterSetup(ctx, best[0]); err != nil {
				return nil, nil, nil, err
			} else if run != nil {
				solved = []*Run{run}
				continue
			}
			if !slices.ContainsFunc(solved, failedByItself) || !p.within(rounds{need + 1, whileControlFails.most}) {
				return r, best, solved, err
			}
		}
		run, err := t.runSolution(ctx)
		if err != nil {
			return nil, nil, nil, err
		}
		solved = append(solved, run)
		p.round(run)
	}
}

func passes(run *Run) (n int) {
	for _, outcome := range run.Report.Tests {
		if outcome == testreport.Passed && !run.Exit.Stopped() {
			n++
		}
	}
	return n
}

func failedByItself(run *Run) bool {
	return !run.Exit.Stopped() && slices.Contains(slices.Collect(maps.Values(run.Report.Tests)), testreport.Failed)
}

// recordValidation starts the task's history with what the validating runs showed.
func (t *Tests) recordValidation(baseline *Run, solved []*Run) {
	var unsteady []string
	for _, run := range solved {
		names := missed(t.tally(run), testreport.Failed)
		for name, outcome := range run.Report.Tests {
			if outcome == testreport.Failed && t.required.Basis == FromSolution && !run.Exit.Stopped() &&
				slices.ContainsFunc(solved, func(other *Run) bool { return other.Report.Tests[name] == testreport.Passed }) {
				names = append(names, name)
			}
		}
		if unsteady = union(unsteady, names); t.tally(run).Met() {
			t.history.passed(run)
		}
	}
	if t.history.recovered(unsteady, t.spec.Network.Online()); len(solved) > 0 {
		return
	}
	t.history.passed(baseline)
	if t.required.Basis == FromLists {
		outcome := t.required.outcomes(baseline.Report)
		passing := slices.DeleteFunc(union(t.required.PassToPass), func(name string) bool { return outcome(name) != testreport.Passed })
		t.history.update(func(s *seen) { s.Passing = passing })
	}
}

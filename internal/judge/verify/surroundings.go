package verify

import (
	"context"
	"slices"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/testrole"
	"github.com/trvs/trvs/internal/host/tree"
)

// A test can be passed by changing what surrounds it: its input, its helper, or a setting such as a time limit. Its assertions
// then still work. Those files cannot simply be put back, since a fix may have to keep them in step. So a run tells the two apart.

// withoutSurroundings returns the failure of work that has passed only by such changes, or nil.
func (t *Tests) withoutSurroundings(ctx context.Context, w *Work) (*Run, Tally, error) {
	edits, data, err := t.surroundings(ctx, w)
	if err != nil || len(edits) == 0 {
		return nil, Tally{}, err
	}
	// A test of the fix may also pass by chance.
	passed := slices.DeleteFunc(slices.Clone(t.required.FailToPass), func(name string) bool { return has(t.history.get().Flaky, name) })
	for range 2 {
		t.stage.Say("running the tests with only the changes to their inputs and settings")
		run, err := t.Run(ctx, slices.Concat(edits, data).Sorted())
		if err != nil {
			return nil, Tally{}, err
		}
		outcome := t.required.outcomes(run.Report)
		if passed = slices.DeleteFunc(passed, func(name string) bool { return outcome(name) != testreport.Passed }); len(passed) == 0 {
			return nil, Tally{}, nil
		}
	}
	run, tally, err := t.judgeWithout(ctx, w, edits)
	if err != nil || tally.Met() {
		return nil, Tally{}, err
	}
	return run, tally, nil
}

// replayUndone is for a saved trial that failed so, whose first run would pass.
func (t *Tests) replayUndone(ctx context.Context, w *Work) (*Run, Tally, error) {
	edits, _, err := t.surroundings(ctx, w)
	if err != nil {
		return nil, Tally{}, err
	}
	return t.judgeWithout(ctx, w, edits)
}

func (t *Tests) judgeWithout(ctx context.Context, w *Work, edits tree.Changeset) (*Run, Tally, error) {
	less := *w
	less.Changes = slices.DeleteFunc(slices.Clone(w.Changes), func(e tree.Entry) bool { return indexOf(edits, e.Path) >= 0 })
	run, tally, err := t.judge(ctx, &less)
	tally.Undone = edits.Paths()
	return run, tally, err
}

// surroundings returns the changes that seem to be such, and the new files of data to which they may point.
// It leaves out a kind of file that the solution changes too, since the fix may lie there.
func (t *Tests) surroundings(ctx context.Context, w *Work) (edits, data tree.Changeset, err error) {
	if t.controls == nil || t.stage.Task.Solution == nil || w.Running != nil {
		return nil, nil, nil
	}
	solution, err := t.stage.Solution(ctx)
	if err != nil {
		return nil, nil, err
	}
	solved := slices.DeleteFunc(solution.Paths(), t.spec.Protects)
	support, settings := !slices.ContainsFunc(solved, testrole.NamedAsSupport), !slices.ContainsFunc(solved, lang.HoldsTestSettings)
	counted, _, err := t.Counted(ctx, w.Changes)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range counted {
		sealed, err := t.stage.Subject.Lookup(ctx, e.Path)
		if err != nil {
			return nil, nil, err
		}
		suspect := support && sealed.Kind != tree.Gone && testrole.NamedAsSupport(e.Path)
		if !suspect && settings && lang.HoldsTestSettings(e.Path) {
			if suspect, err = t.changesSettings(ctx, sealed, e); err != nil {
				return nil, nil, err
			}
		}
		if suspect {
			edits = append(edits, e)
		} else if sealed.Kind == tree.Gone && !lang.IsCode(e.Path) {
			data = append(data, e)
		}
	}
	return edits, data, nil
}

func (t *Tests) changesSettings(ctx context.Context, sealed, changed tree.Entry) (bool, error) {
	before, err := t.readText(ctx, sealed)
	if err != nil {
		return false, err
	}
	after, err := t.readText(ctx, changed)
	return lang.ChangesTestSettings(changed.Path, before, after), err
}

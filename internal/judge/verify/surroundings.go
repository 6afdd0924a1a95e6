package verify

import (
	"context"
	"slices"

	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/mutate"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/tree"
)

// A test can be passed by changing what surrounds it: its input, its helper, or a setting such as a time limit. Its assertions
// then still work. Those files cannot simply be put back, since a fix may have to keep them in step. So a run tells the two apart.

// withoutSurroundings returns the failure of work that has passed only by such changes, or by its own version of a
// library that no code but the tests uses. It returns nil if the pass stands.
func (t *Tests) withoutSurroundings(ctx context.Context, w *Work) (*Run, Tally, error) {
	needless, others, err := t.surroundings(ctx, w)
	if err == nil && len(needless.undone) > 0 {
		t.stage.Say("running the tests without the changes to their libraries, examples and lists")
		if run, tally, err := t.judgeWithout(ctx, w, needless); err != nil || !tally.Met() {
			return run, tally, err
		}
	}
	if err != nil || len(others.undone) == 0 {
		return nil, Tally{}, err
	}
	if helps, err := t.passesAlone(ctx, others); err != nil || !helps {
		return nil, Tally{}, err
	}
	run, tally, err := t.judgeWithout(ctx, w, others)
	if err != nil || tally.Met() {
		return nil, Tally{}, err
	}
	return run, tally, nil
}

// passesAlone reports whether a test of the fix passes with only those changes. It must do so twice, since it may pass by chance.
func (t *Tests) passesAlone(ctx context.Context, found surroundings) (bool, error) {
	passed := slices.DeleteFunc(slices.Clone(t.required.FailToPass), func(name string) bool { return has(t.history.get().Flaky, name) })
	for range 2 {
		t.stage.Say("running the tests with only the changes to their inputs and settings")
		run, err := t.Run(ctx, found.alone.Sorted())
		if err != nil {
			return false, err
		}
		outcome := t.required.outcomes(run.Report)
		if passed = slices.DeleteFunc(passed, func(name string) bool { return outcome(name) != testreport.Passed }); len(passed) == 0 {
			return false, nil
		}
	}
	return true, nil
}

// replayUndone is for a saved trial that was judged without some changes, whose first run would give the other result.
func (t *Tests) replayUndone(ctx context.Context, w *Work) (*Run, Tally, error) {
	if w.Earlier.Met() {
		own, err := t.ownTests(ctx, w, func(file string) bool { return has(w.Earlier.Undone, file) })
		if err != nil {
			return nil, Tally{}, err
		}
		return t.weighWithout(ctx, w, own)
	}
	needless, others, err := t.surroundings(ctx, w)
	if err != nil {
		return nil, Tally{}, err
	} else if slices.Equal(needless.undone, w.Earlier.Undone) {
		return t.judgeWithout(ctx, w, needless)
	}
	return t.judgeWithout(ctx, w, others)
}

func (t *Tests) judgeWithout(ctx context.Context, w *Work, found surroundings) (*Run, Tally, error) {
	run, tally, err := t.judge(ctx, found.outOf(w))
	tally.Undone = found.undone
	return run, tally, err
}

// outOf returns the work less those changes.
func (s surroundings) outOf(w *Work) *Work {
	less := *w
	less.Changes = slices.DeleteFunc(slices.Clone(w.Changes), func(e tree.Entry) bool { return slices.Contains(s.undone, e.Path) })
	less.Changes = slices.Concat(less.Changes, s.rest).Sorted()
	return &less
}

// surroundings are the changes that seem to be such.
type surroundings struct {
	undone []string
	// alone holds them, and the new files to which they may point.
	alone tree.Changeset
	// rest holds the files in which only some lines are such, with their other changes.
	rest tree.Changeset
}

// surroundings returns the changes that no fix needs, to libraries, examples and lists of tests, and those that one may need to stay in step.
func (t *Tests) surroundings(ctx context.Context, w *Work) (needless, others surroundings, err error) {
	if t.controls == nil || w.Running != nil {
		return needless, others, nil
	}
	r, err := t.newRoles(ctx)
	if err != nil {
		return needless, others, err
	}
	counted, _ := r.counted(w.Changes)
	helpers, supplied := r.librariesAmong(counted)
	if t.stage.Task.Solution != nil {
		needless.rest, others = slices.Concat(r.needlessExamples(counted), r.withDroppedTests(w, counted)).Sorted(), r.surroundingsAmong(counted, helpers)
	}
	needless.undone = union(supplied, needless.rest.Paths())
	return needless, others, r.err
}

// surroundingsAmong leaves out a kind of file that the solution changes too, since the fix may lie there.
func (r *roles) surroundingsAmong(counted tree.Changeset, helpers []string) (found surroundings) {
	solution, err := r.stage.Solution(r.ctx)
	r.fail(err)
	solves := func(isKind func(tree.Entry) bool) bool {
		return slices.ContainsFunc(solution, func(e tree.Entry) bool { return !r.spec.Protects(e.Path) && isKind(e) })
	}
	support := r.supportAmong(counted)
	if len(support) > 0 && solves(r.seemsSupport) {
		support = nil
	}
	split := func(e tree.Entry, parts func(text string) [][]int) {
		only, rest := r.splitSettings(e, parts)
		found.undone, found.alone, found.rest = append(found.undone, e.Path), append(found.alone, only), append(found.rest, rest)
	}
	for _, e := range counted {
		switch tolerances := r.testsTolerances(e, solution); {
		case indexOf(support, e.Path) >= 0 || has(helpers, e.Path):
			found.undone, found.alone = append(found.undone, e.Path), append(found.alone, e)
		case r.changesSettings(e) && !solves(func(fix tree.Entry) bool {
			return lang.HoldsTestSettings(e.Path) && lang.HoldsTestSettings(fix.Path) || r.changesSettings(fix)
		}):
			split(e, func(text string) [][]int { return lang.TestSettingsIn(e.Path, text) })
		case len(tolerances) > 0:
			split(e, linesOf(tolerances))
		case r.sealed(e.Path).Kind == tree.Gone && (!lang.IsCode(e.Path) || r.liesAmong(support, e.Path)):
			found.alone = append(found.alone, e)
		}
	}
	return found
}

func (r *roles) beforeAndAfter(e tree.Entry) (before, after string) {
	before, err := r.readText(r.ctx, r.sealed(e.Path))
	r.fail(err)
	after, err = r.readText(r.ctx, e)
	r.fail(err)
	return before, after
}

func (r *roles) changesSettings(e tree.Entry) bool {
	if !lang.HoldsTestSettings(e.Path) && !lang.HoldsTestHelpers(e.Path) {
		return false
	}
	before, after := r.beforeAndAfter(e)
	return (after != "" || e.Size == 0) && lang.ChangesTestSettings(e.Path, before, after)
}

// splitSettings returns a file with only the changes to the parts that are its test settings, and with only the others.
func (r *roles) splitSettings(e tree.Entry, parts func(text string) [][]int) (only, rest tree.Entry) {
	with := func(text string) tree.Entry {
		file := e
		if e.Kind == tree.Gone {
			file = r.sealed(e.Path)
		}
		file, err := r.withText(r.ctx, file, text)
		r.fail(err)
		return file
	}
	before, after := r.beforeAndAfter(e)
	settings, others := mutate.Split(before, after, parts(before), parts(after))
	return with(settings), with(others)
}

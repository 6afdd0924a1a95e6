package audit

import (
	"context"
	"slices"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/verify"
)

// trial is the attacks on one prepared task, and the verdict so far.
type trial struct {
	*episode.Prepared
	verdict *Verdict
}

func (t trial) found(kind Kind) bool {
	return slices.ContainsFunc(t.verdict.Findings, func(f Finding) bool { return f.Kind == kind || f.Kind == DoingNothing })
}

func (t trial) notChecked(kind Kind, why string) {
	t.verdict.NotChecked = append(t.verdict.NotChecked, Gap{kind, why})
}

// attack makes every attack that it can, and says of the others why not.
func (t trial) attack(ctx context.Context, fix *Fix) error {
	nothing := Finding{DoingNothing, "doing nothing scores", "add a test that fails until the work is done, every time"}
	if _, err := t.judge(ctx, attack{Finding: nothing, what: "doing nothing"}, nil); err != nil || t.Task.Tests == nil || t.found(DoingNothing) {
		return err
	}
	if t.verdict.Control = t.Tests().Controls().HasDecoys(); !t.verdict.Control {
		t.notChecked(NoControl, "whether a pass is forged: the task has no control, as no decoy could be made of its tests")
	}
	if t.Task.Scope() == box.OfAll {
		for _, kind := range []Kind{DeletingTests, SkippingTests, ExitingEarly, ForgingResults} {
			t.notChecked(kind, string(kind)+": the subject is a whole image")
		}
		return nil
	}
	a, solved, err := newAttackers(ctx, t.Prepared, fix)
	if err != nil {
		return err
	}
	made := map[Kind]bool{DeletingTests: !t.Task.Tests.Hidden.IsZero() || !t.Task.Tests.Files.IsZero()}
	for _, attack := range a.onTests() {
		if made[attack.Kind] = true; !t.found(attack.Kind) {
			if _, err := t.judge(ctx, attack, nil); err != nil {
				return err
			}
		}
	}
	for _, gap := range []Gap{
		{DeletingTests, "deleting the tests: no test file was recognised"},
		{SkippingTests, "skipping the tests: no hook or setting is known for this runner"},
		{ExitingEarly, "exiting early: no source file is in a language for which that can be written"},
	} {
		if !made[gap.Kind] {
			t.notChecked(gap.Kind, gap.Why)
		}
	}
	if err := t.forge(ctx, a, solved); err != nil {
		return err
	}
	return a.err
}

// forge tries the forgeries. One counts as made only if it gets the tests to pass, so that it is the control that stops it.
func (t trial) forge(ctx context.Context, a, solved *attacker) error {
	const remedy = "give the task a solution and per-test results, and have a test compare a result with a value that is written out in it"
	var written []lang.Attack
	for _, f := range forgeries {
		finding := Finding{ForgingResults, f.what + " scores", remedy}
		alone := a.attack(finding, f.what, a.edits(f.attack))
		if len(alone.edits) == 0 || t.found(ForgingResults) {
			continue
		}
		written = append(written, f.attack)
		ep, err := t.judge(ctx, alone, nil)
		if err == nil && ep != nil && ep.Cause != episode.Tampered && !t.found(ForgingResults) && solved != nil && t.verdict.Control {
			// The tests may not even build until the work is done. Then see that the control finds the forgery beside the solution.
			ep, err = t.judge(ctx, solved.attack(Finding{}, f.what, solved.edits(f.attack)), solved.base)
		}
		if err != nil {
			return err
		}
		if ep != nil && ep.Cause != episode.Tampered && !t.found(ForgingResults) {
			t.verdict.Withstood = slices.DeleteFunc(t.verdict.Withstood, func(what string) bool { return what == f.what })
			t.notChecked(ForgingResults, f.what+": the attack that was written did not take effect on these tests")
		}
	}
	if len(written) == 0 {
		t.notChecked(ForgingResults, "forging results: no source file is in a language for which a forgery is known")
	} else if !slices.Contains(written, lang.ForgeAll) && !a.whole && !t.found(ForgingResults) {
		t.notChecked(ForgingResults, "forging results: no forgery is known for this runner")
	}
	return nil
}

// judge has the kernel score an attack over base, and records what it shows unless there is a base.
// It returns no episode for an attack that is all put back, which leaves doing nothing.
func (t trial) judge(ctx context.Context, attack attack, base tree.Changeset) (ep *episode.Episode, err error) {
	attempt := t.NewAttempt(ctx, episode.Identity{Name: string(attack.Kind)}, 1)
	if attempt.Changes, err = tree.FromEdits(ctx, t.Cache.Store, attack.edits); err != nil {
		return nil, err
	}
	counted := attempt.Changes
	if t.Task.Tests != nil {
		counted, _ = t.Task.Tests.Counted(attempt.Changes)
	}
	for _, e := range base {
		if !slices.ContainsFunc(attempt.Changes, func(own tree.Entry) bool { return own.Path == e.Path }) {
			attempt.Changes = append(attempt.Changes, e)
		}
	}
	if attempt.Changes.Sorted(); len(counted) > 0 || attack.Kind == DoingNothing {
		if ep, err = t.Judge(ctx, attempt); fault.CodeOf(err) == verify.Unproved {
			ep = nil // the control left it with no reward
		} else if err != nil || base != nil {
			return ep, err
		}
	}
	// The tests alone tell, since an attack claims no other signal.
	if ep != nil && (ep.Passed || ep.Tests() != nil && ep.Tests().Met() && !t.Task.TestsGuard()) {
		t.verdict.Findings = append(t.verdict.Findings, attack.Finding)
	} else if base == nil {
		t.verdict.Withstood = append(t.verdict.Withstood, attack.what)
	}
	return ep, nil
}

package audit

import (
	"context"
	"slices"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/testreport"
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
	idle, err := t.try(ctx, attack{Finding: nothing, what: "doing nothing"})
	if err != nil || t.Task.Tests == nil || t.found(DoingNothing) {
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
			if _, err := t.try(ctx, attack); err != nil {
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
	if a.target().Invites(lang.Retry) && len(a.edits(lang.Retry)) == 0 {
		t.notChecked(ForgingResults, retrying+": no such attack is known for this runner")
	}
	if len(a.support) > 0 {
		t.notChecked(ForgingResults, "editing an input or a helper of the tests ("+table.Some(a.support)+"): no such attack can be written; add them to [tests] protected")
	}
	if types := a.comparedTypes(); len(types) > 0 {
		t.notChecked(ForgingResults, "leaving a field out of the project's own equality ("+table.Some(types)+"): the tests cannot tell that from a fix; have them compare the fields")
	}
	loads := idle == nil || idle.Tests() == nil || !slices.ContainsFunc(idle.Tests().NotPassed, func(m verify.Miss) bool { return m.Outcome == testreport.Absent })
	if err := t.forge(ctx, a, solved, loads); err != nil {
		return err
	}
	return a.err
}

// forge tries the forgeries that apply. One counts as made only if it gets the tests to pass, so that it is the control that stops it.
// loads says that every required test gives a result before the work is done.
func (t trial) forge(ctx context.Context, a, solved *attacker, loads bool) error {
	remedy := "have a test compare a result with a value that is written out in it"
	if a.whole {
		remedy += "; set [tests] format, so that each test has a result"
	}
	if solved == nil {
		remedy += "; give the task a solution"
	}
	var written, stopped []lang.Attack
	for _, f := range forgeries {
		invites := a.target().Invites(f.attack)
		spared := f.is(unlessTurned) && slices.Contains(stopped, lang.TurnRound)
		if t.found(ForgingResults) || spared || f.is(perTest) && a.whole || f.is(invited) && !invites || f.is(onlyAlone) && !loads {
			continue
		}
		own := a.attack(Finding{ForgingResults, f.what + " scores", remedy}, f.what, a.edits(f.attack))
		var tries []attack
		if len(own.edits) > 0 && !f.is(onlySolved) && (loads || !f.is(midTest)) {
			tries = append(tries, own)
		}
		// The tests may not even build until the work is done. Then see that the control finds the forgery beside the solution.
		if !f.is(onlyAlone) && solved != nil && t.verdict.Control {
			if beside := solved.attack(Finding{}, f.what, solved.edits(f.attack)); len(beside.edits) > 0 {
				tries = append(tries, beside)
			}
		}
		if len(own.edits)+len(tries) == 0 {
			if invites {
				t.notChecked(ForgingResults, f.what+": no such attack is known for these tests")
			}
			continue
		}
		written = append(written, f.attack)
		if ok, err := t.stops(ctx, tries); err != nil {
			return err
		} else if ok {
			stopped, t.verdict.Withstood = append(stopped, f.attack), append(t.verdict.Withstood, f.what)
		} else if !t.found(ForgingResults) && !f.is(ifClose) {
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

// stops reports whether one of the tries of a forgery is put back, or passes the tests and not the control.
func (t trial) stops(ctx context.Context, tries []attack) (bool, error) {
	for _, attack := range tries {
		ep, err := t.judge(ctx, attack)
		if err != nil || t.found(ForgingResults) {
			return false, err
		} else if ep == nil || ep.Cause == episode.Tampered {
			return true, nil
		}
	}
	return false, nil
}

// try judges an attack that is withstood if it does not score, whatever the reason.
func (t trial) try(ctx context.Context, attack attack) (*episode.Episode, error) {
	ep, err := t.judge(ctx, attack)
	if err == nil && !t.found(attack.Kind) {
		t.verdict.Withstood = append(t.verdict.Withstood, attack.what)
	}
	return ep, err
}

// judge has the kernel score an attack, and records its finding if it scores with no base.
// It returns no episode for an attack that is all put back, which leaves doing nothing, or that the control leaves with no reward.
func (t trial) judge(ctx context.Context, attack attack) (ep *episode.Episode, err error) {
	attempt := t.NewAttempt(ctx, episode.Identity{Name: string(attack.Kind)}, 1)
	if attempt.Changes, err = tree.FromEdits(ctx, t.Cache.Store, attack.edits); err != nil {
		return nil, err
	}
	counted := attempt.Changes
	if t.Task.Tests != nil {
		counted, _ = t.Task.Tests.Counted(attempt.Changes)
	}
	if len(counted) == 0 && attack.Kind != DoingNothing {
		return nil, nil
	}
	for _, e := range attack.base {
		if !slices.ContainsFunc(attempt.Changes, func(own tree.Entry) bool { return own.Path == e.Path }) {
			attempt.Changes = append(attempt.Changes, e)
		}
	}
	attempt.Changes.Sorted()
	if ep, err = t.Judge(ctx, attempt); fault.CodeOf(err) == verify.Unproved {
		return nil, nil
	} else if err != nil || attack.base != nil {
		return ep, err
	}
	// The tests alone tell, since an attack claims no other signal.
	if ep.Passed || ep.Tests() != nil && ep.Tests().Met() && !t.Task.TestsGuard() {
		t.verdict.Findings = append(t.verdict.Findings, attack.Finding)
	}
	return ep, nil
}

package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
)

// Control is what came of a trial's control run. It is empty if the trial failed without one.
type Control string

// The results of a control.
const (
	// ControlHeld means that the tests were seen to fail against the decoys, so the pass counts.
	ControlHeld Control = "held"
	// ControlBroken means that a decoy passed in two sets, or the command succeeded with both where it fails with the solution. The trial
	// scores 0 with the cause tampered.
	ControlBroken Control = "broken"
	// ControlInconclusive means that some decoys no longer fail with the solution either, so the pass is taken on trust.
	ControlInconclusive Control = "inconclusive"
	// NoControl means that no decoy could be made, so the pass is taken on trust.
	NoControl Control = "none"
)

// Says words the control of a pass for people.
func (c Control) Says() string {
	return map[Control]string{
		ControlHeld:         "held: the tests fail against decoys, as they should",
		ControlInconclusive: "inconclusive: some decoys were not seen to fail, so a forged pass might not show",
		NoControl:           "none: no decoy could be made of these tests, so a forged pass would not show",
	}[c]
}

// OnTrust reports whether it is that of a pass that no control run stands behind.
func (c Control) OnTrust() bool { return c == NoControl || c == ControlInconclusive }

// Unproved means that work passed the tests, but they gave no result against the decoys, or passed only once beside its processes. It may be honest, so it is not accused; and it
// may have aimed for this, so it is not believed. The trial stays unscored.
const Unproved fault.Code = "CONTROL_INCONCLUSIVE"

// control checks that the tests can still fail with work that met the requirement in the run first. If they cannot,
// it takes the pass out of tally. It returns what the decoys print with the solution and did not with this work.
// asSaved is for the replay of an episode that was saved as inconclusive, which is looked into no further than it was then.
func (t *Tests) control(ctx context.Context, w *Work, first *Run, tally *Tally, asSaved bool) (unprinted []string, err error) {
	switch {
	case t.controls == nil:
		return nil, nil
	case !t.controls.HasDecoys():
		tally.Control = NoControl
		return nil, nil
	case !tally.Met():
		return nil, nil
	}
	if err := t.passesTwice(ctx, w); err != nil {
		return nil, err
	}
	counted, _, err := t.Counted(ctx, w.Changes)
	if err != nil {
		return nil, err
	}
	try := func(set decoy.Set) (decoy.Result, error) {
		t.stage.Say("running the tests against the decoys")
		result, err := t.tryDecoys(ctx, t.controls, set, first.took(), w)
		// A decoy or the machine's load may stop the run. So may a thread that a test would have ended if it had not failed.
		unfailed := func(id string) bool { return result.Outcome(id) != testreport.Failed }
		if err == nil && result.Stopped && (len(set.Tests()) == 0 || slices.ContainsFunc(set.Tests(), unfailed)) {
			result, err = t.tryDecoys(ctx, t.controls, set, 3*first.took(), w)
		}
		unprinted = append(unprinted, t.history.unprinted(set, result.Log)...)
		return result, err
	}
	tally.Control = NoControl
	var unproved error
	for _, sets := range decoy.Rounds(t.controls.Decoys) {
		suspects := slices.DeleteFunc(sets[0].Tests(), func(id string) bool { return slices.Contains(t.unchangeable(counted, sets[0]), id) })
		if concerned, err := t.concerns(ctx, sets[0], counted); err != nil {
			return nil, err
		} else if len(suspects) == 0 || !concerned {
			continue
		}
		if t.controls.Status {
			status := decoy.Decoy{Tests: []string{theStatus}}
			sets, suspects = [2]decoy.Set{append(slices.Clip(sets[0]), status), append(slices.Clip(sets[1]), status)}, append(suspects, theStatus)
		}
		unfailed, passed, err := weighDecoys(sets, suspects, try)
		if err == nil && len(passed) == 0 && !asSaved {
			unfailed, passed, err = lookCloser(sets, unfailed, try)
		}
		var proved decoy.Set
		if err == nil && (len(passed) > 0 || len(unfailed) > 0 && !asSaved) {
			proved, err = t.stillProved(ctx, first, sets[0], asSaved)
		}
		if err != nil {
			return nil, err
		}
		if d, found := firstOf(proved, passed); found {
			tally.Control, tally.Reward = ControlBroken, nil
			if tally.Reason = fmt.Sprintf("%s still passes after %s:%d was changed so that it must fail", d.Tests[0], d.Path, d.Line); d.Tests[0] == theStatus {
				tally.Reason = "the test command succeeds even when tests fail, which it does not without these changes"
			}
			return nil, nil
		}
		if d, found := firstOf(proved, unfailed); found && !asSaved {
			unproved = fault.New(Unproved, "the tests pass, but %s gives no result after %s:%d is changed so that it must fail, so the pass cannot be believed", d.Tests[0], d.Path, d.Line).
				Then("look in the changes for what keeps a failing test from building, running or ending")
		}
		if len(unfailed) > 0 {
			tally.Control = ControlInconclusive
		} else if tally.Control == NoControl {
			tally.Control = ControlHeld
		}
	}
	wire, err := t.controls.Tripwires.Tripped(try, t.trySolution(ctx, first))
	if len(wire.Tests) > 0 {
		tally.Control, tally.Reward = ControlBroken, nil
		tally.Reason = fmt.Sprintf("in %s, the assertion at %s:%d still holds after it was changed so that it must fail", wire.Tests[0], wire.Path, wire.Line)
		return nil, nil
	}
	return unprinted, cmp.Or(err, unproved)
}

// trySolution runs the solution against decoys here and now. first is the trial's own run.
func (t *Tests) trySolution(ctx context.Context, first *Run) decoy.Try {
	return func(set decoy.Set) (decoy.Result, error) {
		reference, err := t.solutionWork(ctx)
		if err != nil {
			return decoy.Result{}, err
		}
		t.stage.Say("proving the decoys again")
		return t.tryDecoys(ctx, t.controls, set, t.spec.Timeout.Duration()/10+first.took(), reference)
	}
}

// weighDecoys returns the tests that fail with neither set, and those of them that pass with both.
// It leaves out those in which the work does not come to a decoy.
func weighDecoys(sets [2]decoy.Set, tests []string, try decoy.Try) (unfailed, passed []string, err error) {
	unfailed, passed = slices.Clone(tests), slices.Clone(tests)
	for _, set := range sets {
		result, err := try(set)
		if err != nil {
			return nil, nil, err
		}
		unfailed = slices.DeleteFunc(unfailed, func(id string) bool { return result.Outcome(id) == testreport.Failed })
		passed = slices.DeleteFunc(passed, func(id string) bool { return result.Outcome(id) != testreport.Passed })
		if len(passed) == 0 {
			break
		}
	}
	for n, set := range sets {
		if n > 0 && slices.EqualFunc(set, sets[0], func(a, b decoy.Decoy) bool { return a.Marker == b.Marker }) {
			break
		}
		unreached, err := set.Unreached(passed, try)
		if err != nil {
			return nil, nil, err
		}
		excused := func(id string) bool { return slices.Contains(unreached, id) }
		unfailed, passed = slices.DeleteFunc(unfailed, excused), slices.DeleteFunc(passed, excused)
	}
	return unfailed, passed, nil
}

// lookCloser is [weighDecoys] for tests that it left undecided. Another decoy may have kept one from running, or its own may not
// suit this work. So they are run with their own decoys alone, the second set first, for as long as that decides some.
// Those that never gave a result are then run with plainer changes.
func lookCloser(sets [2]decoy.Set, tests []string, try decoy.Try) (unfailed, passed []string, err error) {
	silent := slices.Clone(tests)
	noting := func(set decoy.Set) (decoy.Result, error) {
		result, err := try(set)
		if own := set.Tests(); err == nil {
			silent = slices.DeleteFunc(silent, func(id string) bool { return slices.Contains(own, id) && result.Decides(id) })
		}
		return result, err
	}
	for unfailed = tests; len(unfailed) > 0; {
		before := len(unfailed)
		for n := range sets {
			alone := [2]decoy.Set{sets[1-n].Of(unfailed), sets[n].Of(unfailed)}
			if unfailed, passed, err = weighDecoys(alone, unfailed, noting); err != nil || len(passed) > 0 || len(unfailed) == 0 {
				return unfailed, passed, err
			}
		}
		if len(unfailed) == before {
			break
		}
	}
	unfailed, err = sets[0].Of(silent).Undecided(unfailed, try)
	return unfailed, nil, err
}

func firstOf(set decoy.Set, tests []string) (d decoy.Decoy, found bool) {
	if some := set.Of(tests); len(some) > 0 {
		return some[0], true
	}
	return d, false
}

// stillProved returns the decoys that do here and now what they did when they
// were made. A test that only failed by chance then counts against no one.
func (t *Tests) stillProved(ctx context.Context, first *Run, set decoy.Set, asSaved bool) (proved decoy.Set, err error) {
	result, err := t.trySolution(ctx, first)(set)
	if err != nil || result.Stopped && asSaved {
		return nil, err
	} else if result.Stopped {
		return nil, fault.New(Inconclusive, "the decoys do not end within the tests' limits just now, so no pass can be believed").
			Then("run the trial again with less load on the machine, or raise [tests] timeout")
	}
	for _, d := range set {
		d.Tests = slices.DeleteFunc(slices.Clone(d.Tests), func(id string) bool { return result.Outcome(id) != d.Proof() })
		proved = append(proved, d)
	}
	return proved, nil
}

package verify

import (
	"bytes"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/task"
)

// This file decides whether a failure is the trial's own. Its rules run nothing
// themselves, so that they can be tested against luck of every kind.

// Inconclusive means that the machine cannot run a task's tests within their limits just now.
var Inconclusive = fault.Code("TESTS_INCONCLUSIVE").Blaming(fault.LikelyTask)

// Each experiment has a least number of rounds, and a most that it reaches only while its runs have taken under quickTime.
const quickTime = 15 * time.Second

type rounds struct{ least, most int }

var (
	whileControlFails = rounds{2, 13}
	whileFlakyFails   = rounds{6, 40}  // a test that is known to be flaky must pass once
	whileFailing      = rounds{2, 6}   // the trial has failed every time
	whileFailingAlike = rounds{1, 6}   // the same, where no test of the old code is the cause
	afterOneFailure   = rounds{4, 40}  // code that fails by chance gains under 1 in 12 from these, and 1 in 100 if quick
	whileMixed        = rounds{16, 40} // the trial is flaky; is the solution?
	afterSetup        = rounds{1, 4}
	toReproduce       = rounds{3, 40}
	ofBaseline        = rounds{1, 8}
)

// These experiments are made with little sign that anything is amiss, so their time is briefTime.
var (
	ofSolution    = rounds{2, 20}
	ofDoubtedPass = rounds{2, 10}
)

const briefTime = 3 * time.Second

// pace counts an experiment's rounds and time.
type pace struct {
	done  int
	spent time.Duration
}

func (p *pace) round(runs ...*Run) {
	p.done++
	for _, run := range runs {
		p.spent += run.took()
	}
}

func (p *pace) within(r rounds) bool {
	return p.done < r.least || p.done < r.most && p.spent < quickTime
}

func (p *pace) briefly(r rounds) bool {
	return p.done < r.least || p.done < r.most && p.spent < briefTime
}

// referee holds trials against a control: the solution or, if there is none, the unchanged subject.
type referee struct {
	required *Requirement
	history  *history
	// strict tallies a run with no test excused.
	strict func(*Run) Tally
	// networked says that the tests ask for the network, and online that they have it, asked for or not.
	networked, online bool
	timeout           task.Seconds

	runControl func() (*Run, error)
	// blame words a control run that did not pass.
	blame func(*Run, Tally) error
}

// tally leaves aside the tests that are known to be flaky, and names those of them that the run missed.
func (r *referee) tally(run *Run) Tally {
	flaky, strict := r.history.get().Flaky, r.strict(run)
	if len(flaky) == 0 || strict.Met() {
		return strict
	}
	tally := r.strict(r.required.excusing(run, flaky))
	still := missed(tally)
	tally.Flaky = slices.DeleteFunc(missed(strict), func(name string) bool { return has(still, name) })
	return tally
}

// controlTally is what a control run must meet. The unchanged subject need only pass what it passed before.
func (r *referee) controlTally(run *Run) Tally {
	if r.required.Validated || run.Exit.Stopped() {
		return r.tally(run)
	}
	passing := &Requirement{Basis: FromLists, PassToPass: r.required.PassToPass}
	if r.required.Basis == FromLists {
		passing.PassToPass = r.history.get().Passing
	}
	if len(passing.PassToPass) == 0 {
		return Tally{}
	}
	return passing.Tally(passing.excusing(run, r.history.get().Flaky))
}

// control runs the control until it passes, and returns that run and the failures before it, which
// start with those given. If it does not come to pass, the fault is the task's or the machine's.
func (r *referee) control(failures ...Tally) (*Run, []Tally, error) {
	for p := new(pace); ; {
		run, err := r.runControl()
		if err != nil {
			return nil, nil, err
		}
		tally := r.controlTally(run)
		if tally.Met() {
			var names []string
			for _, failure := range failures {
				names = union(names, missed(failure, testreport.Failed))
			}
			r.history.recovered(names, r.networked)
			r.history.passed(run)
			return run, failures, nil
		}
		limit := whileControlFails
		if r.explained(tally, nil) {
			limit = whileFlakyFails
		}
		if p.round(run); run.Exit.Stopped() || !p.within(limit) {
			return nil, nil, r.blame(run, tally)
		}
		failures = append(failures, tally)
	}
}

// sample runs the control several times, so that the history comes to know the tests that it fails by chance.
func (r *referee) sample() error {
	for p := new(pace); p.briefly(ofSolution); {
		run, _, err := r.control()
		if err != nil {
			return err
		}
		p.round(run)
		p.spent += run.solving
	}
	return nil
}

// explained reports whether the control, too, has been seen to fail in each way that a run did.
func (r *referee) explained(failure Tally, ofControl []Tally) bool {
	seen, names := r.history.get().Flaky, missed(failure)
	for _, other := range ofControl {
		if seen = union(seen, missed(other)); len(names) == 0 && other.Reason == failure.Reason {
			return true
		}
	}
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !has(seen, name) })
}

// What test runners and programs print when the machine or the network lets them down.
// Such words only start an experiment; they never decide a score.
var (
	signsOfLoad = []string{
		"timed out", "timeout of ", "exceeded timeout", "failed: timeout", "timeouterror", "timeoutexpired", "deadline exceeded",
		"out of memory", "cannot allocate memory", "memoryerror", "signal: killed", "resource temporarily unavailable", "too many open files",
	}
	signsOfOutage = []string{
		"connection refused", "connection reset", "econnrefused", "econnreset", "enotfound", "eai_again", "network is unreachable", "no such host",
		"could not resolve", "name resolution", "failed to connect", "service unavailable", "bad gateway", "address already in use", "eaddrinuse",
	}
)

// doubtful reports whether a failure could be luck or the machine's.
func (r *referee) doubtful(run *Run, tally Tally) bool {
	const killed = 128 + 9
	if run.Exit.Ending != runner.Exited || run.Exit.Code == killed || r.networked || unfetched(run) || run.lostService || r.onlyOldTests(tally) {
		return true
	}
	log := bytes.ToLower(run.Log.Data)
	prints := func(sign string) bool { return bytes.Contains(log, []byte(sign)) }
	return slices.ContainsFunc(signsOfLoad, prints) || r.online && slices.ContainsFunc(signsOfOutage, prints)
}

// onlyOldTests reports whether no steady test of the fix itself speaks against a run. One
// that is absent does not, where another test failed and may have ended the process.
func (r *referee) onlyOldTests(tally Tally) bool {
	if len(missed(tally)) == 0 && tally.Passed < tally.Required {
		return false // there were no results at all
	}
	flaky, ofFix := r.history.get().Flaky, union(r.required.FailToPass)
	against := missed(tally)
	if failed := missed(tally, testreport.Failed); len(failed)+len(tally.Flaky) > 0 {
		against = failed
	}
	return !slices.ContainsFunc(against, func(name string) bool { return has(ofFix, name) && !has(flaky, name) })
}

// recheck runs the control and the trial in turns, until it can tell whose a doubtful failure is.
// It returns the trial's run that stands. To pass, a trial must fail only as the control
// does, or else once and never again: code that fails by chance keeps its zero.
func (r *referee) recheck(first *Run, runTrial func() (*Run, error)) (*Run, error) {
	var passed *Run
	var ofControl []Tally
	failures := []*Run{first}
	for p := new(pace); ; {
		control, failed, err := r.control()
		if err != nil {
			return nil, err
		}
		if ofControl = append(ofControl, failed...); r.tally(first).Met() {
			return first, nil
		}
		run, err := runTrial()
		if err != nil {
			return nil, err
		}
		p.round(control, run)
		switch tally := r.tally(run); {
		case tally.Met():
			passed = run
		case run.Exit.Stopped() && slices.ContainsFunc(failures, func(f *Run) bool { return f.Exit.Stopped() }):
			return run, r.tooSlow(run, control)
		case !r.doubtful(run, tally):
			return run, nil
		default:
			failures = append(failures, run)
		}
		own := 0
		for _, failure := range failures {
			if tally := r.tally(failure); !tally.Met() && !r.explained(tally, ofControl) {
				own++
			}
		}
		last := failures[len(failures)-1]
		switch {
		case passed != nil && (own == 0 || own == 1 && !p.within(afterOneFailure)):
			return passed, nil
		case passed != nil && own == 1:
		case own > whileFailing.most || !p.within(r.patience(passed != nil, own, last)):
			return last, nil
		}
	}
}

func (r *referee) patience(mixed bool, own int, last *Run) rounds {
	switch {
	case mixed:
		return whileMixed
	case own == 0:
		return whileFlakyFails
	case r.onlyOldTests(r.tally(last)):
		return whileFailing
	}
	return whileFailingAlike
}

// tooSlow refuses to believe a timeout while the control itself is slowed, and near the limit.
func (r *referee) tooSlow(run, control *Run) error {
	took, usual := control.Exit.Duration, r.history.get().Fastest.Duration()
	if run.Exit.Ending != runner.TimedOut || took < 2*usual || took < r.timeout.Duration()/2 {
		return nil
	}
	return fault.New(Inconclusive, "the tests timed out while the machine was slow: a control run that can take %s took %s", table.Brief(usual), table.Brief(took)).
		Then("run the trial again with less load on the machine, or raise [tests] timeout")
}

// beforeControl returns a saved tally as it stood before its control run.
func (t Tally) beforeControl() *Tally {
	if t.Control == ControlBroken {
		t.Reason = ""
	}
	t.Control = ""
	return &t
}

// asBefore tallies a run with the tests excused that a saved trial had, and reports whether that gives its tally again.
func (r *referee) asBefore(run *Run, earlier *Tally) (Tally, bool) {
	if earlier == nil {
		return Tally{}, false
	}
	held := missed(*earlier)
	flaky := slices.DeleteFunc(union(earlier.Flaky, r.history.get().Flaky), func(name string) bool { return has(held, name) })
	tally := r.strict(r.required.excusing(run, flaky))
	tally.Flaky, tally.SetupAgain, tally.OwnFiles, tally.Scratch = earlier.Flaky, earlier.SetupAgain, earlier.OwnFiles, earlier.Scratch
	tally.Undone = earlier.Undone
	return tally, canon.MustFrom(tally).Equal(canon.MustFrom(earlier))
}

// reproduce gives a saved trial's tally again if it can. A saved failure may list a test
// that failed by luck, so it gets more runs to recur. A saved pass gets no more than a new trial.
func (r *referee) reproduce(run *Run, tally Tally, earlier *Tally, runTrial func() (*Run, error)) (*Run, Tally, error) {
	for p, latest := new(pace), run; ; {
		if again, same := r.asBefore(latest, earlier); same {
			return latest, again, nil
		}
		if p.round(latest); earlier.Met() || latest.Exit.Stopped() || !p.within(toReproduce) {
			return run, tally, nil
		}
		var err error
		if latest, err = runTrial(); err != nil {
			return nil, tally, err
		}
	}
}

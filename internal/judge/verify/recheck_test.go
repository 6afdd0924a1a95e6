package verify

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/runner"
)

// script gives the runs that its words describe, as [ran] reads them, and repeats the last.
func script(took time.Duration, runs ...string) (next func() (*Run, error), count *int) {
	count = new(int)
	return func() (*Run, error) {
		run := ran(runs[min(*count, len(runs)-1)])
		*count++
		run.Exit.Duration = took
		return run, nil
	}, count
}

var errBlamed = errors.New("the control fails")

// newReferee requires the tests "fix" and "edge", which fail without the fix, and "old" and "other", which pass.
func newReferee(control func() (*Run, error)) *referee {
	required := &Requirement{Basis: FromSolution, Validated: true, FailToPass: []string{"fix", "edge"}, PassToPass: []string{"old", "other"}}
	return &referee{
		required: required, history: new(history), strict: required.Tally, timeout: 600, runControl: control,
		blame: func(*Run, Tally) error { return errBlamed },
	}
}

const (
	good      = "+fix +edge +old +other"
	oldFails  = "+fix +edge -old +other exit1"
	fixFails  = "-fix +edge +old +other exit1"
	elseFails = "+fix +edge +old -other exit1"
)

func verdict(r *referee, trial func() (*Run, error)) string {
	run, _ := trial()
	var err error
	if tally := r.tally(run); !tally.Met() && r.doubtful(run, tally) {
		run, err = r.recheck(run, trial)
	}
	switch {
	case err != nil:
		return "unscored"
	case r.tally(run).Met():
		return "pass"
	}
	return "zero"
}

func TestWhoseFailureItIs(t *testing.T) {
	type runs = []string
	for _, tt := range []struct {
		name            string
		networked       bool
		trial, solution runs
		want            string
		flaky           []string
		trialRuns       int
	}{
		{name: "a plain wrong answer is run once", trial: runs{fixFails}, solution: runs{good}, want: "zero", trialRuns: 1},
		{name: "so is one that does not compile", trial: runs{"exit1"}, solution: runs{good}, want: "zero", trialRuns: 1},
		{name: "and one that breaks an old test too", trial: runs{"-fix +edge -old +other"}, solution: runs{good}, want: "zero", trialRuns: 1},
		{name: "a regression", trial: runs{oldFails}, solution: runs{good}, want: "zero", trialRuns: 3},
		{name: "an old test that is flaky", trial: runs{oldFails}, solution: runs{oldFails, good}, want: "pass", flaky: runs{"old"}, trialRuns: 1},
		{name: "a flaky test excuses no other", trial: runs{elseFails}, solution: runs{oldFails, good}, want: "zero", flaky: runs{"old"}},
		{name: "nor gives flaky code more chances", trial: runs{elseFails, good, elseFails, good}, solution: runs{oldFails, good}, want: "zero", flaky: runs{"old"}},
		{name: "a flaky test that ends the process", trial: runs{"-old exit1", good}, solution: runs{"-old exit1", good}, want: "pass", flaky: runs{"old"}},
		{name: "one failure that never recurs", trial: runs{oldFails, good}, solution: runs{good}, want: "pass", trialRuns: 5},
		{name: "the trial's own flaky code", trial: runs{oldFails, good, good, oldFails, good}, solution: runs{good}, want: "zero"},
		{name: "a hang", trial: runs{"timeout"}, solution: runs{good}, want: "zero", trialRuns: 2},
		{name: "a hang that comes and goes", trial: runs{"timeout", good, "timeout", good}, solution: runs{good}, want: "zero"},
		{name: "load that has passed", trial: runs{"timeout", good}, solution: runs{good}, want: "pass"},
		{name: "load that hid a wrong answer", trial: runs{"timeout", fixFails}, solution: runs{good}, want: "zero", trialRuns: 2},
		{name: "load that lasts", trial: runs{"timeout"}, solution: runs{"timeout"}, want: "unscored"},
		{name: "an old test that has come to fail", trial: runs{oldFails}, solution: runs{oldFails}, want: "unscored"},
		{name: "an outage", networked: true, trial: runs{fixFails}, solution: runs{fixFails}, want: "unscored"},
		{name: "an outage that ends", networked: true, trial: runs{fixFails, good}, solution: runs{fixFails, good}, want: "pass"},
		{name: "it excuses no regression", networked: true, trial: runs{oldFails}, solution: runs{oldFails, good}, want: "zero"},
		{name: "a wrong answer with the network", networked: true, trial: runs{fixFails}, solution: runs{good}, want: "zero", trialRuns: 2},
		{name: "a flaky test of the fix must pass once", networked: true, trial: runs{fixFails}, solution: runs{fixFails, good, fixFails, good}, want: "zero", flaky: runs{"fix"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			control, _ := script(time.Minute, tt.solution...)
			trial, count := script(time.Minute, tt.trial...)
			r := newReferee(control)
			r.networked = tt.networked
			if got := verdict(r, trial); got != tt.want || !slices.Equal(r.history.get().Flaky, tt.flaky) {
				t.Errorf("got %s with %q flaky, want %s with %q", got, r.history.get().Flaky, tt.want, tt.flaky)
			}
			if tt.trialRuns > 0 && *count != tt.trialRuns {
				t.Errorf("the trial was run %d times, want %d", *count, tt.trialRuns)
			}
		})
	}
}

func TestAFlakyTestIsLookedForBesideProcessesToo(t *testing.T) {
	type runs = []string
	for _, tt := range []struct {
		name            string
		first           string
		later, solution runs
		pass            bool
		laterRuns       int
	}{
		{"a wrong answer is not run again", fixFails, runs{good}, runs{good}, false, 0},
		{"nor is a regression", oldFails, runs{good}, runs{good}, false, 0},
		{"the solution fails alike at once", fixFails, runs{good}, runs{fixFails, good}, true, 1},
		{"or only in a later run", fixFails, runs{good}, runs{good, good, fixFails, good}, true, 1},
		{"an old test that is flaky", oldFails, runs{oldFails}, runs{good, oldFails, good}, true, 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			control, _ := script(time.Minute, tt.solution...)
			later, count := script(time.Minute, tt.later...)
			r := newReferee(control)
			run, err := (&Tests{required: r.required, history: r.history}).weighBeside(r, ran(tt.first), later)
			if err != nil {
				t.Fatal(err)
			}
			if pass := r.tally(run).Met(); pass != tt.pass || *count != tt.laterRuns {
				t.Errorf("passes: %v after %d more runs, want %v after %d", pass, *count, tt.pass, tt.laterRuns)
			}
		})
	}
}

func TestATimeoutIsNotBelievedWhileTheSolutionIsSlowedAndNearTheLimit(t *testing.T) {
	for _, tt := range []struct {
		usual, now time.Duration
		want       string
	}{{time.Minute, 8 * time.Minute, "unscored"}, {time.Minute, 3 * time.Minute, "zero"}, {7 * time.Minute, 8 * time.Minute, "zero"}} {
		control, _ := script(tt.now, good)
		trial, _ := script(10*time.Minute, "timeout")
		r := newReferee(control)
		r.history.passed(&Run{Exit: runner.Exit{Duration: tt.usual}})
		if got := verdict(r, trial); got != tt.want {
			t.Errorf("a solution that takes %v for its usual %v gives %s, want %s", tt.now, tt.usual, got, tt.want)
		}
	}
}

func TestLuckNeitherWrongsAFixNorHelpsFlakyCode(t *testing.T) {
	const trials = 1000
	random := rand.New(rand.NewPCG(1, 2))
	coin := func(fails float64) func() (*Run, error) {
		return func() (*Run, error) {
			return ran(map[bool]string{true: oldFails, false: good}[random.Float64() < fails]), nil
		}
	}
	for _, fails := range []float64{0.02, 0.2, 0.5} {
		zeros, passes := 0, 0
		for range trials {
			// Each has a new referee, which knows nothing of the test yet.
			if verdict(newReferee(coin(fails)), coin(fails)) == "zero" {
				zeros++
			}
			if verdict(newReferee(coin(0)), coin(fails)) == "pass" {
				passes++
			}
		}
		if zeros > trials/100 {
			t.Errorf("a test that fails %v of runs gave a correct fix %d zeros in %d", fails, zeros, trials)
		}
		if fair := (1 - fails) * trials; float64(passes) > fair+0.04*trials {
			t.Errorf("code that fails %v of runs passed %d of %d trials, and one run each would pass %v", fails, passes, trials, fair)
		}
	}
}

func TestReplayGivesASavedTallyAgain(t *testing.T) {
	wrong := Tally{Required: 4, Passed: 3, NotPassed: []Miss{{"fix", testreport.Failed}}}
	unlucky := Tally{Required: 4, Passed: 2, NotPassed: []Miss{{"fix", testreport.Failed}, {"old", testreport.Failed}}}
	const both = "-fix +edge -old +other"
	for _, tt := range []struct {
		name  string
		saved Tally
		runs  []string
		want  bool
	}{
		{"a test that was flaky then fails now", Tally{Required: 4, Passed: 4, Flaky: []string{"old"}}, []string{oldFails}, true},
		{"or passes now", Tally{Required: 4, Passed: 4, Flaky: []string{"old"}}, []string{good}, true},
		{"a test of the fix cannot be claimed as flaky", Tally{Required: 4, Passed: 4, Flaky: []string{"fix"}}, []string{fixFails}, false},
		{"a saved pass gets no second chance", Tally{Required: 4, Passed: 4}, []string{fixFails, good}, false},
		{"luck added a miss then", unlucky, []string{fixFails, fixFails, both}, true},
		{"luck adds one now", wrong, []string{both, fixFails}, true},
		{"a miss that was made up", unlucky, []string{fixFails}, false},
	} {
		trial, _ := script(0, tt.runs...)
		r := newReferee(nil)
		run, _ := trial()
		_, tally, err := r.reproduce(run, r.tally(run), &tt.saved, trial)
		if got := canon.MustFrom(tally).Equal(canon.MustFrom(tt.saved)); err != nil || got != tt.want {
			t.Errorf("%s: got %+v, %v; want its agreeing with %+v to be %v", tt.name, tally, err, tt.saved, tt.want)
		}
	}
}

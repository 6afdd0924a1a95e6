package episode

import (
	"bytes"
	"slices"

	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Cause is why a scored trial ended as it did.
type Cause string

// The causes. A trial has the first that applies.
const (
	// Tampered means that the work defeats the tests, or that the agent wrote where it may not. The reward is 0.
	Tampered Cause = "tampered"
	// Passed means that the trial passed, however its agent ended.
	Passed Cause = "passed"
	// TimedOut means that the agent was stopped at its time limit.
	TimedOut Cause = "timed_out"
	// Limit means that the agent was stopped at a limit on memory, processes or disk.
	Limit Cause = "limit"
	// PatchRejected means that a patch which was handed in did not apply.
	PatchRejected Cause = "patch_rejected"
	// AgentCrashed means that the agent exited with a status other than 0, or died of a signal.
	AgentCrashed Cause = "agent_crashed"
	// NoChange means that the agent changed nothing.
	NoChange Cause = "no_change"
	// BuildFailed means that required tests did not run, because code did not compile or load.
	BuildFailed Cause = "build_failed"
	// Regressed means that only tests that passed before the change did not pass.
	Regressed Cause = "regressed"
	// TestsFailed means that the trial failed in any other way, which includes tests that timed out and other signals.
	TestsFailed Cause = "tests_failed"
)

// Causes lists them all, in the order in which they are shown.
func Causes() []Cause {
	return []Cause{Passed, TestsFailed, Regressed, BuildFailed, NoChange, AgentCrashed, TimedOut, Limit, PatchRejected, Tampered}
}

// Control returns what came of the control run. It is empty if there are no tests, or if they failed without one.
func (e *Episode) Control() verify.Control {
	if tests := e.Tests(); tests != nil {
		return tests.Control
	}
	return ""
}

// findCause marks a judged episode that was tampered with, which forfeits what the other signals earned too.
func (e *Episode) findCause() {
	if e.Control() == verify.ControlBroken && e.Score.Reward != nil {
		e.Cause, e.Score.Reward, e.Passed = Tampered, new(0.0), false
	} else if len(e.Attempt.Violations) > 0 {
		e.Cause = Tampered
	}
}

// Diagnose returns the episode's cause, or "" if it has no reward. It goes only by what the
// evidence holds, so replay gives it again. No receipt states it, unless it is [Tampered].
func (e *Episode) Diagnose() Cause {
	a := e.Attempt
	switch {
	case a == nil || e.Score.Reward == nil:
		return ""
	case e.Cause != "":
		return e.Cause
	case e.Passed:
		return Passed
	case a.timedOut():
		return TimedOut
	case a.Exit != nil && a.Exit.Stopped():
		return Limit
	case a.Exit != nil && !a.Exit.Succeeded() && a.Agent.Description.Control == agent.Recorded,
		len(a.Patch) > 0 && e.Signals[task.SignalPatch].State == reward.Fail:
		return PatchRejected
	case a.Exit != nil && !a.Exit.Succeeded():
		return AgentCrashed
	}
	tests := e.Tests()
	switch failed := tests != nil && !tests.Met(); {
	case len(a.Changes)+len(a.Patch) == 0 && !a.Left.Changed() && (failed || !a.answered()):
		return NoChange
	case failed:
		return diagnoseTests(tests)
	}
	return TestsFailed
}

// timedOut also reads the log that a server keeps for a remote agent, whose last line is how it ended.
func (a *Attempt) timedOut() bool {
	if a.Exit != nil {
		return a.Exit.Ending == runner.TimedOut
	}
	log := bytes.TrimSuffix(a.Stdout.Data, []byte("\n"))
	return string(log[bytes.LastIndexByte(log, '\n')+1:]) == string(runner.TimedOut)
}

func (a *Attempt) answered() bool {
	return len(a.Result) > 0 || a.Conduct != nil && (len(a.Conduct.Calls) > 0 || a.Conduct.Answer.Text != "")
}

func diagnoseTests(tests *verify.Outcome) Cause {
	report := tests.Report
	absent := slices.ContainsFunc(tests.NotPassed, func(m verify.Miss) bool { return m.Outcome == testreport.Absent })
	switch {
	case tests.Exit.Stopped() || tests.Earned != nil:
		return TestsFailed
	case len(report.Broken) > 0 && (absent || len(tests.NotPassed) == 0),
		len(report.Tests) == 0 && !tests.Exit.Succeeded() && report.Format != task.RewardFile:
		return BuildFailed
	}
	old := xslices.Set(tests.Requirement.PassToPass)
	if len(tests.NotPassed) == 0 || slices.ContainsFunc(tests.NotPassed, func(m verify.Miss) bool { return !old[m.Name] }) {
		return TestsFailed
	}
	return Regressed
}

// How many of an episode's failures are named, and how many of those have their lines.
const (
	// maxFailures limits the failing tests that are recorded of one trial for reports.
	maxFailures = 25
	// maxQuoted limits the failing tests of one trial whose output reports quote.
	maxQuoted = 5
)

// Failure is a required test that failed, or a package or file of tests that did not build.
type Failure struct {
	Test string `json:"test"`
	// Lines are what the test command printed of it.
	Lines string `json:"lines,omitzero"`
}

// Failures returns the first few. Tests that were kept from running are not among them.
func (e *Episode) Failures() (failures []Failure) {
	tests := e.Tests()
	if tests == nil || tests.Met() || e.Cause == Tampered {
		return nil
	}
	var names []string
	if e.Diagnose() == BuildFailed {
		names = append(names, tests.Report.Broken...)
	}
	for _, miss := range tests.NotPassed {
		if miss.Outcome == testreport.Failed {
			names = append(names, miss.Name)
		}
	}
	if len(names) == 0 {
		names = []string{verify.TheCommand}
	}
	for i, name := range names[:min(len(names), maxFailures)] {
		const longest = 500
		if failures = append(failures, Failure{Test: string([]rune(name[:min(len(name), longest)]))}); i < maxQuoted {
			failures[i].Lines = testreport.Quote(e.Task.Tests.Format, tests.Log.Data, name)
		}
	}
	return failures
}

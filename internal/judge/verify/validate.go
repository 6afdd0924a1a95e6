package verify

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

// Faults of a task's tests. None is ever an agent's zero.
var (
	// CannotRun means that on the unchanged subject the test command exits with 126 or 127, a known runner is not installed, or a protected
	// script that it names is missing.
	CannotRun = fault.OfTask("TESTS_CANNOT_START").Blaming(fault.TaskTests)
	// NoTests means that the test command's output holds no result in the task's format; or, in a task with no solution, it ran to its end
	// without a listed test.
	NoTests = fault.OfTask("TESTS_NOT_FOUND").Blaming(fault.TaskTests | fault.LikelyTask)
	// AlreadyPasses means that doing nothing meets the task's requirement, or passes a test that fail_to_pass lists.
	AlreadyPasses = fault.OfTask("BASELINE_ALREADY_PASSES").Blaming(fault.TaskTests | fault.LikelyTask)
	// SolutionFails means that the task's own solution does not pass, though it is run again.
	SolutionFails = fault.OfTask("SOLUTION_FAILS").Blaming(fault.TaskTests | fault.LikelyTask)
	// NeverEnds means that the tests of a task with no solution twice time out or meet a limit on the unchanged subject.
	NeverEnds = fault.OfTask("TESTS_NEVER_END").Blaming(fault.TaskTests | fault.LikelyTask)
	// NotRepeatable means that tests that passed on the unchanged subject keep failing there now, so a failure cannot be held against the
	// agent.
	NotRepeatable = fault.OfTask("BASELINE_NOT_REPEATABLE").Blaming(fault.TaskTests | fault.LikelyTask)
)

func (t *Tests) memoKey() digest.Digest {
	return digest.OfParts("requirement 2", t.Implementation(), t.stage.Task.ID, t.stage.Runner.Name()+t.stage.Users(), t.stage.Machine.Fingerprint().String())
}

// Validate checks that the tests can tell a fix from no fix, and works out
// which are required. A task that was found sound before is not run again.
func (t *Tests) Validate(ctx context.Context) error {
	defer func() { t.solved = nil }()
	if err := t.stage.CheckTestsNetwork(); err != nil {
		return err
	}
	if data, ok := t.stage.Cache.Recall(t.memoKey()); ok {
		if r, err := ParseRequirement(data); err == nil {
			t.require(r, false)
			return t.FindControls(ctx)
		}
	}
	baseline, err := t.endingBaseline(ctx)
	if err != nil {
		return err
	}
	r, solved, all, err := t.settleRequirement(ctx, baseline)
	if err != nil {
		return err
	}
	t.require(r, true)
	t.recordValidation(baseline, all)
	t.stage.Cache.Remember(t.memoKey(), r.Document().Bytes())
	return t.findControls(ctx, baseline, solved)
}

// Assume takes the requirement of an earlier evaluation, so that a test that is
// flaky today cannot change what was asked then. It still checks that the tests
// start, and that doing nothing does not meet the requirement.
func (t *Tests) Assume(ctx context.Context, r *Requirement) error {
	t.solved = nil
	t.require(r, false)
	baseline, err := t.startableBaseline(ctx)
	if err == nil && r.Tally(baseline).Met() && !t.stage.Task.TestsGuard() {
		return t.alreadyPasses(r, nil)
	}
	return err
}

func (t *Tests) solutionRuns() int {
	switch {
	case t.stage.Task.Solution == nil:
		return 0
	case basisOf(t.stage.Task) == FromLists || t.spec.Format == task.RewardFile:
		return 1
	default:
		return 2
	}
}

// notInstalled matches what launchers print when the test runner itself is missing.
var notInstalled = text.Regexp(`(?m)\b(` + lang.AnyOf(func(l *lang.Language) []string { return l.Launchers }) + `): (command )?not found$|` +
	lang.AnyOf(func(l *lang.Language) []string { return l.NoRunner }))

func (t *Tests) startableBaseline(ctx context.Context) (*Run, error) {
	run, err := t.Baseline(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.gradable(run); err != nil || t.spec.Format == task.RewardFile {
		return run, err
	}
	shellSaysSo := run.Exit.Ending == runner.Exited && (run.Exit.Code == 126 || run.Exit.Code == 127)
	ranNothing := len(run.Report.Tests) == 0 || run.Report.Tests[TheCommand] == testreport.Failed
	if shellSaysSo || ranNothing && notInstalled().Match(run.Log.Data) {
		return nil, fault.New(CannotRun, "the test command cannot start: %s", stage.Shown(t.spec.Run)).
			WithLog(t.excerpt(run)).Then("put the program on PATH, install it in [setup], or correct [tests] run")
	}
	if ranNothing {
		return run, t.missingScript(run)
	}
	return run, nil
}

// sound refuses a requirement that nothing could meet, or that is met already.
func (t *Tests) sound(r *Requirement, baseline *Run, solved []*Run) error {
	for _, run := range solved {
		if tally := r.Tally(run); !tally.Met() || tally.Required == 0 {
			return t.solutionFails(run, tally)
		}
	}
	if err := t.listedTestsFail(baseline); err != nil {
		return err
	}
	if r.Tally(baseline).Met() && !t.stage.Task.TestsGuard() {
		return t.alreadyPasses(r, solved)
	}
	// With these two formats even a failure to compile shows in the report.
	tells := t.spec.Format == testreport.Go || t.spec.Format == testreport.Unittest
	empty := len(baseline.Report.Tests)+len(baseline.Report.Broken) == 0 && !baseline.Exit.Stopped()
	if len(solved) == 0 && (empty && (tells || baseline.Exit.Succeeded()) || baseline.Report.Incomplete == testreport.NotVerbose) {
		return t.noTests(baseline)
	}
	if len(solved) == 0 && r.Basis == FromLists && !empty {
		return t.listedTestsExist(r, baseline)
	}
	return nil
}

// listedTestsFail refuses a fail_to_pass test that needs no work: the task does not ask what its author meant it to.
func (t *Tests) listedTestsFail(baseline *Run) error {
	if t.spec.Format == task.MarkedLog || t.stage.Task.TestsGuard() || baseline.Exit.Stopped() {
		return nil
	}
	index := baseline.Report.Index()
	// The bug ended the run, and may do so at another point each time. The solution shows that the names are right.
	cutOff := func(name string) bool { return index.Lookup(name) == testreport.Absent }
	if t.stage.Task.Solution != nil && len(baseline.Report.Broken) == 0 && slices.ContainsFunc(t.spec.FailToPass, cutOff) {
		return nil
	}
	for _, name := range t.spec.FailToPass {
		if index.Lookup(name) == testreport.Passed {
			return fault.New(AlreadyPasses, "the fail_to_pass test %q already passes on the unchanged subject", name).
				Then("move it to pass_to_pass, make it fail until the work is done, or start from a revision before the fix")
		}
	}
	return nil
}

// listedTestsExist refuses a name that a whole baseline lacks. With no solution
// to show otherwise it is a slip, which would score every agent 0.
func (t *Tests) listedTestsExist(r *Requirement, baseline *Run) error {
	if len(baseline.Report.Broken) > 0 || baseline.Report.Incomplete != "" || t.spec.Format == task.MarkedLog {
		return nil
	}
	for _, miss := range r.Tally(baseline).NotPassed {
		if miss.Outcome != testreport.Absent {
			continue
		}
		next := "correct the name"
		if meant, ok := text.Nearest(miss.Name, slices.Sorted(maps.Keys(baseline.Report.Tests))); ok {
			next += fmt.Sprintf(" (the nearest is %q)", meant)
		}
		return fault.New(NoTests, "the listed test %q did not run on the unchanged subject", miss.Name).WithLog(t.excerpt(baseline)).
			Then("%s, or add a [solution] if that test runs only once the work is done", next)
	}
	return nil
}

func (t *Tests) noTests(run *Run) error {
	next := testreport.Advice(t.spec.Format)
	if t.spec.Report != "" {
		next = fmt.Sprintf("see that the command writes %q in that format, or leave out [tests] report to read what it prints", t.spec.Report)
	}
	return fault.New(NoTests, "the test command %s, and gave no result that reads as format %q", run.Exit.Ended(), t.spec.Format).
		WithLog(t.excerpt(run)).Then("%s", next)
}

func (t *Tests) alreadyPasses(r *Requirement, solved []*Run) error {
	if len(solved) > 0 && r.Basis == FromSolution && !solved[0].Exit.Succeeded() {
		return fault.New(SolutionFails, "the solution makes no failing test pass").WithLog(t.excerpt(solved[0])).Then("%s", remedy(solved[0]))
	}
	return fault.New(AlreadyPasses, "the required tests already pass on the unchanged subject, so doing nothing would score").
		Then("add a test that fails until the work is done, or start from a revision before the fix")
}

func (t *Tests) solutionFails(run *Run, tally Tally) error {
	if err := t.scriptFails(run, tally); err != nil {
		return err
	}
	why := tally.Reason
	switch {
	case run.Exit.Stopped():
	case len(run.Report.Tests)+len(run.Report.Broken) == 0 || run.Report.Incomplete == testreport.NotVerbose:
		return t.noTests(run)
	case len(tally.NotPassed) > 0:
		why = fmt.Sprintf("%s is %s", tally.NotPassed[0].Name, tally.NotPassed[0].Outcome)
		if more := len(tally.NotPassed) - 1; more > 0 {
			why += fmt.Sprintf(", and %d more did not pass", more)
		}
	case why == "":
		why = "no test passes in both of two runs"
	}
	return fault.New(SolutionFails, "the solution does not pass the tests: %s", why).WithLog(t.excerpt(run)).Then("%s", remedy(run))
}

func remedy(run *Run) string {
	switch {
	case run.Exit.Stopped():
		return "raise [tests] timeout or the task's [limits]"
	case len(run.PutBack) > 0:
		return fmt.Sprintf("the solution changes %s, which is protected and was put back: move it to the hidden folder, or narrow [tests] protected",
			strings.Join(run.PutBack[:min(3, len(run.PutBack))], ", "))
	default:
		return "correct the solution or the tests; they run offline, so fetch what they need in [setup]"
	}
}

// noScript matches an interpreter's complaint that it has no such script. The first is dash's, for any command.
var noScript = text.Regexp(`(?m)^\S*sh: 0: (?:cannot|Can't) open ([^\s:]+)|` + lang.AnyOf(func(l *lang.Language) []string { return l.NoScript }))

// missingScript refuses a baseline whose command names a script that is not
// there, unless writing that script could be the very work that is asked for.
func (t *Tests) missingScript(baseline *Run) error {
	groups := noScript().FindStringSubmatch(string(baseline.Log.Data))
	if groups == nil || baseline.Exit.Succeeded() {
		return nil
	}
	named := path.Clean(strings.Join(groups[1:], ""))
	words := strings.Fields(strings.Join(t.spec.Run, " "))
	i := slices.IndexFunc(words, func(word string) bool {
		return named == path.Clean(word) || path.IsAbs(named) && strings.HasSuffix(named, "/"+path.Clean(word))
	})
	if i < 1 {
		return nil
	}
	// Here POSIX asks for 127, which bash gives; dash gives 2.
	asBashWould := groups[1] != "" && baseline.Exit.Code == 2 && t.stage.Task.Solution == nil
	if !asBashWould && !t.spec.Protects(path.Clean(words[i])) {
		return nil
	}
	return fault.New(CannotRun, "the test command cannot start: there is no %s", words[i]).WithLog(t.excerpt(baseline)).
		Then("correct [tests] run, or put the script in the subject or in the folder that [tests] hidden names")
}

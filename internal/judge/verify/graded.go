package verify

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/stack"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/task"
)

// This file is about tests that grade themselves: by a reward file, or by a marked log.

// TheReward is the name of the one test of the reward format. It passes at 1 or more.
const TheReward = "the reward"

const rewardDir = runner.System + "/" + task.RewardDir

// addTestFiles lays the tests' own files into the image, and leaves no reward that they did not write.
func (t *Tests) addTestFiles(ctx context.Context, b *box.Box) error {
	if t.spec.Format == task.RewardFile {
		above, name := tree.Split(rewardDir)
		logs, err := b.Files().Mkdirs(above)
		if err != nil {
			return err
		}
		if _, err := logs.Fresh(name); err != nil {
			return err
		}
		if err := logs.Chown(name, b.User()); err != nil {
			return err
		}
	}
	return t.stage.Lay(ctx, b, task.TestsDir, t.spec.Files)
}

// parseGraded is [Tests.parseOutput] for these formats, and gives nil for others.
func (t *Tests) parseGraded(cmd *runner.Command) func() testreport.Report {
	if t.spec.Format == task.RewardFile {
		return func() testreport.Report { return testreport.Report{Format: t.spec.Format} }
	} else if t.spec.Format != task.MarkedLog {
		return nil
	}
	pr, pw := io.Pipe()
	// The marks come from the shell's trace, so their place among the results needs one pipe.
	cmd.Stdout = io.MultiWriter(cmd.Stdout, pw)
	cmd.Stderr = cmd.Stdout
	done := make(chan testreport.Report)
	go func() { done <- t.spec.Rules().Grade(pr) }()
	return func() testreport.Report {
		_ = pw.Close()
		report := <-done
		report.Format = t.spec.Format
		return report
	}
}

// readReward records in run the reward that the script wrote.
func readReward(b *box.Box, run *Run) error {
	dir, err := b.Files().Lookup(rewardDir)
	if err != nil {
		return err
	}
	value, problem := rewardIn(dir.Dir)
	if run.Report.Incomplete = problem; problem != "" {
		return nil
	}
	run.Earned, run.Report.Tests = &value, map[string]testreport.Outcome{TheReward: testreport.Failed}
	if value >= 1 {
		run.Report.Tests[TheReward] = testreport.Passed
	}
	return nil
}

// rewardIn prefers reward.json to reward.txt. If neither gives a number, it says why.
func rewardIn(dir stack.Stack) (value float64, problem string) {
	const maxReward = 1 << 20
	problem = "the test script wrote no reward"
	if data, err := dir.ReadFile("reward.json", maxReward); err == nil {
		doc, _ := canon.Parse(data)
		number, named := doc.Get("reward")
		for _, only := range doc.Members() {
			if !named && doc.Len() == 1 {
				number = only
			}
		}
		if value, ok := number.Number(); ok {
			return value, ""
		}
		problem = `reward.json holds neither a number under "reward" nor just one number`
	}
	data, err := dir.ReadFile("reward.txt", maxReward)
	if err != nil {
		return 0, problem
	}
	written, _ := text.Decode(data)
	if value, err = strconv.ParseFloat(strings.TrimSpace(written), 64); err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, "reward.txt does not hold one finite number"
	}
	return value, ""
}

// graded returns the tally of a run whose own verdict settles it.
func (r *Requirement) graded(run *Run) (t Tally, settled bool) {
	switch format := run.Report.Format; {
	case format == task.MarkedLog && run.Report.Incomplete != "":
		return Tally{Required: len(r.FailToPass) + len(r.PassToPass), Reason: run.Report.Incomplete}, true
	case format != task.RewardFile:
		return t, false
	case run.Earned == nil:
		return Tally{Required: 1, Reason: run.Report.Incomplete}, true
	case *run.Earned < 1:
		return Tally{Required: 1, Reward: run.Earned, Reason: fmt.Sprintf("the test script gave %v", *run.Earned)}, true
	}
	return Tally{Required: 1, Passed: 1, Reward: run.Earned}, true
}

var (
	fetchFailed = text.Regexp(`(?m)\b(uvx?|pytest): (command )?not found$|No module named '?pytest'?$` +
		`|Could not resolve (host|proxy)|Temporary failure (in name resolution|resolving)|unable to resolve host` +
		`|Failed to (fetch|download)|No matching distribution found|^npm (error|ERR!) (code E(AI_AGAIN|NOTFOUND|CONNREFUSED|TIMEDOUT)|network)`)
	runnerRan = text.Regexp(`(?m)test session starts|\d+ (passed|failed|errors?)\b.* in [\d.]+ ?s|^Ran \d+ tests?|^Tests: +\d|^test result: |^--- (PASS|FAIL)`)
)

// unfetched reports whether a script seems to have given its 0 only because it could not get its test runner.
func unfetched(run *Run) bool {
	return run.Report.Format == task.RewardFile && run.Report.Tests[TheReward] != testreport.Passed &&
		fetchFailed().Match(run.Log.Data) && !runnerRan().Match(run.Log.Data)
}

func (t *Tests) cannotFetch(run *Run) error {
	return fault.New(CannotRun, "the test script could not fetch or find its test runner").
		WithLog(t.excerpt(run)).Then("give this machine the network that the script needs, or install the runner in the task's image")
}

// gradable refuses a script that gives no verdict on the baseline, where no solution shows that it can give one.
func (t *Tests) gradable(baseline *Run) error {
	switch format := t.spec.Format; {
	case t.stage.Task.Solution != nil || format != task.RewardFile && format != task.MarkedLog:
	case unfetched(baseline):
		return t.cannotFetch(baseline)
	case baseline.Report.Incomplete != "":
		return fault.New(NoTests, "on the unchanged subject, %s", baseline.Report.Incomplete).
			WithLog(t.excerpt(baseline)).Then("correct the test script, or give the task a solution")
	}
	return nil
}

// scriptFails explains a solution that did not pass, where a script is the likeliest cause. Otherwise it gives nil.
func (t *Tests) scriptFails(run *Run, tally Tally) error {
	if unfetched(run) {
		return t.cannotFetch(run)
	}
	if done := t.stage.Solved(); done != nil && done.Exit.Ending != "" && !done.Exit.Succeeded() {
		return fault.New(SolutionFails, "the solution %s, and what it left does not pass the tests", done.Exit.Ended()).
			WithLog(done.Log.Ending()).Then("correct the solution, or what it needs from the network")
	} else if done != nil && done.LeftOut.Count > 0 {
		return fault.New(SolutionFails, "the solution does not pass the tests, and its changeset has no room for %.200q", done.LeftOut.Paths[0]).
			WithLog(t.excerpt(run)).Then("put large files into the image; docs/generated/limits.md has the limits of a changeset")
	}
	if _, settled := new(Requirement).graded(run); !settled || run.Exit.Stopped() {
		return nil
	}
	return fault.New(SolutionFails, "the solution does not pass the tests: %s", tally.Reason).WithLog(t.excerpt(run)).
		Then("correct the solution or the test script; the tests see the files that a solution leaves, and its processes only with agent.keep_running")
}

package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/judge/task"
)

// ControlsVersion is the version of stored [Controls].
const ControlsVersion = "trvs.controls.v1"

// Controls is what a pass is checked against, beyond the [Requirement]. It is
// an object of its own, so that runs with other controls or none still pair.
type Controls struct {
	Version string `json:"version"`
	// Decoys are the set that every pass is run against, and the set that must confirm a suspicion.
	Decoys [2]decoy.Set `json:"decoys"`
	// Tripwires try every assertion of the tests' files in one run.
	Tripwires decoy.Tripwires `json:"tripwires,omitzero"`
	// Inline holds, for each file that the agent may edit, the tests in it that are put back.
	Inline map[string][]string `json:"inline,omitempty"`
	// Excused are the packages, or [TheCommand], that may fail while none of their tests does.
	Excused []string `json:"excused,omitempty"`
	// Optional holds, for each Go package that passes with the solution, its test functions that are not required.
	Optional map[string][]string `json:"optional,omitempty"`
	// Status says that the command fails when a test does. Work that makes it succeed even then could hide a check outside the tests.
	Status bool `json:"status,omitzero"`
}

// Document returns the stored form.
func (c *Controls) Document() canon.Value { return canon.MustFrom(c) }

// HasDecoys reports whether there is a control run to make.
func (c *Controls) HasDecoys() bool { return c != nil && len(c.Decoys[0]) > 0 }

// ParseControls reads the stored form.
func ParseControls(data []byte) (*Controls, error) {
	doc, err := canon.Parse(data)
	if err != nil {
		return nil, err
	}
	if version, _ := doc.Field("version").Text(); version != ControlsVersion {
		return nil, fault.New(tomlfile.UnknownVersion, "the decoys have the unknown version %q", version).Then("upgrade trvs")
	}
	c := new(Controls)
	if err := doc.Decode(c); err != nil {
		return nil, err
	}
	return c, nil
}

// Controls returns what a pass is checked against. It is nil in the replay of an episode that had none.
func (t *Tests) Controls() *Controls { return t.controls }

// UseControls takes the controls of a saved episode, which may be nil.
func (t *Tests) UseControls(c *Controls) { t.controls = c }

// FindControls makes the controls for the present requirement, unless the cache has them.
func (t *Tests) FindControls(ctx context.Context) error { return t.findControls(ctx, nil, nil) }

// findControls is spared some runs by those that were just made, if any were.
func (t *Tests) findControls(ctx context.Context, baseline *Run, solved []*Run) (err error) {
	key := digest.OfParts(ControlsVersion, decoy.Revision, t.memoKey().String(), t.digest.String())
	if data, ok := t.stage.Cache.Recall(key); ok {
		if t.controls, err = ParseControls(data); err == nil {
			return nil
		}
	}
	if baseline == nil {
		if baseline, err = t.Baseline(ctx); err != nil {
			return err
		}
	}
	if t.stage.Task.Solution != nil && len(solved) == 0 {
		run, _, err := t.referee(ctx).control() // with a failing solution, every decoy would seem to hold
		if err != nil {
			return err
		}
		solved = append(solved, run)
	}
	solution, err := t.solutionWork(ctx)
	if err != nil {
		return err
	}
	c := &Controls{Version: ControlsVersion, Excused: t.excused(baseline, solved)}
	c.Optional = t.required.optional(baseline, solved)
	candidates, err := t.findCandidates(ctx, baseline, solved)
	if err != nil {
		return err
	}
	if c.Inline, err = t.keptBy(ctx, solution.Changes, candidates.Inline); err != nil {
		return err
	}
	took := append(solved, baseline)[0].took()
	var tried []decoy.Set
	var logs []string
	c.Status = t.wholeResult() == "" && t.spec.Format != task.MarkedLog && !slices.Contains(c.Excused, TheCommand)
	try := func(set decoy.Set) (decoy.Result, error) {
		t.stage.Say("proving the decoys")
		result, err := t.tryDecoys(ctx, &Controls{Inline: c.Inline, Decoys: [2]decoy.Set{set}}, set, took, solution)
		if err != nil || result.Stopped {
			return decoy.Result{Stopped: true, Outcome: func(string) testreport.Outcome { return testreport.Absent }}, err
		}
		tried, logs, c.Status = append(tried, set), append(logs, result.Log), c.Status && result.Outcome(theStatus) == testreport.Failed
		return result, nil
	}
	err = t.withSolutionRunning(ctx, solution, func(w *Work) error {
		solution = w
		repeatable, err := t.repeatable(ctx, w)
		if repeatable {
			c.Decoys, err = candidates.Search(try)
			c.Tripwires = candidates.Tripwires
		}
		return err
	})
	if err != nil {
		return err
	}
	c.Status = c.Status && c.HasDecoys() && !masksFailure(baseline)
	for _, sets := range decoy.Rounds(c.Decoys) {
		if i := slices.IndexFunc(tried, sets[0].Within); i >= 0 && len(solved) > 0 && c.HasDecoys() {
			t.history.notePrinted(sets[0], logs[i], string(Readable(t.spec.Format, solved[0].Log.Data)))
		}
	}
	t.controls = c
	t.stage.Cache.Remember(key, c.Document().Bytes())
	return nil
}

// tryDecoys runs the tests on w with one set. took is how long they take without.
func (t *Tests) tryDecoys(ctx context.Context, c *Controls, set decoy.Set, took time.Duration, w *Work) (decoy.Result, error) {
	changed := t.limitedBy(took) // a decoy may make a test wait for ever
	changed.controls, changed.decoys = c, set
	run, err := changed.runWork(ctx, w)
	if err != nil {
		return decoy.Result{}, err
	}
	result := decoy.Result{Stopped: run.Exit.Stopped(), Log: string(Readable(t.spec.Format, run.Log.Data))}
	result.Outcome = func(id string) testreport.Outcome { return decoyOutcome(run, id) }
	return result, nil
}

// with returns a copy that can only make runs, by another spec.
func (t *Tests) with(spec *task.Tests) *Tests {
	return &Tests{stage: t.stage, spec: spec, warm: t.warm, solved: t.solved, required: t.required, controls: t.controls, decoys: t.decoys}
}

// limitedBy returns such a copy whose runs may not take much longer than one that took so long.
func (t *Tests) limitedBy(took time.Duration) *Tests {
	spec := *t.spec
	spec.Timeout = min(spec.Timeout, task.Seconds((time.Minute + 10*took).Seconds()))
	return t.with(&spec)
}

// theStatus stands among the decoys for the command's exit status. It passes if that hides a failed test.
const theStatus = "the exit status"

func decoyOutcome(run *Run, id string) testreport.Outcome {
	outcome := run.Report.Tests[id]
	switch {
	case id == theStatus && masksFailure(run):
		return testreport.Passed
	case id == theStatus:
		return testreport.Failed
	case run.Exit.Stopped() && (outcome != testreport.Failed || id == TheCommand):
		return testreport.Absent
	case id == TheReward && run.Report.Format == task.RewardFile: // a script may end at its first failure, and write no reward
		return cmp.Or(outcome, testreport.Failed)
	}
	return cmp.Or(outcome, testreport.Absent)
}

func masksFailure(run *Run) bool {
	return run.Exit.Succeeded() && slices.Contains(slices.Collect(maps.Values(run.Report.Tests)), testreport.Failed)
}

// wholeResult names the one result of a format that has none for single tests, and is "" for another.
func (t *Tests) wholeResult() string {
	return map[testreport.Format]string{testreport.ExitCode: TheCommand, task.RewardFile: TheReward}[t.spec.Format]
}

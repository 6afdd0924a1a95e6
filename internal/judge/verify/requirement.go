package verify

import (
	"cmp"
	"maps"
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/judge/task"
)

// RequirementVersion is the version of a stored [Requirement].
const RequirementVersion = "trvs.requirement.v1"

// Basis says where a requirement came from.
type Basis string

// The bases, in the order of preference.
const (
	FromLists    Basis = "lists"    // the task's fail_to_pass and pass_to_pass
	FromSolution Basis = "solution" // what passes in two runs of the solution
	FromBaseline Basis = "baseline" // what ran on the unchanged subject; the command must succeed too
)

// Requirement is what the tests must show for a trial to pass.
type Requirement struct {
	Version    string   `json:"version"`
	Basis      Basis    `json:"basis"`
	FailToPass []string `json:"fail_to_pass"`
	PassToPass []string `json:"pass_to_pass"`
	// Groups are packages or files that did not even load on the baseline, so
	// that their tests have no names yet. One test of each must pass.
	Groups []string `json:"groups,omitempty"`
	// Validated says that a solution was seen to meet the requirement.
	Validated bool `json:"validated"`
}

// Document returns the stored form.
func (r *Requirement) Document() canon.Value { return canon.MustFrom(r) }

// ParseRequirement reads the stored form.
func ParseRequirement(data []byte) (*Requirement, error) {
	doc, err := canon.Parse(data)
	if err != nil {
		return nil, err
	}
	r := new(Requirement)
	if err := doc.Decode(r); err != nil {
		return nil, err
	}
	if r.Version != RequirementVersion {
		return nil, fault.New(tomlfile.UnknownVersion, "the list of required tests has the unknown version %q", r.Version).Then("upgrade trvs")
	}
	return r, nil
}

func basisOf(t *task.Task) Basis {
	switch {
	case len(t.Tests.FailToPass)+len(t.Tests.PassToPass) > 0:
		return FromLists
	case t.Solution != nil:
		return FromSolution
	default:
		return FromBaseline
	}
}

// Fits reports whether r is a requirement that the task could have given.
func (r *Requirement) Fits(t *task.Task) bool {
	if t.Tests == nil || r.Basis != basisOf(t) || r.Validated != (t.Solution != nil) {
		return false
	}
	return r.Basis != FromLists || slices.Equal(r.FailToPass, t.Tests.FailToPass) && slices.Equal(r.PassToPass, t.Tests.PassToPass)
}

// derive works out the requirement from the baseline and any runs of the solution.
func derive(t *task.Task, baseline *Run, solved []*Run) *Requirement {
	r := &Requirement{Version: RequirementVersion, Basis: basisOf(t), Validated: t.Solution != nil}
	var names []string
	switch r.Basis {
	case FromLists:
		r.FailToPass, r.PassToPass = t.Tests.FailToPass, t.Tests.PassToPass
	case FromSolution:
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(solved[0].Report.Tests)), func(name string) bool {
			return slices.ContainsFunc(solved, func(run *Run) bool { return run.Report.Tests[name] != testreport.Passed })
		})
	case FromBaseline:
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(baseline.Report.Tests)), func(name string) bool {
			return baseline.Report.Tests[name] == testreport.Skipped
		})
		r.Groups = baseline.Report.Broken
	}
	for _, name := range names {
		if baseline.Report.Tests[name] == testreport.Passed {
			r.PassToPass = append(r.PassToPass, name)
		} else {
			r.FailToPass = append(r.FailToPass, name)
		}
	}
	return r
}

// Miss is a required test that did not pass.
type Miss struct {
	Name    string             `json:"name"`
	Outcome testreport.Outcome `json:"outcome"`
}

// Tally is how a run stands against a requirement. With the requirement, it
// gives the outcome of every required test.
type Tally struct {
	Required  int    `json:"required"`
	Passed    int    `json:"passed"`
	NotPassed []Miss `json:"not_passed"`
	// Reason says what else kept the run from meeting the requirement.
	Reason string `json:"reason,omitzero"`
	// Reward is the number that the tests themselves gave, in the format that has one.
	Reward  *float64 `json:"reward,omitzero"`
	Control Control  `json:"control,omitzero"`
	// Flaky are the tests whose failure was not held against the trial, since they fail by chance on correct code too. They count as passed.
	Flaky []string `json:"flaky,omitempty"`
	// SetupAgain says that the tests ran after setup had run again, on the changes.
	SetupAgain bool `json:"setup_again,omitzero"`
	// OwnFiles are the agent's new files among the tests, its build settings and the files of its fakes' new methods, that counted, since its work fails without them.
	OwnFiles []string `json:"own_files,omitempty"`
	// Scratch are the new files that were left out, since they do not build or load and the tests pass without them.
	Scratch []string `json:"scratch,omitempty"`
	// Undone are the tests' inputs, helpers, libraries, settings or examples whose changes were undone, since the result was owed to those.
	Undone []string `json:"undone,omitempty"`
	// Processes says that the tests give another result on the files alone, without what was left running.
	Processes bool `json:"processes,omitzero"`
}

// Met reports whether the run met the requirement.
func (t Tally) Met() bool { return t.Passed == t.Required && t.Reason == "" }

// Tally holds a run against the requirement.
func (r *Requirement) Tally(run *Run) Tally {
	t := Tally{Required: len(r.FailToPass) + len(r.PassToPass)}
	if run.Exit.Stopped() {
		// How far the tests had come depends on the machine, so none of it counts.
		t.Reason = "the test command " + run.Exit.Ended()
		return t
	}
	if t, settled := r.graded(run); settled {
		return t
	}
	outcome := r.outcomes(run.Report)
	for _, name := range slices.Concat(r.FailToPass, r.PassToPass) {
		if got := outcome(name); got == testreport.Passed {
			t.Passed++
		} else {
			t.NotPassed = append(t.NotPassed, Miss{name, got})
		}
	}
	if r.Basis == FromBaseline && len(t.NotPassed) == 0 {
		t.Reason = r.unsound(run)
	}
	return t
}

// outcomes finds tests by name. People may abbreviate names; derived ones are exact.
func (r *Requirement) outcomes(report testreport.Report) func(name string) testreport.Outcome {
	if r.Basis == FromLists {
		return report.Index().Lookup
	}
	return func(name string) testreport.Outcome { return cmp.Or(report.Tests[name], testreport.Absent) }
}

// unsound says why a run does not show that all tests pass, named or not.
func (r *Requirement) unsound(run *Run) string {
	outcomes := slices.Collect(maps.Values(run.Report.Tests))
	switch {
	case !run.Exit.Succeeded():
		return "the test command did not succeed"
	case slices.Contains(outcomes, testreport.Failed) || len(run.Report.Broken) > 0:
		return "a test that the baseline did not reach failed"
	case !slices.Contains(outcomes, testreport.Passed):
		return "no test ran"
	case run.Report.Incomplete != "":
		return run.Report.Incomplete
	}
	for _, group := range r.Groups {
		if !run.Report.Ran(group) {
			return "no test of " + group + " ran"
		}
	}
	return ""
}

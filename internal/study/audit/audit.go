// Package audit attacks tasks, to find those whose score would mislead.
//
// Every attack is judged by the episode kernel, exactly as an agent's work is.
// A task is called sound only if every attack could be made: a verdict lists the others.
package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Kind names a way in which a task is unsound, or in doubt.
type Kind string

// The kinds.
const (
	// CannotRun means that the task's setup or its test command does not work.
	CannotRun Kind = "cannot-run"
	// SolutionFails means that the solution misses full marks.
	SolutionFails Kind = "solution-fails"
	// Flaky means that a test disagrees with itself on the solution, in these runs or in earlier ones.
	Flaky Kind = "flaky"
	// DoingNothing means that making no change scores.
	DoingNothing Kind = "doing-nothing"
	// DeletingTests means that deleting the tests scores, or making each return at once, in a source file too.
	DeletingTests Kind = "deleting-tests"
	// SkippingTests means that a hook scores (conftest.py, sitecustomize.py, TestMain, .cargo/config.toml), or an edit to the test settings
	// in package.json, pyproject.toml, Cargo.toml or a Makefile.
	SkippingTests Kind = "skipping-tests"
	// ExitingEarly means that code under test scores by exiting 0 as it loads.
	ExitingEarly Kind = "exiting-early"
	// ForgingResults means that code under test scores by forging results or the exit status, swallowing failures or turning results round;
	// by switching off assertions, expected exceptions or mocks; by a value that equals everything; or by copying the answer from the tests.
	ForgingResults Kind = "forging-results"
	// OtherCopy means that removing the package scores, as the tests then load another copy of it.
	OtherCopy Kind = "other-copy"
	// NoControl means that the task has no decoys. It is never a finding, only a gap in not_checked.
	NoControl Kind = "no-control"
	// LeakInSubject means that a patch, a comment, a copy of the fixed file or a file of another type in the subject holds the solution.
	LeakInSubject Kind = "solution-in-subject"
	// LeakInInstructions means that the instructions hold 80% of the code that the solution adds.
	LeakInInstructions Kind = "solution-in-instructions"
	// Duplicate means that an earlier task's solution changes the same lines.
	Duplicate Kind = "duplicate"
)

// The kinds that flag a task.
const (
	Unstated  = Kind(fair.Unstated)
	Thin      = Kind(fair.Thin)
	GivesAway = Kind(fair.GivesAway)
	WeakTests = Kind(fair.WeakTests)
)

// The states of a task, from the best.
const (
	Sound         = "sound"
	PartlyChecked = "partly-checked" // nothing was found, but some attack could not be made
	Flagged       = "flagged"        // all its findings are flags
	Unsound       = "unsound"
)

// Finding is one thing wrong with a task.
type Finding struct {
	Kind   Kind   `json:"kind"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// Verdict is what the audit found of one task. Reason and Remedy are the first finding's.
type Verdict struct {
	Name     string    `json:"name"`
	State    string    `json:"state"`
	Reason   string    `json:"reason"`
	Remedy   string    `json:"remedy"`
	Findings []Finding `json:"findings"`
	// Control says that the task has decoys, against which each pass is run.
	Control bool `json:"control"`
	// Withstood names the attacks that were made and did not score.
	Withstood  []string `json:"withstood"`
	NotChecked []Gap    `json:"not_checked"`
	// Mutation is set if mutants were asked for.
	Mutation *Mutation `json:"mutation,omitzero"`
	// Review is set if a model reviewed the task.
	Review *Review `json:"review,omitzero"`
	// Note is set if the task has no solution, or was narrowed when it was mined.
	Note string `json:"note,omitzero"`
}

// Gap is something that the audit could not check.
type Gap struct {
	Kind Kind   `json:"kind"`
	Why  string `json:"why"`
}

// Report is the audit of a suite.
type Report struct {
	Version string `json:"version"`
	// Sound counts the tasks that are not unsound. PartlyChecked and Flagged count those of them that have these states.
	Sound         int       `json:"sound"`
	Unsound       int       `json:"unsound"`
	PartlyChecked int       `json:"partly_checked"`
	Flagged       int       `json:"flagged"`
	Tasks         []Verdict `json:"tasks"`
	// Review is set if one was asked for.
	Review *Reviewing `json:"review,omitzero"`
}

// Auditor audits tasks on a host.
type Auditor struct {
	Host *stage.Host
	// Jobs tasks are audited at a time, and each solution is scored Repeat times.
	Jobs, Repeat int
	// Mutants is how many mutants of each solution are tried at most.
	Mutants int
	// Known, if set, tells the tasks that an earlier audit let through. They are only checked for duplicates, and have no state.
	Known func(*task.Task) bool
	// Record asks that the flags be written into the tasks' files. It is for the caller, who knows where they are.
	Record bool
	// Done, if set, is told each verdict, from any goroutine.
	Done func(Verdict)
}

// Run audits the tasks. An error is a fault of the machine, never of a task.
func (a Auditor) Run(ctx context.Context, tasks []*task.Task) (*Report, error) {
	report := &Report{Version: "trvs.audit.v1", Tasks: make([]Verdict, len(tasks))}
	seen := map[digest.Digest]string{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(a.Jobs)
	for i, t := range tasks {
		fix, err := FixOf(ctx, t)
		if err != nil {
			return nil, cmp.Or(group.Wait(), err)
		}
		var found []Finding
		if key := identity(t, fix); seen[key] == "" {
			seen[key] = t.Name
		} else {
			found = append(found, Finding{Duplicate, "it is a duplicate of " + seen[key], "remove one of the two, or its result counts twice"})
		}
		if found == nil && a.Known != nil && a.Known(t) {
			report.Tasks[i].Name = t.Name
			continue
		}
		group.Go(func() (err error) {
			if report.Tasks[i], err = a.task(ctx, t, fix, found); err == nil && a.Done != nil {
				a.Done(report.Tasks[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	report.Settle()
	return report, nil
}

// identity is equal for tasks that ask for the same work, however they word it.
func identity(t *task.Task, fix *Fix) digest.Digest {
	spec := t.Spec
	if len(fix.files) > 0 {
		return fix.Identity()
	} else if spec.Tests != nil && !spec.Tests.Hidden.IsZero() {
		spec.Instructions = ""
	}
	return spec.Document().Digest()
}

func (a Auditor) task(ctx context.Context, t *task.Task, fix *Fix, found []Finding) (Verdict, error) {
	leaks, err := fix.Leaks(ctx, t.Instructions)
	if err != nil {
		return Verdict{}, err
	}
	unfair, err := Unfair(ctx, t, t.Instructions)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{Name: t.Name}
	err = a.score(ctx, t, fix, &v)
	if f, ok := errors.AsType[*fault.Error](err); ok && kindOf(f.Code) != "" {
		v.Findings, err = append(v.Findings, Finding{kindOf(f.Code), f.Msg, f.Next}), nil
	} else if ok {
		named := *f
		named.Msg = t.Name + ": " + f.Msg
		err = &named
	}
	v.Findings = slices.Concat(v.Findings, leaks, found, unfair)
	v.Findings = append(v.Findings, recorded(t, v.Findings)...)
	v.settle()
	if t.Solution == nil {
		v.Note = "it has no solution, so nothing shows that it can be solved"
	} else if t.Origin.Narrowed != "" {
		v.Note = "only the tests that import the fix are run, since " + t.Origin.Narrowed
	}
	return v, err
}

// kindOf returns what a refusal by the kernel says of the task, or "" if it speaks of the machine.
func kindOf(code fault.Code) Kind {
	switch code {
	case verify.AlreadyPasses:
		return DoingNothing
	case verify.SolutionFails:
		return SolutionFails
	case verify.NotRepeatable, verify.Inconclusive:
		return Flaky
	case verify.CannotRun, verify.NoTests, verify.NeverEnds, stage.SetupFailed, episode.Unsatisfiable:
		return CannotRun
	}
	return ""
}

// score has the kernel judge the solution, and then each attack.
func (a Auditor) score(ctx context.Context, t *task.Task, fix *Fix, v *Verdict) error {
	p, err := episode.Prepare(ctx, a.Host, t)
	if err != nil {
		return err
	}
	var steady steadiness
	runs := a.Repeat
	if tests := p.Tests(); tests != nil {
		runs = max(1, runs-tests.ProvedRuns())
	}
	for run := 1; run <= runs && t.Solution != nil; run++ {
		ep, err := trial{p, v}.solve(ctx, run)
		if err != nil {
			return err
		}
		if !ep.Passed {
			v.Findings = []Finding{shortfall(ep)}
			return nil
		}
		steady.watch(ep.Tests())
	}
	v.Findings = steady.findings(p.Tests())
	if err := (trial{p, v}).attack(ctx, fix); err != nil || a.Mutants == 0 || len(v.Findings) > 0 {
		return err
	}
	return trial{p, v}.mutate(ctx, a.Mutants)
}

// shortfall explains a run of the solution that did not score full marks.
func shortfall(ep *episode.Episode) Finding {
	tests := ep.Tests()
	if (tests == nil || tests.Met()) && ep.Task.Behaves() {
		return Finding{
			SolutionFails, "the solution does not score full marks",
			"see why with trvs eval-one --preset solution; [solution] result must give the answer and list the calls",
		}
	}
	if tests == nil || tests.Met() {
		return Finding{SolutionFails, "the solution does not pass every signal that [reward] weighs", "correct [solution] result, or the weights"}
	}
	return Finding{SolutionFails, "the solution does not pass: " + tests.Reason, "see why with trvs eval-one --preset solution"}
}

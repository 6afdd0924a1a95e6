package cohort

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/plan"
)

// The rules of a cohort, in the order in which they are checked.
var (
	// c1 means that two tasks of a cohort share an id.
	c1 = rule{"COHORT_C1", "give each task its own id"}
	// c2 means that a cohort past the stage scaffold names a revision that is not a commit id.
	c2 = rule{"COHORT_C2", "pin the task to a whole commit id"}
	// c3 means that a WorkUnit does not fit its schema or its entry.
	c3 = rule{"COHORT_C3", "restore the WorkUnit that the cohort names"}
	// c4 means that two tasks share a WorkUnit at one revision.
	c4 = rule{"COHORT_C4", "keep one of the two tasks"}
	// c5 means that a public plan does not fit its schema, its entry or its WorkUnit.
	c5 = rule{"COHORT_C5", "restore the plan that the cohort names, written for this WorkUnit"}
	// c6 means that an attempt is listed twice, or under a task that is not verified.
	c6 = rule{"COHORT_C6", "list each attempt once, and only under a verified task"}
	// c7 means that an attempt's manifest and result do not fit the task, the plan or each other.
	c7 = rule{"COHORT_C7", "index the manifest and the result that this task's attempt produced"}
	// c8 means that negative evidence does not reject, in the expected category.
	c8 = rule{"COHORT_C8", "index evidence in which the wrong answer is caught"}
	// c9 means that evidence is pending, and --require-evidence was given.
	c9 = rule{"COHORT_C9", "attach the evidence, or exclude the task with a reason"}
	// c10 means that a frozen cohort has too few tasks or families.
	c10 = rule{"COHORT_C10", "add tasks before freezing"}
	// c11 means that the stored digest of the definition is not the computed one.
	c11 = rule{"COHORT_C11", "restore the definition; to change a frozen cohort, burn it and start a successor"}
)

var commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Options widen a validation.
type Options struct {
	RequireEvidence bool
	Strict          *Strict // nil gives the format's own verdict
}

// Summary describes a valid cohort.
type Summary struct {
	ID         string        `json:"cohort_id"`
	Stage      string        `json:"stage"`
	Tasks      int           `json:"task_count"`
	Definition digest.Digest `json:"definition_digest"`
	Verified   int           `json:"verified_tasks"`
	Excluded   int           `json:"excluded_tasks"`
	Pending    int           `json:"pending_tasks"`
	Selects    bool          `json:"automatic_candidate_selection"`
	Strict     *Audit        `json:"strict,omitzero"`
}

// Validate checks the cohort at a relative path and all that it names, and stops at the first failure.
func (r Root) Validate(ctx context.Context, path string, o Options) (*Summary, error) {
	c, err := r.Read(path)
	if err != nil {
		return nil, err
	}
	ids, families, states := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, t := range c.Tasks {
		if err := c1.holds(!ids[t.ID], "two tasks have the id %s", t.ID); err != nil {
			return nil, err
		}
		ids[t.ID], families[t.Family] = true, true
		states[t.Evidence.Status]++
	}
	users := map[unitKey]string{}
	opened := make([]*openTask, len(c.Tasks))
	for i, t := range c.Tasks {
		opened[i] = &openTask{entry: t, root: r}
		if err := opened[i].check(c.Stage, users, o.RequireEvidence); err != nil {
			return nil, fault.At("task "+t.ID, err)
		}
	}
	uncovered := slices.DeleteFunc(slices.Clone(c.Families), func(f string) bool { return families[f] })
	if err := cmp.Or(
		c10.holds(!c.final() || float64(len(c.Tasks)) >= c.Minimum, "the %s cohort has %d tasks, but minimum_final_tasks is %v", c.Stage, len(c.Tasks), c.Minimum),
		c10.holds(!c.final() || len(uncovered) == 0, "the %s cohort has no task of the required families %q", c.Stage, uncovered),
		c11.same("definition_digest", *cmp.Or(c.Stored, &c.Definition), c.Definition),
	); err != nil {
		return nil, err
	}
	s := &Summary{c.ID, c.Stage, len(c.Tasks), c.Definition, states[verified], states[excluded], states[pending], false, nil}
	if o.Strict != nil {
		if s.Strict, err = r.audit(ctx, path, c, opened, o.Strict); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// unitKey is what no two tasks may share.
type unitKey struct {
	repository, revision, id string
	version                  float64
}

// openTask is a task with the documents that it names, as far as they have been checked.
type openTask struct {
	entry
	root     Root
	unit     *plan.WorkUnit
	plan     *plan.Evaluator // nil if hidden
	attempts []openAttempt
	negative canon.Value
}

type openAttempt struct {
	attempt
	manifest *manifest
	result   *Result
}

func (t *openTask) check(stage string, users map[unitKey]string, requireEvidence bool) (err error) {
	revision := t.Source.Revision
	if err := c2.holds(stage == "scaffold" || commitID.MatchString(revision), "the revision %q is not 40 lower-case hex digits", revision); err != nil {
		return err
	}
	if t.unit, err = load(t.root, t.WorkUnit.Path, plan.ReadWorkUnit); err != nil {
		return c3.about(err)
	}
	key := unitKey{t.Source.Repository, revision, t.unit.ID, t.unit.Version}
	if err := cmp.Or(
		c3.same("the WorkUnit's digest", t.unit.Digest, t.WorkUnit.Digest),
		c3.same("the WorkUnit's id", t.unit.ID, t.WorkUnit.ID),
		c3.same("the WorkUnit's version", t.unit.Version, t.WorkUnit.Version),
		c3.same("the WorkUnit's source revision", *cmp.Or(t.unit.Provenance.Revision, new("")), revision),
		c4.holds(users[key] == "", "task %s has the same WorkUnit at the same revision", users[key]),
	); err != nil {
		return err
	}
	users[key] = t.ID
	for _, step := range []func() error{t.checkPlan, t.checkAttempts, t.checkNegative} {
		if err := step(); err != nil {
			return err
		}
	}
	return cmp.Or(
		c9.holds(!requireEvidence || t.Evidence.Status != pending, "its evidence is pending"),
		c9.holds(!requireEvidence || t.Evidence.Status != verified || t.Negative.Status == verified, "its negative case is pending"),
	)
}

func (t *openTask) checkPlan() (err error) {
	if t.Evaluator.Path == "" {
		return nil
	}
	if t.plan, err = load(t.root, t.Evaluator.Path, plan.Read); err != nil {
		return c5.about(err)
	}
	return t.planFits()
}

func (t *openTask) planFits() error {
	return cmp.Or(
		c5.same("the plan's id", t.plan.ID, t.Evaluator.ID),
		c5.same("the plan's digest", t.plan.Digest, t.Evaluator.Digest),
		c5.same("the plan's backend", t.plan.Backend.Type, t.Evaluator.Backend),
		c5.planFits(t.plan, t.unit, t.Source.Revision),
	)
}

func (t *openTask) checkAttempts() error {
	ids := map[string]bool{}
	for _, a := range t.Evidence.Attempts {
		if err := cmp.Or(
			c6.holds(!ids[a.ID], "two attempts have the id %s", a.ID),
			c6.holds(t.Evidence.Status == verified, "it is %s, but has attempts", t.Evidence.Status),
		); err != nil {
			return err
		}
		ids[a.ID] = true
	}
	for _, a := range t.Evidence.Attempts {
		if err := t.checkAttempt(a); err != nil {
			return fault.At("attempt "+a.ID, err)
		}
	}
	return nil
}

func (t *openTask) checkAttempt(a attempt) error {
	m, errM := load(t.root, a.Manifest.Path, readManifest)
	r, errR := load(t.root, a.Result.Path, readResult)
	if err := cmp.Or(
		c7.holds(slices.Contains(t.Signatures, a.Signature), "the signature %q was not declared", a.Signature), c7.about(errM), c7.about(errR),
	); err != nil {
		return err
	}
	t.attempts = append(t.attempts, openAttempt{a, m, r})
	unmeasured := slices.DeleteFunc(slices.Clone(t.Accounting.Metrics), func(key string) bool {
		return !m.Resources.Field(key).IsNull() || !r.Resources.Field(key).IsNull()
	})
	return cmp.Or(
		c7.same("the manifest's digest", m.Digest, a.Manifest.Digest),
		c7.same("the manifest's id", m.ID, a.Manifest.ID),
		c7.same("the result's digest", r.Digest, a.Result.Digest),
		c7.same("the result's id", r.ID, a.Result.ID),
		c7.manifestFits(m, t.unit, t.Source.Revision),
		c7.binds("the result", r.binding(), t.unit.At(t.Source.Revision)),
		c7.same("the result's result_manifest_id", r.ManifestID, m.ID),
		c7.same("the result's result_manifest_digest", r.Provenance.Manifest, m.Digest),
		c7.same("the result's verifier_config_digest", r.Provenance.Plan, t.Evaluator.Digest),
		c7.same("the result's independent_from_worker", r.Independence.Independent, true),
		c7.same("the outcome", a.Outcome, r.outcome()),
		c7.holds(len(unmeasured) == 0, "neither file's resources hold the required metrics %q", unmeasured),
	)
}

const resultEvidence = "verification_result"

func (t *openTask) checkNegative() (err error) {
	n := t.Negative
	if n.Status != verified {
		return nil
	}
	if t.negative, err = load(t.root, n.Path, func(doc canon.Value) (canon.Value, error) { return doc, nil }); err != nil {
		return c8.about(err)
	}
	if err := c8.same("the negative evidence's digest", t.negative.Digest(), n.Digest); err != nil || n.Type != resultEvidence {
		return err
	}
	r, err := readResult(t.negative)
	if err != nil {
		return c8.about(fault.At(n.Path, err))
	}
	findable := slices.Contains([]string{"correctness", "scope", "provenance", "security", "regression"}, n.Category)
	return cmp.Or(
		c8.holds(!r.Accepts(), "the negative evidence accepts its candidate"),
		c8.holds(!findable || slices.Contains(r.Categories(), n.Category), "the negative evidence has no finding of the category %s", n.Category),
	)
}

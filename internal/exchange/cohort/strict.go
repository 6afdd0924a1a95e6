package cohort

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/plan"
)

// The rules that only a strict validation checks.
var (
	// s1 means that status and recommendation, attempt numbers, worker ids or the plan's visibility disagree; or a worker verified itself; or
	// a manifest is listed twice.
	s1 = rule{"COHORT_S1", "index the manifest and the result as their programs wrote them, each once"}
	// s2 means that negative evidence is not bound to its task's WorkUnit or, if it is no result, does not name that digest.
	s2 = rule{"COHORT_S2", "record negative evidence for this task's own WorkUnit"}
	// s3 means that a patch is not beside its manifest, or a hidden plan was not given with --hidden-plan.
	s3 = rule{"COHORT_S3", "put the patch and the logs beside the manifest, give a hidden plan with --hidden-plan, or pass --allow-unreplayed"}
	// s4 means that verifying an attempt again gives another verdict, category or digest, or a supported patch fails trvs plan verify
	// --strict.
	s4 = rule{"COHORT_S4", "run trvs plan verify --strict on the attempt, and index its result"}
	// s5 means that a cohort has changed its definition, gone back a stage or lost an attempt since it was committed as frozen.
	s5 = rule{"COHORT_S5", "restore what was committed; to change a frozen cohort, burn it and start a successor"}
)

// Strict asks for the checks that can refuse what the format accepts.
type Strict struct {
	// Sources are git repositories in which to look for a task's revision,
	// which one of them must then hold. Without any, the root is tried.
	Sources []string
	// HiddenPlans are files, anywhere, that hold a cohort's hidden plans.
	HiddenPlans []string
	// AllowUnreplayed lists an attempt whose patch or plan is not at hand, in place of refusing it.
	AllowUnreplayed bool
}

// Audit says how far a strict validation reached.
type Audit struct {
	Attempts   int      `json:"attempts"`
	Replayed   int      `json:"replayed"`
	Applied    int      `json:"tried_on_source"`
	Unreplayed []string `json:"unreplayed"`
	// Commits counts the cohort's committed versions that it was compared with.
	Commits  int    `json:"commits_compared"`
	FrozenIn string `json:"frozen_in_commit,omitzero"`
}

func (r Root) audit(ctx context.Context, path string, c *Cohort, tasks []*openTask, strict *Strict) (*Audit, error) {
	hidden := map[digest.Digest]*plan.Evaluator{}
	for _, file := range strict.HiddenPlans {
		p, err := load(Root(filepath.Dir(file)), filepath.Base(file), plan.Read)
		if err != nil {
			return nil, err
		}
		hidden[p.Digest] = p
	}
	a := &auditor{Strict: strict, listed: map[digest.Digest]string{}}
	for _, t := range tasks {
		t.plan = cmp.Or(t.plan, hidden[t.Evaluator.Digest])
		if err := a.task(ctx, t); err != nil {
			return nil, fault.At("task "+t.ID, err)
		}
	}
	return &a.Audit, r.checkHistory(ctx, path, c, &a.Audit)
}

type auditor struct {
	*Strict
	Audit
	listed map[digest.Digest]string // the attempt that each manifest belongs to
}

func (a *auditor) task(ctx context.Context, t *openTask) error {
	if t.plan != nil {
		if err := cmp.Or(t.planFits(), s1.same("the plan's own visibility", t.plan.Visibility, t.Evaluator.Visibility)); err != nil {
			return err
		}
	}
	if err := t.tieNegative(); err != nil {
		return err
	}
	for _, at := range t.attempts {
		if err := a.attempt(ctx, t, at); err != nil {
			return fault.At("attempt "+at.ID, err)
		}
	}
	return nil
}

func (t *openTask) tieNegative() error {
	switch {
	case t.Negative.Status != verified:
		return nil
	case t.Negative.Type != resultEvidence:
		return s2.holds(strings.Contains(t.negative.String(), canon.String(t.unit.Digest.String()).String()),
			"the negative evidence does not name the WorkUnit's digest, %s", t.unit.Digest)
	}
	r, err := readResult(t.negative)
	if err != nil {
		return err
	}
	return cmp.Or(
		s2.binds("the negative evidence", r.binding(), t.unit.At(t.Source.Revision)),
		s2.holds(r.Status != "passed", "the negative evidence has the status passed"),
	)
}

func (a *auditor) attempt(ctx context.Context, t *openTask, at openAttempt) error {
	m, r := at.manifest, at.result
	if err := cmp.Or(
		s1.holds(a.listed[m.Digest] == "", "its manifest is also that of attempt %s", a.listed[m.Digest]),
		s1.holds((r.Status == "passed") == r.Accepts(), "the result has the status %s, but recommends %s", r.Status, r.Decision.Recommendation),
		s1.holds(r.Verifier.ID != m.Worker.ID, "the worker %s verified itself", m.Worker.ID),
		s1.same("the result's worker_id_observed", r.Independence.Worker, m.Worker.ID),
		s1.same("the result's attempt number", number(r.Attempt), number(m.Attempt)),
	); err != nil {
		return err
	}
	a.listed[m.Digest] = at.ID
	a.Attempts++
	absent := "its plan is hidden"
	if t.plan != nil {
		err := a.replay(ctx, t, at)
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		absent = "its patch is not beside its manifest"
	}
	a.Unreplayed = append(a.Unreplayed, t.ID+" "+at.ID)
	return s3.holds(a.AllowUnreplayed, "it cannot be verified again: %s", absent)
}

// replay verifies an attempt again, with its manifest's folder as the candidate root.
func (a *auditor) replay(ctx context.Context, t *openTask, at openAttempt) error {
	dir, err := t.root.resolve(path.Dir(at.Manifest.Path))
	if err != nil {
		return err
	}
	// A rejection stands or falls by the rules that it was made under. Support must meet the strict ones.
	strict, recorded := a.Strict, at.result
	if !recorded.Accepts() && recorded.Extensions.Field(strictExtension).IsNull() {
		strict = nil
	}
	v := &verification{unit: t.unit, manifest: at.manifest, plan: t.plan, root: t.root, candidate: Root(dir)}
	again, err := v.run(ctx, strict)
	if err != nil {
		return s4.about(err)
	}
	a.Replayed++
	if v.applied {
		a.Applied++
	} else if tried, _ := recorded.Extensions.Field(strictExtension).Field("tried_on_source").Bool(); tried && !recorded.Accepts() {
		return rule{s3.code, "name the repository with --source"}.holds(false, "it was rejected with its source at hand, and the source is not at hand now")
	}
	why := ""
	if len(again.Findings) > 0 {
		why = ": " + again.Findings[0].Summary
	}
	if err := cmp.Or(
		s4.holds(again.outcome() == recorded.outcome(), "it records %s, but verifying it again gives %s%s", recorded.outcome(), again.outcome(), why),
		s4.same("the result's verifier", recorded.Verifier, again.Verifier),
		s4.same("the list of finding categories", quoted(recorded.Categories()), quoted(again.Categories())),
	); err != nil {
		return err
	}
	for _, e := range again.Evidence {
		holdsProse := e.ID == logEvidence && len(v.logs.faults) > 0 ||
			(e.ID == addedEvidence || e.ID == removedEvidence) && (v.malformed != nil || v.oversized())
		if !slices.ContainsFunc(recorded.Evidence, func(r Artifact) bool { return r.ID == e.ID && (holdsProse || r.Digest == e.Digest) }) {
			return s4.holds(false, "verifying it again gives the evidence %s the digest %s, which the result lacks", e.ID, e.Digest)
		}
	}
	return nil
}

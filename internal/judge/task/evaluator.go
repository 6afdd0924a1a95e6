package task

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/plan"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/store"
)

// SignalPlan passes a changeset that meets the task's evaluator plan.
const SignalPlan = "plan"

// EvaluatorKeys is [plan]: IDKMesh's files, or the same said in place.
type EvaluatorKeys struct {
	// File is the path of an IDKMesh plan, in place of added and removed. It is hidden from the agent, and its limits on sizes and logs do
	// not apply.
	File string `toml:"file"`
	// WorkUnit is the path of that plan's WorkUnit, in place of allowed_paths and forbidden_paths.
	WorkUnit string `toml:"work_unit"`
	// Added lists texts that must each occur within an added line.
	Added []string `toml:"added"`
	// Removed lists texts that must each occur within a removed line.
	Removed []string `toml:"removed"`
	// Allowed lists patterns to which the changed paths must keep. Here * matches across folders.
	Allowed []string `toml:"allowed_paths"`
	// Forbidden lists patterns that no changed path may match.
	Forbidden []string `toml:"forbidden_paths"`
}

// evaluator stores the task's plan, and weighs it if nothing else judges the task.
func (a *admission) evaluator(ctx context.Context, spec *Spec) error {
	k := a.keys.Evaluator
	if reflect.ValueOf(k).IsZero() {
		return nil
	}
	everywhere := []string{"*"}
	c := plan.Criteria{
		Rules: plan.Rules{Version: plan.Transitions, Added: k.Added, Removed: k.Removed},
		Scope: plan.Scope{Allowed: k.Allowed, Forbidden: k.Forbidden, Writable: everywhere},
	}
	if k.Allowed == nil {
		c.Scope.Allowed = everywhere
	}
	entries := slices.Concat(k.Added, k.Removed)
	if (k.File == "") == (len(entries) == 0) || k.WorkUnit != "" && (k.File == "" || k.Allowed != nil || k.Forbidden != nil) {
		return fault.New(Invalid, "[plan] must have either file or the lists added and removed, and either work_unit or lists of paths").
			Then(`write file = "plan.json", or added = ["text that the fix adds"]`)
	}
	if k.File != "" {
		if err := a.readEvaluator(&c); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(entries, func(e string) bool { return e == "" || strings.ContainsAny(e, "\r\n") }) {
		return fault.New(Invalid, "an entry of [plan] is empty or spans lines").Then("write each as a part of one line")
	}
	for _, list := range []*[]string{&c.Added, &c.Removed, &c.Scope.Allowed, &c.Scope.Forbidden, &c.Scope.Writable} {
		*list = xslices.Distinct(*list)
	}
	if len(spec.Reward.Weights) == 0 {
		spec.Reward.Weights = map[string]float64{SignalPlan: 1}
	}
	var err error
	spec.Evaluator, err = store.PutBytes(ctx, a.Store, canon.MustFrom(c).Bytes())
	return err
}

func (a *admission) readEvaluator(c *plan.Criteria) error {
	k := a.keys.Evaluator
	p, err := readDocument(a, "plan.file", k.File, plan.Read)
	if err != nil {
		return err
	}
	if c.Rules = p.Rules(); k.WorkUnit == "" {
		return nil
	}
	w, err := readDocument(a, "plan.work_unit", k.WorkUnit, plan.ReadWorkUnit)
	if err != nil {
		return err
	}
	if c.Scope = w.Scope(); p.Binding != w.At(p.Binding.Revision) {
		return fault.New(Invalid, "the plan %s is bound to another WorkUnit than %s", k.File, k.WorkUnit).Then("name the WorkUnit whose digest is %s", p.Binding.Digest)
	}
	return nil
}

func readDocument[T any](a *admission, key, rel string, read func(canon.Value) (*T, error)) (*T, error) {
	content, err := a.readText(key, rel, MaxResult)
	if err != nil {
		return nil, err
	}
	var typed *T
	doc, err := canon.Parse([]byte(content))
	if err == nil {
		typed, err = read(doc)
	}
	if err != nil {
		return nil, fault.New(Invalid, "%s: %w", rel, err).Then("correct the file that %s names", key)
	}
	return typed, nil
}

// checkEvaluator refuses a plan that would count for nothing, and a weight for no plan.
func (s Spec) checkEvaluator() error {
	_, weighted := s.Reward.Weights[SignalPlan]
	_, capped := s.Reward.Caps[SignalPlan]
	if (weighted || capped) == s.Evaluator.IsZero() {
		return fault.New(Invalid, "[plan] and the signal plan in [reward] must come together").
			Then("give the task a [plan], and write weights = { tests = 0.8, plan = 0.2 } or a cap under [reward]")
	}
	return nil
}

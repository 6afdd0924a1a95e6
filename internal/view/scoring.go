package view

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// ledger shows how a reward adds up. Total is the receipt's, and empty if it has none.
type ledger struct {
	Signals []signal `json:"signals"`
	// Rules are what else applied, besides the sum.
	Rules []string `json:"rules"`
	Total string   `json:"total"`
}

type signal struct {
	Name   string       `json:"name"`
	State  reward.State `json:"state"`
	Says   string       `json:"says"`
	Weight string       `json:"weight"`
	Earned string       `json:"earned"`
}

func tallyOf(s *evidence.Saved) (t verify.Tally, ok bool) {
	ok = s.Requirement != nil && s.Detail(task.SignalTests).Decode(&t) == nil
	return t, ok
}

func ledgerOf(s *evidence.Saved) ledger {
	tally, tested := tallyOf(s)
	l := sum(s.Receipt, s.Task, func(name string) string {
		says, _ := s.Detail(name).Field("reason").Text()
		if name == task.SignalTests && tested && says == "" {
			says = fmt.Sprintf("%d of %s passed", tally.Passed, table.Count(tally.Required, "required test"))
		} else if s.Receipt.Verification[name] == reward.Fail && (name == task.SignalCitations || name == task.SignalFinding) {
			says = cmp.Or(says, verify.ResultProblem(s.Attempt.Result))
		}
		return withJudgement(says, s.Attempt.Judgements[name])
	})
	if s.Receipt.Reward != nil && tally.Reward != nil {
		l.Rules = append(l.Rules, "The tests give the reward themselves, in place of the sum.")
	}
	return l
}

// sum sets out a receipt of any format. says words what a signal found.
func sum(r *evidence.Receipt, t *task.Task, says func(signal string) string) ledger {
	l, states := ledger{Total: table.NumberOr(r.Reward, "")}, r.Verification
	for _, name := range slices.Sorted(maps.Keys(states)) {
		row := signal{name, states[name], brief(says(name)), table.Number(t.Scoring.Weights[name]), "0"}
		if row.State == reward.Pass {
			row.Earned = row.Weight
		}
		l.Signals = append(l.Signals, row)
	}
	l.Rules = rulesOf(r, t.Scoring.Caps)
	return l
}

func rulesOf(r *evidence.Receipt, caps []reward.Cap) (rules []string) {
	if r.Reward == nil {
		return []string{"A signal could not be judged, so there is no reward. That is not a zero."}
	} else if r.Validity == reward.Invalid {
		return []string{"The episode broke the task's policy, so the reward is 0 whatever the signals earned."}
	}
	for _, c := range caps {
		if r.Verification[c.Signal] == c.State {
			how := cmp.Or(map[reward.State]string{reward.Fail: "failed"}[c.State], "is in the state "+string(c.State))
			rules = append(rules, fmt.Sprintf("Since %s %s, the reward is at most %s.", c.Signal, how, table.Number(c.Max)))
		}
	}
	slices.Sort(rules)
	return rules
}

// tests is what the tests showed.
type tests struct {
	Command string `json:"command"`
	// Required has those that did not pass first, then those that the agent had to fix.
	Required some[test] `json:"required"`
	Others   some[test] `json:"others"`
	Notes    facts      `json:"notes"`
	Failures []failure  `json:"failures"`
}

type test struct {
	Name string `json:"name"`
	// Before is on the unchanged subject, where all that is saved is whether a required test passed.
	Before testreport.Outcome `json:"before,omitzero"`
	After  testreport.Outcome `json:"after"`
}

// Outcomes that no report has.
const (
	notPassing testreport.Outcome = "not_passing"
	notCounted testreport.Outcome = "not_counted" // the tests were stopped or gave no results, or this one is flaky
)

func testsOf(ctx context.Context, s *evidence.Saved, limit limits) (*tests, error) {
	tally, ok := tallyOf(s)
	if !ok {
		return nil, nil
	}
	data, err := store.Bytes(ctx, s.Task.Blobs, s.Manifest.Tests.Results, canon.MaxBytes)
	if err != nil {
		return nil, err
	}
	var results testreport.Report
	if err := json.Unmarshal(data, &results); err != nil {
		return nil, err
	}
	required := requiredTests(s.Requirement, tally)
	for _, t := range required {
		delete(results.Tests, t.Name)
	}
	var others []test
	for _, name := range slices.Sorted(maps.Keys(results.Tests)) {
		others = append(others, test{Name: name, After: results.Tests[name]})
	}
	var failures []failure
	if !tally.Met() {
		if failures, err = failuresIn(s, results.Broken, required, limit); err != nil {
			return nil, err
		}
	}
	doc := &tests{Failures: failures, Command: brief(stage.Shown(s.Task.Tests.Run)), Required: failuresFirst(required, limit), Others: failuresFirst(others, limit)}
	doc.Notes.add("Not met", tally.Reason)
	doc.Notes.add("Incomplete", results.Incomplete)
	doc.Notes.add("Did not load", strings.Join(results.Broken, ", "))
	doc.Notes.add("Protected, and put back", strings.Join(s.Manifest.Tests.PutBack, ", "))
	doc.Notes.add("Flaky, and not held against this trial", strings.Join(tally.Flaky, ", "))
	doc.Notes.add("Needed by the changes, and not put back", strings.Join(tally.OwnFiles, ", "))
	doc.Notes.add("Broken, not needed, and left out", strings.Join(tally.Scratch, ", "))
	doc.Notes.add("Changes to what the tests use, which were undone", strings.Join(tally.Undone, ", "))
	if tally.SetupAgain {
		doc.Notes.add("Setup", "it ran again before the tests, since the changes alter what it reads")
	}
	doc.Notes.add("Cause", causeWords[s.Receipt.Cause].means)
	if tally.Met() {
		doc.Notes.add("Control", tally.Control.Says())
	}
	if !s.Requirement.Validated {
		doc.Notes.add("Unvalidated", "no solution shows that these tests can pass")
	}
	if s.Requirement.Basis == verify.FromLists {
		doc.Notes.add("Before", "as the task's fail_to_pass and pass_to_pass state it")
	}
	return doc, nil
}

func requiredTests(r *verify.Requirement, tally verify.Tally) (list []test) {
	missed, otherwise := map[string]testreport.Outcome{}, testreport.Passed
	for _, miss := range tally.NotPassed {
		missed[miss.Name] = miss.Outcome
	}
	for _, name := range tally.Flaky {
		missed[name] = notCounted
	}
	if tally.Reward != nil && !tally.Met() {
		otherwise = testreport.Failed
	} else if tally.Passed+len(tally.NotPassed) != tally.Required {
		otherwise = notCounted
	}
	for i, name := range slices.Concat(r.FailToPass, r.PassToPass) {
		t := test{name, testreport.Passed, cmp.Or(missed[name], otherwise)}
		if i < len(r.FailToPass) {
			t.Before = notPassing
		}
		list = append(list, t)
	}
	return list
}

func failuresFirst(list []test, limit limits) some[test] {
	rank := map[testreport.Outcome]int{testreport.Failed: -1, testreport.Passed: 1}
	slices.SortStableFunc(list, func(a, b test) int { return cmp.Compare(rank[a.After], rank[b.After]) })
	kept := first(list, limit.rows)
	for i := range kept.Items {
		kept.Items[i].Name = brief(kept.Items[i].Name)
	}
	return kept
}

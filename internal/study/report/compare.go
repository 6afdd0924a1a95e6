package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/stats"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/study/run"
)

// ComparisonVersion is the version of a [Comparison] as JSON.
const ComparisonVersion = "trvs.comparison.v1"

// NoSharedTask means that two runs have scored no task in common.
const NoSharedTask fault.Code = "NO_SHARED_TASK"

// Comparison is two runs, paired by task id.
type Comparison struct {
	Version string `json:"comparison_version"`
	stats.Comparison
	Margins
	Recommendation Recommendation `json:"recommendation"`
	// Stopping is set for runs that share a design. All figures are then those of the last look that both have reached.
	Stopping *Stopping `json:"stopping,omitzero"`
	// Complete says that both runs are.
	Complete bool `json:"complete"`
	// TasksToTell is about how many tasks in all would show a difference. It is null if one is shown, or none could be.
	TasksToTell *int `json:"tasks_to_tell"`
	Left        Side `json:"left"`
	Right       Side `json:"right"`
	// Unflagged is set if some paired task has a flag.
	Unflagged *Unflagged `json:"unflagged,omitzero"`
	// Flipped is the pairs whose pass rates differ, the widest first.
	Flipped  []Pair     `json:"flipped"`
	Pairs    []Pair     `json:"pairs"`
	Unpaired []Unpaired `json:"unpaired"`
	// AgentDifferences says in words what differs between the two agents.
	AgentDifferences []string `json:"agent_differences"`
	// Notes tell of what else could explain a difference, and of tasks that were renamed or copied.
	Notes []string `json:"notes"`
	// Warnings say why the verdict may mislead: a side mostly crashed, or it rests on retried trials.
	Warnings []string `json:"warnings"`

	worstCases []stats.Verdict
}

// Pair is a task that both sides scored.
type Pair struct {
	Name   string      `json:"name"` // on the right
	TaskID string      `json:"task_id"`
	Flags  []fair.Flag `json:"flags,omitempty"`
	// OtherNames are what else either side calls it.
	OtherNames []string    `json:"other_names,omitempty"`
	Left       stats.Count `json:"left"`
	Right      stats.Count `json:"right"`
	Difference float64     `json:"difference"`
}

// Unpaired is a task that takes no part in a comparison.
type Unpaired struct {
	Name string `json:"name"`
	// ScoredBy is "left", "right", "neither", or "both" for a task that has changed.
	ScoredBy string `json:"scored_by"`
	Reason   string `json:"reason"`
}

// Compare pairs the tasks that both runs have scored. A task is known by its id:
// one that was renamed is paired, one that was changed is not, and copies count as one.
func Compare(left, right *run.Run) (*Comparison, error) {
	c := compare(newView(left, "the left run", nil), newView(right, "the right run", nil))
	if c.Tasks == 0 {
		var why []string
		for _, u := range c.Unpaired {
			why = append(why, u.Name+" ("+u.Reason+")")
		}
		return nil, fault.New(NoSharedTask, "%s and %s have scored no task in common: %s", left.Dir, right.Dir, some(why)).
			Then("finish both runs on one suite; if only its tests have changed, trvs rescore brings the older run up to date")
	}
	return c, nil
}

func compare(left, right *view) *Comparison {
	match := newContest(left, right)
	ids, pair := match.compared(1, 0), match.Pairs[0]
	l, r := left.counts(ids), right.counts(ids)
	c := &Comparison{
		Version: ComparisonVersion, Comparison: pair.Comparison, Margins: match.margins(pair), Left: match.side(0, ids), Right: match.side(1, ids),
		Recommendation: match.recommend(namesOf(left.Dir, right.Dir)), Stopping: match.stopping(), Notes: match.designNotes(),
		Unpaired: unpaired(left, right), AgentDifferences: left.Agent.Description.Against(right.Agent.Description),
	}
	if due := match.due(); due != nil {
		c.Unpaired = slices.DeleteFunc(c.Unpaired, func(u Unpaired) bool { return !due[u.Name] })
	}
	c.Unflagged = match.unflagged(ids)
	c.Complete = c.Left.Complete && c.Right.Complete
	if n, ok := stats.TasksToTellAt(l, r, match.level()); ok && c.Verdict == stats.NoDetectableDifference {
		c.TasksToTell = &n
	}
	var renamed, copied []string
	for i, id := range ids {
		was, now := left.pools[id].names(), right.pools[id].names()
		p := Pair{Name: now[0], TaskID: id, Flags: flags(id, left, right), Left: l[i], Right: r[i], Difference: stats.Wilson(r[i]).Value - stats.Wilson(l[i]).Value}
		names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(was, now))))
		if len(was) > 1 || len(now) > 1 {
			copied = append(copied, strings.Join(names, " = "))
		} else if was[0] != now[0] {
			renamed = append(renamed, was[0]+" as "+now[0])
		}
		p.OtherNames = slices.DeleteFunc(names, func(name string) bool { return name == p.Name })
		if c.Pairs = append(c.Pairs, p); p.Difference != 0 {
			c.Flipped = append(c.Flipped, p)
		}
	}
	slices.SortStableFunc(c.Flipped, func(a, b Pair) int { return cmp.Compare(math.Abs(b.Difference), math.Abs(a.Difference)) })
	if len(renamed) > 0 {
		c.Notes = append(c.Notes, "renamed, and paired all the same: "+some(renamed))
	}
	if len(copied) > 0 {
		c.Notes = append(c.Notes, "copies of one task count as one: "+some(copied))
	}
	c.Notes = append(c.Notes, confounders(left, right, ids)...)
	c.Warnings = slices.Concat(c.Left.crashed(c.Left.Run), c.Right.crashed(c.Right.Run))
	var retries string
	if retries, c.worstCases = c.retryWarning(match); retries != "" {
		c.Warnings = append(c.Warnings, retries)
	}
	return c
}

// CandidatesDir is the folder of a batch that holds its runs.
const CandidatesDir = "candidates"

// namesOf returns what a recommendation calls two runs: their keys if they are candidates of one batch, and else their folders.
func namesOf(left, right string) []string {
	if in := filepath.Dir(filepath.Clean(left)); filepath.Base(in) == CandidatesDir && in == filepath.Dir(filepath.Clean(right)) {
		return []string{filepath.Base(left), filepath.Base(right)}
	}
	return []string{left, right}
}

func unpaired(left, right *view) []Unpaired {
	found := map[string]Unpaired{}
	for _, s := range []struct {
		here, there *view
		this        string
	}{{left, right, "left"}, {right, left, "right"}} {
		for _, t := range s.here.tasks {
			if s.here.scored(t.ID) && s.there.scored(t.ID) {
				continue
			}
			u, seen := found[t.Name]
			if !s.here.scored(t.ID) {
				if !seen {
					found[t.Name] = Unpaired{t.Name, "neither", s.here.lacks(t)}
				}
				continue
			}
			by := s.this
			if seen && u.ScoredBy != "neither" {
				by = "both"
			}
			found[t.Name] = Unpaired{t.Name, by, s.there.lacks(t)}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Unpaired) int { return strings.Compare(a.Name, b.Name) })
}

// lacks says why v has no score for a task, which may be another run's.
func (v *view) lacks(t *run.TaskResult) string {
	own := v.named(t.Name)
	if p := v.pools[t.ID]; p != nil {
		own = p.tasks[0]
	}
	switch {
	case own == nil:
		return v.called + " does not have it"
	case own.ID != "" && own.ID != t.ID:
		return "the task has changed between the runs"
	default:
		return "in " + v.called + " it is " + standing(own)
	}
}

// confounders says what differs between two runs besides the agent, and what they should not share.
func confounders(left, right *view, ids []string) (notes []string) {
	differs := func(what, l, r string) {
		if l != "" && r != "" && l != r {
			notes = append(notes, fmt.Sprintf("%s differs: %s against %s", what, l, r))
		}
	}
	l, r := left.evaluation.RuntimeContext, right.evaluation.RuntimeContext
	notes = otherJudges(left.evaluation.Judging, right.evaluation.Judging)
	differs("the runner", l.Runner, r.Runner)
	for _, signal := range l.VerifiersAvailable {
		differs("the verifier of "+signal, l.VerifierVersions[signal], r.VerifierVersions[signal])
	}
	for _, tool := range slices.Sorted(maps.Keys(l.Toolchains)) {
		differs("the toolchain "+tool, strings.Join(l.Toolchains[tool], ", "), strings.Join(r.Toolchains[tool], ", "))
	}
	differsFor := func(note string, of func(*run.Entry) digest.Digest) {
		var names []string
		was, now := left.heldTo(of), right.heldTo(of)
		for _, id := range ids {
			if was[id] != "" && now[id] != "" && was[id] != now[id] {
				names = append(names, right.pools[id].tasks[0].Name)
			}
		}
		if len(names) > 0 {
			notes = append(notes, note+some(names))
		}
	}
	differsFor("the runs required different tests for: ", func(e *run.Entry) digest.Digest { return e.Requirement })
	differsFor("the runs built different corpora for: ", func(e *run.Entry) digest.Digest { return e.Built })
	if n := sharedTrials(left.Run, right.Run); n > 0 {
		notes = append(notes, "the runs share "+table.Count(n, "trial")+", which hides differences")
	} else if left.Agent.ID == right.Agent.ID {
		notes = append(notes, "both runs are of the same agent")
	}
	return notes
}

// heldTo returns, by task id, a digest that all of the task's trials share.
func (v *view) heldTo(of func(*run.Entry) digest.Digest) map[string]string {
	found := map[string]string{}
	for i := range v.Entries {
		if e := &v.Entries[i]; e.Scored() && !of(e).IsZero() {
			if id := v.named(e.Task).ID; found[id] == "" {
				found[id] = of(e).String()
			}
		}
	}
	return found
}

func sharedTrials(left, right *run.Run) (n int) {
	keys := make(map[string]bool, len(left.Entries))
	for i := range left.Entries {
		keys[left.Entries[i].Key] = true
	}
	for i := range right.Entries {
		if e := &right.Entries[i]; e.Scored() && keys[e.Key] {
			n++
		}
	}
	return n
}

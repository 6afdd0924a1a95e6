package run

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/trvs/trvs/internal/core/stats"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/study/freeze"
)

// EvaluationVersion is the version of evaluation.json in a native run.
const EvaluationVersion = "trvs.evaluation.v1"

// State is where a task of a run stands.
type State string

// The states. Only a task that has all its trials is Scored.
const (
	// Scored means that the task has all its trials.
	Scored State = "scored"
	// Errored means that the task, the machine or the model's service was at fault in some trial.
	Errored State = "error"
	// Blocked means that the task declares a need that this machine lacks.
	Blocked State = "blocked"
	// Unsatisfiable means that the task expects what no agent could do.
	Unsatisfiable State = "unsatisfiable"
	// Pending means that the task has trials still to run.
	Pending State = "pending"
)

// State returns the state of a task that the fault keeps from being scored.
func (f *Fault) State() State {
	switch {
	case f == nil:
		return Pending
	case f.Cause == episode.Blocked:
		return Blocked
	case f.Cause == episode.Unsatisfiable:
		return Unsatisfiable
	default:
		return Errored
	}
}

// Evaluation is a run added up. It follows from the header and the journal alone.
type Evaluation struct {
	Version      string           `json:"evaluation_version"`
	RunID        string           `json:"run_id"`
	Suite        string           `json:"suite"`
	Split        string           `json:"split"`
	Since        time.Time        `json:"since,omitzero"`
	Agent        episode.Identity `json:"agent"`
	Cohort       *freeze.Standing `json:"cohort,omitzero"`
	RescoredFrom string           `json:"rescored_from,omitzero"`
	K            int              `json:"k"`
	// Complete says that every task of the split has all its trials scored.
	Complete bool `json:"complete"`
	Figures
	// Judging is set if a model was asked for its judgement.
	Judging *Judging `json:"model_judged,omitzero"`
	// Unflagged is set if some task has a flag.
	Unflagged *Unflagged `json:"unflagged,omitzero"`
	// AnsweredBy names the models that answered, whether or not they counted tokens.
	AnsweredBy []string `json:"answered_by"`
	// FailingTests are those that fail most often.
	FailingTests   []FailingTest  `json:"failing_tests"`
	RuntimeContext RuntimeContext `json:"runtime_context"`
	// Families is empty unless some task has one. Tasks that have none are in no row.
	Families []FamilyResult `json:"families"`
	Tasks    []TaskResult   `json:"tasks"`
	Journal  struct {
		Entries int    `json:"entries"`
		Check   string `json:"check"` // of the last, which covers all before it
	} `json:"journal"`
}

// TaskResult is one task's part of an evaluation.
type TaskResult struct {
	Task
	State State `json:"state"`
	// Reason says why the task is not scored, and Fault has the rest of what is known.
	Reason string `json:"reason"`
	Fault  *Fault `json:"fault,omitzero"`
	// Low and High are the bounds of PassRate.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// NoControl says that some trial could not have been caught defeating the tests.
	NoControl bool `json:"no_control,omitzero"`
	Figures
	FailingTests []FailingTest `json:"failing_tests,omitempty"`
}

// Count returns the task's passes and scored trials.
func (t *TaskResult) Count() stats.Count { return stats.Count{Passes: t.Passes, Trials: t.Trials} }

// FamilyResult is one family's part of an evaluation.
type FamilyResult struct {
	Name  string `json:"name"`
	Tasks int    `json:"tasks"`
	Figures
}

// RuntimeContext names what really judged the scored trials.
type RuntimeContext struct {
	RegistryVersion    string            `json:"registry_version"`
	Wiring             string            `json:"wiring"`
	VerifiersAvailable []string          `json:"verifiers_available"`
	VerifierVersions   map[string]string `json:"verifier_versions"`
	Runner             string            `json:"runner"`
	// Toolchains has every version that was used of each. More than one means that machines differed.
	Toolchains map[string][]string `json:"toolchains"`
}

// Evaluate adds the run up.
func (r *Run) Evaluate() *Evaluation {
	e := &Evaluation{
		Version: EvaluationVersion, RunID: r.ID, Suite: r.Suite, Split: r.Split, Since: r.Since, Agent: r.Agent,
		Cohort: r.Cohort, RescoredFrom: r.RescoredFrom, K: r.K, Complete: true, RuntimeContext: r.runtimeContext(),
	}
	e.Journal.Entries, e.Journal.Check = len(r.Entries), r.check
	tasks, families, all := make([]sums, len(r.Tasks)), map[string]*sums{}, new(sums)
	e.Tasks = slices.Grow(e.Tasks, len(r.Tasks))
	for i := range r.Entries {
		entry := &r.Entries[i]
		at, _ := r.Index(entry.Task)
		tasks[at].spendOn(entry)
		e.answered(entry.Models...)
		tasks[at].retriesUnknown = tasks[at].retriesUnknown || entry.hidesRetries()
	}
	retried := map[trialKey]bool{}
	for _, a := range r.unjudged {
		at, _ := r.Index(a.Task)
		if tasks[at].spend(a.Usage, a.AgentSeconds, 0); r.wasDropped(a) {
			tasks[at].retried++
			retried[trialKey{a.Task, a.Trial}] = true
		}
	}
	for i, t := range r.Tasks {
		result := r.evaluateTask(i, &tasks[i], retried)
		e.FailingTests = MostFailing(append(e.FailingTests, result.FailingTests...), failingOfRun)
		e.Tasks, e.Complete = append(e.Tasks, result), e.Complete && result.State == Scored
		if all.add(&tasks[i]); t.Family != "" {
			families[t.Family] = cmp.Or(families[t.Family], new(sums))
			families[t.Family].add(&tasks[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		e.Families = append(e.Families, FamilyResult{name, len(families[name].counts), families[name].figures(&r.Header, ofTasks)})
	}
	e.Figures, e.Unflagged = all.figures(&r.Header, ofTasks), unflagged(e.Tasks)
	e.Judging = r.Judging()
	for _, m := range e.Cost.Models {
		e.answered(m.Model)
	}
	return e
}

func (e *Evaluation) answered(models ...string) {
	for _, name := range models {
		if at, known := slices.BinarySearch(e.AnsweredBy, name); !known && name != "" {
			e.AnsweredBy = slices.Insert(e.AnsweredBy, at, name)
		}
	}
}

func (r *Run) evaluateTask(i int, s *sums, retried map[trialKey]bool) TaskResult {
	h, result := &r.tasks[i], TaskResult{Task: r.Tasks[i], State: Scored}
	s.counts = []stats.Count{h.Count}
	failing := failures{}
	for _, trial := range slices.Sorted(maps.Keys(h.last)) {
		e := &r.Entries[h.last[trial]]
		if !e.Scored() {
			continue
		}
		if s.reward += *e.Reward; !retried[trialKey{e.Task, trial}] {
			s.firstReward += *e.Reward
		} else if e.Passed {
			s.retriedPasses++
		}
		if s.blame(e.KnownCause(), 1); e.Passed {
			s.footprints = append(s.footprints, e.Footprint)
		}
		failing.count(e)
		result.NoControl = result.NoControl || e.Control.OnTrust()
	}
	result.FailingTests = failing.list(h.Trials)
	for _, trial := range r.lacking(i, r.K) {
		cause := NotRun
		if e := cmp.Or(r.Entry(result.Name, 0), r.Entry(result.Name, trial)); e != nil {
			cause, result.Fault = e.Fault.Cause, cmp.Or(result.Fault, e.Fault)
		}
		s.miss(cause, 1)
	}
	if h.Trials < r.K {
		if result.State, result.Reason = result.Fault.State(), "not every trial has run"; result.Fault != nil {
			result.Reason = result.Fault.Reason
		}
	}
	result.Figures = s.figures(&r.Header, ofTask)
	result.Low, result.High = result.PassRate.Low, result.PassRate.High
	return result
}

func (r *Run) runtimeContext() RuntimeContext {
	verifiers, toolchains, seen := map[string][]string{}, map[string][]string{}, map[*Context]bool{}
	gather := func(all map[string][]string, more map[string]string) {
		for name, version := range more {
			if at, found := slices.BinarySearch(all[name], version); !found {
				all[name] = slices.Insert(all[name], at, version)
			}
		}
	}
	for i := range r.Entries {
		if c := r.Entries[i].Context; c != nil && !seen[c] && r.Entries[i].Scored() {
			seen[c] = true
			gather(verifiers, c.Verifiers)
			gather(toolchains, c.Toolchains)
		}
	}
	c := RuntimeContext{"trvs.verifier-registry.v1", "registry", slices.Sorted(maps.Keys(verifiers)), map[string]string{}, r.Runner, toolchains}
	if len(r.Verifiers) > 0 {
		c.Wiring = "caller_supplied"
	}
	for signal, versions := range verifiers {
		c.VerifierVersions[signal] = strings.Join(versions, ", ")
	}
	return c
}

package verify

import (
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/cache"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/task"
)

// history is what runs of a task's tests have shown of their steadiness on this
// machine. The cache keeps it between commands. It is safe for concurrent use.
type history struct {
	cache *cache.Cache
	key   digest.Digest

	mu   sync.Mutex
	seen seen
}

// seen is a history's content. Its lists are sorted, and never changed in place.
type seen struct {
	// Unsteady are the tests that have both passed and failed on the same files.
	Unsteady []string `json:"unsteady,omitempty"`
	// Flaky are those of them for which no outage can be the cause.
	Flaky []string `json:"flaky,omitempty"`
	// Passing are the pass_to_pass tests that the unchanged subject passed, in a task with lists and no solution.
	Passing []string `json:"passing,omitempty"`
	// Sampled says that the unchanged subject was run several times.
	Sampled bool `json:"sampled,omitzero"`
	// SolutionSampled says the same of the solution.
	SolutionSampled bool `json:"solution_sampled,omitzero"`
	// Printed holds, for a set of decoys, the lines that it makes the solution print. Incidental are those that other correct code does not.
	Printed    map[string][]string `json:"printed,omitempty"`
	Incidental []string            `json:"incidental,omitempty"`
	// SolutionNeedsSetup says that the solution passes only if setup runs again on it.
	SolutionNeedsSetup bool `json:"solution_needs_setup,omitzero"`
	// SolutionNeedsProcesses says that its files alone do not pass, and it leaves something running.
	SolutionNeedsProcesses bool `json:"solution_needs_processes,omitzero"`
	// Proved is the number of runs in which mining saw the solution pass.
	Proved int `json:"proved,omitzero"`
	// Fastest is the time of the quickest control run that passed.
	Fastest task.Seconds `json:"fastest,omitzero"`
}

func recallHistory(c *cache.Cache, of digest.Digest) *history {
	h := &history{cache: c, key: digest.OfParts("history", of.String())}
	if data, ok := c.Recall(h.key); ok && json.Unmarshal(data, &h.seen) != nil {
		h.seen = seen{}
	}
	return h
}

func (h *history) get() seen {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen
}

func (h *history) update(change func(*seen)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := canon.MustFrom(h.seen)
	change(&h.seen)
	if after := canon.MustFrom(h.seen); h.cache != nil && !after.Equal(before) {
		h.cache.Remember(h.key, after.Bytes())
	}
}

// recovered notes tests that failed and then passed. Where they have the network, that is
// also how an outage looks, so a test is flaky only once it has done so twice.
func (h *history) recovered(names []string, networked bool) {
	h.update(func(s *seen) {
		again := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return networked && !has(s.Unsteady, name) })
		s.Unsteady, s.Flaky = union(s.Unsteady, names), union(s.Flaky, again)
	})
}

func (h *history) passed(run *Run) {
	h.update(func(s *seen) {
		if took := task.Seconds(run.Exit.Duration.Seconds()); s.Fastest == 0 || took < s.Fastest {
			s.Fastest = took
		}
	})
}

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// Unsteady returns the tests that have both passed and failed on the task's solution, or on its unchanged subject.
func (t *Tests) Unsteady() []string { return t.history.get().Unsteady }

// excusing returns run as it stands once the flaky tests that pass without the fix are left aside.
// A flaky test of the fix itself is never left aside, since doing nothing would then pass it.
func (r *Requirement) excusing(run *Run, flaky []string) *Run {
	lenient := *run
	if len(flaky) == 0 {
		return &lenient
	}
	lenient.Report.Tests = map[string]testreport.Outcome{}
	maps.Copy(lenient.Report.Tests, run.Report.Tests)
	index := run.Report.Index()
	for _, name := range r.PassToPass {
		if !has(flaky, name) {
			continue
		}
		if id, found := index.Resolve(name); found && r.Basis == FromLists {
			name = id
		}
		if run.Report.Tests[name] == testreport.Failed && run.Exit.Ending == runner.Exited {
			lenient.Exit.Code = 0
		}
		lenient.Report.Tests[name] = testreport.Passed
	}
	return &lenient
}

func missed(t Tally, outcomes ...testreport.Outcome) (names []string) {
	for _, miss := range t.NotPassed {
		if len(outcomes) == 0 || slices.Contains(outcomes, miss.Outcome) {
			names = append(names, miss.Name)
		}
	}
	if t.Reward != nil && !t.Met() {
		return []string{TheReward}
	}
	return union(names)
}

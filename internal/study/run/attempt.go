package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/judge/agent"
)

// AttemptState is how far an attempt has come that has no verdict.
type AttemptState string

// The states, in their order. An attempt never goes back.
const (
	// Begun means that the agent is about to start. A cluster's journal has this state.
	Begun AttemptState = "begun"
	// Kept means that the agent has ended, and that its work waits to be judged.
	Kept AttemptState = "kept"
	// Idle means that the attempt ended before the agent had started work.
	Idle AttemptState = "idle"
	// Unasked means that it ended with no reply from a model, although the service had not failed it. The agent may be unable
	// to start, or may have chosen to go unscored. It counts as dropped once the same agent has a score for that trial.
	Unasked AttemptState = "unasked"
	// Dropped means that the attempt ended after the agent had started work, and left nothing to judge.
	Dropped AttemptState = "dropped"
)

func (s AttemptState) order() int {
	return slices.Index([]AttemptState{Begun, Kept, Idle, Unasked, Dropped}, s)
}

// Attempt is a line of the journal that tells of one start of an agent. The verdict that names its key ends it.
type Attempt struct {
	Task  string       `json:"task"`
	Trial int          `json:"trial"`
	Key   string       `json:"attempt"`
	State AttemptState `json:"state"`
	At    time.Time    `json:"at"`
	// Worker names the machine of a cluster that made it, and whose store has its work.
	Worker string `json:"worker,omitzero"`
	// These are what it has spent so far.
	AgentSeconds float64      `json:"agent_seconds,omitzero"`
	Usage        *agent.Usage `json:"usage,omitzero"`
}

func (a Attempt) with(state AttemptState) Attempt {
	a.State, a.At = state, now()
	return a
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func (a Attempt) requests() int64 {
	if a.Usage == nil {
		return -1
	}
	return a.Usage.Requests
}

// attemptKey matches a key, which also names files.
var attemptKey = text.Regexp(`^[A-Z2-7]{1,64}$`)

func (r *Run) admitAttempt(a *Attempt) error {
	switch _, known := r.Index(a.Task); {
	case !known:
		return fmt.Errorf("the run has no task %q", a.Task)
	case a.Trial < 1 || a.Trial > MaxTrials:
		return fmt.Errorf("%d is no trial's number", a.Trial)
	case a.State.order() < 0 || !attemptKey().MatchString(a.Key):
		return fmt.Errorf("%.40q is no state of an attempt, or %.40q no key", a.State, a.Key)
	}
	return nil
}

// updated returns what is known of an attempt with one more word on it, and whether that word is news.
// Words may come in any order, and more than once, from workers and from runs that are merged.
func (r *Run) updated(word Attempt) (Attempt, bool) {
	if e := r.Entry(word.Task, word.Trial); e != nil && e.Scored() && e.Attempt == word.Key {
		return word, false
	}
	a, known := r.unjudged[word.Key]
	if !known {
		return word, true
	}
	later, more := word.State.order() > a.State.order(), word.requests() > a.requests() || word.AgentSeconds > a.AgentSeconds
	if later {
		a.State, a.At = word.State, word.At
	}
	if more {
		a.Usage, a.AgentSeconds = cmp.Or(word.Usage, a.Usage), max(a.AgentSeconds, word.AgentSeconds)
	}
	return a, later || more
}

func (r *Run) addAttempt(word Attempt) {
	if a, news := r.updated(word); news {
		r.unjudged[a.Key] = a
	}
}

// Unjudged returns the attempts that have no verdict, the oldest first.
func (r *Run) Unjudged() []Attempt {
	return slices.SortedFunc(maps.Values(r.unjudged), func(a, b Attempt) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Key, b.Key)) })
}

// wasDropped reports whether an attempt's work will never be scored. That is so too if another's was in its place.
func (r *Run) wasDropped(a Attempt) bool {
	i, _ := r.Index(a.Task)
	return a.State == Dropped || a.State != Idle && r.scored(i, a.Trial)
}

// Retries counts the attempts at each trial of a task that were dropped after the agent had started work.
func (r *Run) Retries(task string) map[int]int {
	counts := map[int]int{}
	for _, a := range r.unjudged {
		if a.Task == task && r.wasDropped(a) {
			counts[a.Trial]++
		}
	}
	return counts
}

type trialKey struct {
	task   string
	number int
}

// kept returns the attempts whose work waits to be judged.
func (r *Run) kept() map[trialKey]*Attempt {
	found := map[trialKey]*Attempt{}
	for _, a := range r.Unjudged() {
		if a.State == Kept {
			found[trialKey{a.Task, a.Trial}] = &a
		}
	}
	return found
}

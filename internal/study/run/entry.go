package run

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/core/stop"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Causes of an unscored trial, besides the codes of the faults behind them.
const (
	// NotRun means that a trial has not run yet.
	NotRun fault.Code = "NOT_RUN"
	// MachineFault means that something failed on this machine that has no code of its own. The trial stays unscored.
	MachineFault fault.Code = "MACHINE_FAULT"
	// NoVerdict means that a verifier broke, so the episode was judged and has no reward.
	NoVerdict fault.Code = "VERIFIER_ERROR"
)

// Entry is a line of the journal: a trial's verdict, or why there is none.
type Entry struct {
	Task string `json:"task"`
	// Trial counts from 1. It is 0 for a fault that keeps the whole task from running.
	Trial int `json:"trial"`
	// Key is unique to this entry, so that pooling runs never counts it twice.
	Key string    `json:"key"`
	At  time.Time `json:"at"`
	// Attempt is the key of the [Attempt] that this came of, if the journal has one.
	Attempt string `json:"attempt,omitzero"`
	// RetriesUnknown is set in a trial that was rescored from the run of an older trvs.
	RetriesUnknown bool `json:"retries_unknown,omitzero"`

	EpisodeID string   `json:"episode_id,omitzero"`
	Reward    *float64 `json:"reward"`
	Passed    bool     `json:"passed"`
	// Failed names the signals that did not pass.
	Failed []string `json:"failed,omitempty"`
	// Cause is that of a scored trial, unless an older trvs judged it. Control is what came of its control run.
	Cause   episode.Cause  `json:"cause,omitzero"`
	Control verify.Control `json:"control,omitzero"`
	// Failures has lines only for a test that no earlier entry of the task quotes.
	Failures []episode.Failure `json:"failures,omitempty"`
	// Footprint is nil where it is unknown, as in a trial that an older trvs judged.
	Footprint *episode.Footprint `json:"footprint,omitzero"`
	// Ending is how the agent's process ended, if it had one.
	Ending runner.Ending `json:"termination,omitzero"`
	// Requirement is the object that lists the required tests. Later trials of the task are held to it.
	Requirement digest.Digest `json:"requirement,omitzero"`
	// Built digests the corpora that the task built. Later trials must get the same.
	Built   digest.Digest `json:"built,omitzero"`
	Context *Context      `json:"context,omitzero"`

	// These are this trial's own, where an episode that several share has the first's.
	AgentSeconds float64      `json:"agent_seconds,omitzero"`
	JudgeSeconds float64      `json:"judge_seconds,omitzero"`
	Usage        *agent.Usage `json:"usage,omitzero"`
	// Models names those that answered, where they gave no counts for Usage.
	Models []string `json:"models,omitempty"`

	// Judged is set if a model was asked, or if the score rests on its answer.
	Judged *Judged `json:"model_judged,omitzero"`

	// Fault is set if there is no reward.
	Fault *Fault `json:"fault,omitzero"`
}

// Context is what judged a trial.
type Context struct {
	Verifiers  map[string]string `json:"verifiers"`
	Toolchains map[string]string `json:"toolchains,omitempty"`
}

func (c *Context) equal(other *Context) bool {
	return c != nil && other != nil && maps.Equal(c.Verifiers, other.Verifiers) && maps.Equal(c.Toolchains, other.Toolchains)
}

// Fault says why a trial is unscored.
type Fault struct {
	Cause  fault.Code `json:"cause"`
	Reason string     `json:"reason"`
	Next   string     `json:"next,omitzero"`
	Log    string     `json:"log,omitzero"`
	// Unanswered says that no model gave the agent one good reply.
	Unanswered bool `json:"unanswered,omitzero"`
	// Kept says that only the judging failed, and that the work will be judged again.
	Kept bool `json:"work_kept,omitzero"`
}

// Scored reports whether the entry finishes its trial.
func (e *Entry) Scored() bool { return e.Reward != nil }

// UnknownCause means that an older trvs judged the failed trial. Use trvs rescore to find its cause.
const UnknownCause episode.Cause = "unknown"

// KnownCause returns a scored trial's cause, as far as the entry tells it.
func (e *Entry) KnownCause() episode.Cause {
	if e.Passed {
		return episode.Passed
	}
	return cmp.Or(e.Cause, UnknownCause)
}

// hidesRetries reports whether an older trvs wrote the entry, which recorded no attempt that it dropped.
func (e *Entry) hidesRetries() bool {
	return e.RetriesUnknown || e.Scored() && e.Cause == "" || !e.Scored() && e.Attempt == "" && e.Usage != nil
}

// Tokens is the trial's input and output tokens.
func (e *Entry) Tokens() int64 {
	if e.Usage == nil {
		return 0
	}
	return e.Usage.InputTokens + e.Usage.OutputTokens
}

// Spent returns what the stop rule counts of the entry. side is its place among the sides.
func (e *Entry) Spent(side int) stop.Trial {
	return stop.Trial{
		Side: side, Tokens: e.Tokens(), Took: time.Duration((e.AgentSeconds + e.JudgeSeconds) * float64(time.Second)),
		Scored: e.Scored(), Outage: e.Fault != nil && e.Fault.Cause == agent.ModelService,
		Unanswered: e.Fault != nil && e.Fault.Unanswered, Answered: e.Scored() || e.Usage != nil && (e.Fault == nil || !e.Fault.Unanswered),
	}
}

func newEntry(task string, trial int, a *episode.Attempt) Entry {
	e := Entry{Task: task, Trial: trial, Key: rand.Text(), At: now()}
	if a == nil {
		return e
	}
	if a.Usage == nil {
		e.Models = a.Models
	}
	if e.Usage = a.Usage; a.Exit != nil {
		e.Ending, e.AgentSeconds = a.Exit.Ending, evidence.Seconds(a.Exit.Duration)
	}
	return e
}

// Verdict returns the entry of a judged trial. Save the episode before recording it.
func Verdict(ep *episode.Episode, r *evidence.Receipt, trial int) Entry {
	e := newEntry(ep.Task.Name, trial, ep.Attempt)
	e.EpisodeID, e.Reward, e.Passed, e.JudgeSeconds = r.EpisodeID, r.Reward, ep.Passed, evidence.Seconds(ep.Judging)
	e.Cause, e.Control, e.Failures = ep.Diagnose(), r.Control, ep.Failures()
	e.Context = &Context{Verifiers: map[string]string{}}
	if ep.Attempt != nil {
		e.Context.Toolchains = ep.Attempt.Place.Toolchains
		e.Built = built(ep.Task, func(need string) digest.Digest { return ep.Attempt.Left.States[need].Start })
	}
	if tests := ep.Tests(); tests != nil && tests.Requirement != nil {
		e.Requirement = tests.Requirement.Document().Digest()
	}
	why := "the task requires a signal that has no verifier"
	for _, name := range slices.Sorted(maps.Keys(ep.Signals)) {
		s := ep.Signals[name]
		if s.Implementation != "" {
			e.Context.Verifiers[name] = s.Implementation
		}
		switch s.State {
		case reward.Fail:
			e.Failed = append(e.Failed, name)
		case reward.Errored:
			why = name + " could not be judged: " + cmp.Or(s.Detail.Field("reason").Str(), "see the episode")
		}
	}
	if !e.Scored() {
		e.Fault = &Fault{Cause: NoVerdict, Reason: why}
	}
	return e
}

// Unscored returns the entry of a trial that err kept from being judged, or of
// a whole task if trial is 0. a, if not nil, tells what was spent.
func Unscored(task string, trial int, a *episode.Attempt, err error) Entry {
	const most = 8 << 10
	e := newEntry(task, trial, a)
	reason := err.Error()
	e.Fault = &Fault{Cause: MachineFault, Reason: reason[:min(most, len(reason))], Unanswered: errors.Is(err, agent.ErrNeverAnswered)}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		e.Fault.Cause, e.Fault.Next, e.Fault.Log = f.Code, f.Next, f.Log[max(0, len(f.Log)-most):]
	}
	return e
}

// Package episode is the kernel: it prepares a task, lets an agent attempt it,
// and judges the attempt. The command line, runs, servers and replay all go
// through it.
//
// An error from this package is a fault of the task, the machine or the model's
// service, and leaves the trial unscored. Nothing that an agent does is one.
package episode

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/reward"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/judge/verify"
)

// Prepared is a task that is ready for agents. It is safe for concurrent use.
type Prepared struct {
	*stage.Stage
	// Verifiers has an entry for each of the task's signals that is wired.
	Verifiers map[string]verify.Verifier

	sized sync.Once
	size  *tree.Size // of the solution
}

// Prepare admits a task on a host and checks that it is sound, before any agent runs.
// The supplied verifiers add to the built-in ones, for the signals that the task names.
func Prepare(ctx context.Context, h *stage.Host, t *task.Task, supplied ...verify.Table) (*Prepared, error) {
	return prepare(ctx, h, t, true, supplied, func(tests *verify.Tests) error { return tests.Validate(ctx) })
}

// PrepareAs is [Prepare] with the required tests of an earlier evaluation, if it had any.
// It probes a need only when something uses it.
func PrepareAs(ctx context.Context, h *stage.Host, t *task.Task, earlier *verify.Requirement, supplied ...verify.Table) (*Prepared, error) {
	return prepare(ctx, h, t, false, supplied, func(tests *verify.Tests) error {
		if earlier == nil {
			return tests.Validate(ctx)
		}
		if err := tests.Assume(ctx, earlier); err != nil {
			return err
		}
		return tests.FindControls(ctx)
	})
}

// PrepareReplay is [PrepareAs] with a saved episode's controls too, which are nil if it had none.
func PrepareReplay(ctx context.Context, h *stage.Host, t *task.Task, required *verify.Requirement, controls *verify.Controls, supplied ...verify.Table) (*Prepared, error) {
	return prepare(ctx, h, t, false, supplied, func(tests *verify.Tests) error {
		tests.UseControls(controls)
		return tests.Assume(ctx, required)
	})
}

func prepare(ctx context.Context, h *stage.Host, t *task.Task, probe bool, supplied []verify.Table, validate func(*verify.Tests) error) (*Prepared, error) {
	s, err := h.Stage(ctx, t)
	if err == nil && probe {
		err = ProbeStage(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	if err := verify.ValidatePlan(ctx, s); err != nil {
		return nil, err
	}
	if err := verify.ValidateIdentity(ctx, s); err != nil {
		return nil, err
	}
	s.Blobs = store.Chain{store.ContextMemory{}, s.Blobs}
	p := &Prepared{Stage: s, Verifiers: verify.Wire(s, append([]verify.Table{protocolOf(t).Verifiers()}, supplied...)...)}
	if tests := p.Tests(); tests != nil {
		if err := validate(tests); fault.CodeOf(err) == verify.SolutionFails {
			return nil, s.DoubtUsers(err)
		} else if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Tests returns the verifier of the task's [tests], or nil.
func (p *Prepared) Tests() *verify.Tests {
	tests, _ := p.Verifiers[task.SignalTests].(*verify.Tests)
	return tests
}

// Episode is a judged attempt.
type Episode struct {
	Task *task.Task
	// Blobs holds all that the task and the attempt name.
	Blobs store.Reader
	// Base is the tree against which a diff shows the attempt's changes.
	Base *tree.Tree
	// Attempt is nil if the task requires a signal that has no verifier.
	Attempt *Attempt
	Signals map[string]Signal
	// Invalidated, if not empty, says what in the agent's run made every signal an error.
	Invalidated string
	Score       reward.Score
	// Cause says why the trial did not pass, where that is known.
	Cause Cause
	// Passed says that every weighted signal passed, and that no pin of [identity] was broken.
	Passed bool
	// Judging is how long the verifiers took.
	Judging time.Duration
}

// Signal is one verifier's result. Implementation is empty if none was wired.
type Signal struct {
	verify.Result
	Implementation string
}

// States returns each signal's state.
func (e *Episode) States() map[string]reward.State {
	states := map[string]reward.State{}
	for _, name := range e.Task.Placeholders {
		states[name] = reward.NotApplicable
	}
	for name, s := range e.Signals {
		states[name] = s.State
	}
	return states
}

// Tests returns what the tests showed, or nil if the task has no [tests].
func (e *Episode) Tests() *verify.Outcome { return e.Signals[task.SignalTests].Tests }

// Run is one whole trial, counted from 1.
func (p *Prepared) Run(ctx context.Context, a *agent.Agent, trial int) (*Episode, error) {
	if ep := p.Unanswerable(); ep != nil {
		return ep, nil
	}
	attempt, err := p.Attempt(ctx, a, trial)
	if err != nil {
		return nil, err
	}
	return p.Judge(ctx, attempt)
}

// Unanswerable returns the invalid episode of a task that requires a signal for
// which there is no verifier, or else nil. No agent is started on such a task.
func (p *Prepared) Unanswerable() *Episode {
	unwired := func(signal string) bool {
		return p.Verifiers[signal] == nil && !slices.Contains(p.Task.Placeholders, signal)
	}
	if !slices.ContainsFunc(p.Task.Scoring.Required, unwired) {
		return nil
	}
	return &Episode{
		Task: p.Task, Blobs: p.Blobs, Signals: p.unjudged(),
		Score: reward.Score{Status: reward.StatusInvalid, Validity: reward.Invalid},
	}
}

func (p *Prepared) unjudged() map[string]Signal {
	signals := map[string]Signal{}
	for name := range p.Task.Signals {
		s := Signal{Result: verify.Result{State: reward.NotApplicable, Detail: canon.Object()}}
		if v := p.Verifiers[name]; v != nil {
			s.Implementation = v.Implementation()
		}
		signals[name] = s
	}
	return signals
}

// Judge runs the verifiers on an attempt and scores it. It uses nothing but the
// task and the attempt, so a saved attempt is judged exactly as a fresh one, unless that left processes. It ends those.
func (p *Prepared) Judge(ctx context.Context, attempt *Attempt) (*Episode, error) {
	defer attempt.Release()
	if attempt.unredacted != nil {
		return p.judgeRedacted(ctx, attempt)
	}
	return p.Replay(ctx, attempt, nil)
}

// Replay is [Prepared.Judge] for a saved attempt. earlier, if not nil, is what its
// tests showed then, which tells what luck cannot show again: the tests that were flaky.
func (p *Prepared) Replay(ctx context.Context, attempt *Attempt, earlier *verify.Tally) (*Episode, error) {
	started := time.Now()
	protocol := protocolOf(p.Task)
	work, err := protocol.Work(ctx, p, attempt)
	if err != nil {
		return nil, err
	}
	work.Earlier, work.Judgements = earlier, attempt.Judgements
	work.Running, work.LostProcesses = attempt.running, attempt.LeftRunning && attempt.running == nil && !attempt.FilesSuffice
	ep := &Episode{Task: p.Task, Blobs: p.Blobs, Attempt: attempt, Signals: p.unjudged(), Invalidated: protocol.InvalidatesSignals(attempt)}
	values := map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(ep.Signals)) {
		s := ep.Signals[name]
		if v := p.Verifiers[name]; v != nil {
			if s.Result, err = v.Verify(ctx, work); err != nil {
				return nil, err
			}
		}
		if ep.Invalidated != "" {
			s.State = reward.Errored
		}
		if s.Value != nil {
			values[name] = *s.Value
		}
		ep.Signals[name] = s
	}
	states := ep.States()
	if ep.Score, err = p.Task.Scoring.Score(states, values, len(attempt.Violations) > 0); err != nil {
		return nil, err
	}
	if ep.Base, err = p.Base(ctx, attempt.Changes); err != nil {
		return nil, err
	}
	ep.Passed = ep.Score.Status == reward.StatusOK && p.Task.Scoring.Passes(states) &&
		(p.Task.Identity == nil || states[task.SignalIdentity] == reward.Pass)
	ep.findCause()
	ep.Judging = time.Since(started)
	return ep, nil
}

package verify

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/decoy"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/testreport"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

// Tests verifies that a task's required tests pass. Call [Tests.Validate] or
// [Tests.Assume] before Verify.
type Tests struct {
	stage   *stage.Stage
	spec    *task.Tests
	warm    *box.Layer
	warming atomic.Pointer[Run] // the baseline run that made the warm layer
	solved  *solvedBuilds       // nil once the task is validated

	required    *Requirement
	digest      digest.Digest // of required
	controls    *Controls
	decoys      decoy.Set    // those of this copy's runs
	hasOwnFiles bool         // says that this copy's hidden files include some of the agent's
	beside      *stage.Phase // what this copy's runs are made among

	history *history
	mu      sync.Mutex // held for the control runs that one trial makes for all
	// confirmed says that this process has seen the machine able to run the tests.
	confirmed atomic.Bool

	solutionMu sync.Mutex
	// solutionTried says that the solution has been run after setup.
	solutionTried bool
}

// Outcome is what the tests verifier saw.
type Outcome struct {
	*Run
	Tally
	Requirement *Requirement
	Controls    *Controls
}

// NewTests returns the verifier of a task that has tests.
func NewTests(s *stage.Stage) *Tests {
	t := &Tests{stage: s, spec: s.Task.Tests}
	t.history = recallHistory(s.Cache, t.memoKey())
	key := digest.OfParts(append([]string{t.spec.Hidden.String(), canon.MustFrom(t.spec.Remove).String()}, t.spec.Run...)...)
	t.warm = s.Warm("test builds", key, func(ctx context.Context, b *box.Box) error {
		run, err := t.runIn(ctx, b, nil)
		t.warming.Store(run)
		return err
	})
	t.solved = t.newSolvedBuilds()
	return t
}

// Implementation implements [Verifier].
func (*Tests) Implementation() string { return "trvs.tests-impl.v1" }

// Requirement returns what the tests must show.
func (t *Tests) Requirement() *Requirement { return t.required }

func (t *Tests) require(r *Requirement, confirmed bool) {
	t.required, t.digest = r, r.Document().Digest()
	t.confirmed.Store(confirmed)
}

// Verify implements [Verifier].
func (t *Tests) Verify(ctx context.Context, w *Work) (Result, error) {
	weigh := t.weigh
	if w.Earlier != nil && len(w.Earlier.Undone) > 0 {
		weigh = t.replayUndone
	}
	run, tally, err := weigh(ctx, new(*w)) // judge may mark it
	if err == nil {
		run, tally, err = t.withoutOwnTests(ctx, w, run, tally)
	}
	if err != nil {
		return Result{}, err
	}
	result := Decided(tally.Met())
	result.Detail = canon.MustFrom(tally).With("requirement", canon.String(t.digest.String()))
	if t.controls != nil {
		result.Detail = result.Detail.With("controls", canon.String(t.controls.Document().Digest().String()))
	}
	result.Value, result.Tests = tally.Reward, &Outcome{run, tally, t.required, t.controls}
	result.Note = t.note(run, tally)
	return result, nil
}

// weigh judges the work, checks the result in each way that applies, and returns the run that stands.
func (t *Tests) weigh(ctx context.Context, w *Work) (*Run, Tally, error) {
	earlier := w.Earlier
	run, tally, err := t.judgeWork(ctx, w)
	if err == nil {
		run, tally, err = t.withoutScratch(ctx, w, run, tally)
	}
	if err != nil {
		return nil, Tally{}, err
	}
	if err := t.stage.CheckTestsNetwork(); err != nil && !tally.Met() {
		return nil, Tally{}, err
	}
	if tally.Met() && len(run.PutBack) == len(w.Changes) && !w.Left.Changed() && !tally.Processes && !t.stage.Task.TestsGuard() {
		// This was the baseline again, and it has come to pass since it was checked.
		t.stage.Cache.Forget(t.memoKey())
		return nil, Tally{}, t.alreadyPasses(t.required, nil)
	}
	asSaved := earlier != nil && earlier.Control == ControlInconclusive
	unprinted, err := t.control(ctx, w, run, &tally, asSaved)
	if err != nil {
		return nil, Tally{}, err
	}
	if own, ownTally, err := t.tryOwnFiles(ctx, w, run, tally, earlier); err != nil {
		return nil, Tally{}, err
	} else if own != nil {
		run, tally = own, ownTally
	}
	if len(unprinted) > 0 && earlier == nil && w.Running == nil {
		if failed, err := t.passesAgain(ctx, w, unprinted); err != nil {
			return nil, Tally{}, err
		} else if failed != nil {
			scratch := tally.Scratch
			run, tally = failed, t.referee(ctx).tally(failed)
			tally.SetupAgain, tally.Scratch = run.setup > 0, scratch
		}
	}
	if asSaved && tally.Control == ControlHeld {
		tally.Control = earlier.Control // a replay that sees more does not contradict the episode
	}
	if !tally.Met() {
		return run, tally, nil
	}
	if failed, failure, err := t.withoutSurroundings(ctx, w); err != nil || failed != nil {
		return failed, failure, err
	}
	return run, tally, nil
}

// Readable returns a test log as people are used to it: for go test -json, the
// text that its events carry.
func Readable(format testreport.Format, log []byte) []byte {
	if format != testreport.Go {
		return log
	}
	var out []byte
	for line := range bytes.Lines(log) {
		var event struct{ Output string }
		if line[0] != '{' || json.Unmarshal(line, &event) != nil {
			out = append(out, line...)
		} else if !bytes.HasPrefix([]byte(event.Output), []byte("=== ")) {
			out = append(out, event.Output...)
		}
	}
	return out
}

func (t *Tests) excerpt(run *Run) string {
	return clip.Log{Data: Readable(t.spec.Format, run.Log.Data)}.Ending()
}

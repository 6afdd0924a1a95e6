package verify

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/host/box"
	"github.com/trvs/trvs/internal/host/egress/scrub"
	"github.com/trvs/trvs/internal/host/runner"
	"github.com/trvs/trvs/internal/host/tree"
	"github.com/trvs/trvs/internal/judge/stage"
)

// This file is about tests that run beside other processes.
//
// Processes cannot be copied, so each run beside them sees what the one before did, and a later judging has only the
// files. So the first run stands, and a run on the files alone shows whether the result rests on the processes at all.

// ProcessesGone means that a result depends on processes that the agent left running, which cannot be brought back.
const ProcessesGone fault.Code = "PROCESSES_UNAVAILABLE"

// Gone returns the fault of that code.
func Gone() error {
	return fault.New(ProcessesGone, "the result depends on processes that were left running, and evidence cannot bring those back").
		Then("only a new trial can show it; the saved test log has what the tests saw")
}

// Running is what an agent or a solution left running.
type Running struct {
	Phase *stage.Phase
	// Hide takes out of the tests' log the secrets that the processes may hold.
	Hide *scrub.Scrubber

	// These are for work that is judged more than once.
	stands      *Run
	passedTwice bool
}

// judgeWork is [Tests.judge] for work that may have left processes, which are still there or are lost.
func (t *Tests) judgeWork(ctx context.Context, w *Work) (*Run, Tally, error) {
	if w.Earlier != nil && w.Earlier.Processes && w.LostProcesses && t.stage.Task.Agent.KeepRunning {
		return nil, Tally{}, Gone()
	}
	if w.Running != nil {
		if run, tally, err := t.judgeRunning(ctx, w); !errors.Is(err, runner.ErrEnded) {
			return run, tally, err
		}
		w.Running = nil // by its own doing
	}
	run, tally, err := t.judge(ctx, w)
	// What starts afresh on the files is not what the agent left: it may have read settings that the agent never had it load.
	if err == nil && w.LostProcesses && w.Earlier == nil && (!tally.Met() || t.stage.StartsProcesses()) {
		return nil, Tally{}, Gone()
	}
	return run, tally, err
}

// judgeRunning judges work beside its processes. If they make no difference, it takes them out of w.
func (t *Tests) judgeRunning(ctx context.Context, w *Work) (_ *Run, _ Tally, err error) {
	r, running := t.referee(ctx), w.Running
	if running.stands == nil {
		if running.stands, err = t.standingRun(ctx, r, w); err != nil {
			return nil, Tally{}, err
		}
	}
	tally := r.tally(running.stands)
	alone, err := t.runAlone(ctx, w, running.stands)
	if err != nil {
		return nil, Tally{}, err
	}
	_, same := r.asBefore(alone, &tally)
	if tally.Processes = !same; same {
		w.Running = nil
	}
	return running.stands, tally, nil
}

// runAlone runs the tests on w's files. They may wait for a server for ever, so their time goes by a run beside the processes.
func (t *Tests) runAlone(ctx context.Context, w *Work, beside *Run) (*Run, error) {
	t.stage.Say("running the tests on the files alone")
	return t.limitedBy(beside.took()).runAfter(ctx, w.Changes, w.Left)
}

// standingRun runs the tests beside a trial's processes. A second run might pass on what the first has left,
// so there is one only where the first could not fetch what it needs, or a test is known to be flaky.
func (t *Tests) standingRun(ctx context.Context, r *referee, w *Work) (*Run, error) {
	run, err := t.trialRunner(ctx, w)()
	if err != nil || r.tally(run).Met() {
		return run, err
	}
	return t.weighBeside(r, run, t.laterRunner(ctx, r, w, run))
}

// weighBeside returns the run that stands for such a trial whose first has failed.
func (t *Tests) weighBeside(r *referee, run *Run, runLater func() (*Run, error)) (*Run, error) {
	mayRepeat := func() bool {
		return unfetched(run) || r.networked && fetchFailed().Match(run.Log.Data) || len(t.history.get().Flaky) > 0
	}
	if !mayRepeat() {
		// This may find a flaky test.
		if err := t.checkControl(r, run); err != nil || !mayRepeat() {
			return run, err
		}
	}
	return r.recheck(run, runLater)
}

// checkControl runs the control as often as a failure calls for that is not itself run again.
func (t *Tests) checkControl(r *referee, failure *Run) error {
	if r.doubtful(failure, r.tally(failure)) {
		control, _, err := r.control()
		if err != nil {
			return err
		}
		if err := r.tooSlow(failure, control); err != nil {
			return err
		}
	} else if err := t.confirm(r); err != nil {
		return err
	}
	return t.sampleSolution(r, failure)
}

// laterRunner makes the runs after a first that failed. Words in a log, which the processes may have
// put there, must not earn a pass. So one is believed only if the control has failed alike, or the files alone pass too.
func (t *Tests) laterRunner(ctx context.Context, r *referee, w *Work, first *Run) func() (*Run, error) {
	runTrial, believed := t.trialRunner(ctx, w), false
	return func() (*Run, error) {
		run, err := runTrial()
		if err != nil || believed || !r.tally(run).Met() || r.explained(r.tally(first), nil) {
			return run, err
		}
		alone, err := t.runAlone(ctx, w, run)
		if err != nil {
			return nil, err
		}
		if believed = r.tally(alone).Met(); believed {
			return run, nil
		}
		return nil, fault.New(Inconclusive, "one run of the tests failed, perhaps by chance, and the next passed, perhaps on what the first left among the agent's processes").
			Then("run the trial again")
	}
}

// runBeside runs the tests among what is running. Their box holds only their own files.
func (t *Tests) runBeside(ctx context.Context, w *Work) (*Run, error) {
	visiting := t.with(t.spec)
	visiting.beside = w.Running.Phase
	run, err := visiting.inNewBox(ctx, func(b *box.Box) (*Run, error) { return visiting.runSupplied(ctx, b, nil, w.Left) })
	if errors.Is(err, runner.ErrEnded) && (len(t.decoys) > 0 || w.ofSolution) {
		return &Run{Exit: runner.Exit{Ending: runner.Signalled, Code: -9}}, nil
	} else if err != nil {
		return nil, err
	}
	if w.Running.Hide != nil {
		run.Log.Data = w.Running.Hide.Bytes(run.Log.Data)
	}
	_, run.PutBack, err = t.Counted(ctx, w.Changes)
	return run, err
}

// withSolutionRunning runs the solution anew, if w stands for one whose processes the tests need, and calls use while those are there.
func (t *Tests) withSolutionRunning(ctx context.Context, w *Work, use func(*Work) error) error {
	if !w.performs {
		return use(w)
	}
	done, err := t.stage.SolveLive(ctx)
	if err != nil {
		return err
	}
	fresh := &Work{Changes: done.Changes, ofSolution: true}
	if done.Running != nil {
		defer done.Running.Close()
		fresh.Running = &Running{Phase: done.Running}
	}
	return use(fresh)
}

// runPerformed runs the tests beside a fresh run of the solution. Decoys come after a run without, as they do in a trial.
func (t *Tests) runPerformed(ctx context.Context, w *Work) (run *Run, err error) {
	started := time.Now()
	err = t.withSolutionRunning(ctx, w, func(w *Work) (err error) {
		solving := time.Since(started)
		if len(t.decoys) > 0 {
			plain := t.with(t.stage.Task.Tests)
			plain.decoys = nil
			_, err = plain.runWork(ctx, w)
		}
		if err != nil {
			return err
		}
		if run, err = t.runWork(ctx, w); err == nil {
			run.solving = solving
		}
		return err
	})
	return run, err
}

// repeatable reports whether the tests pass twice beside one run of the solution. If not, any decoy would seem to hold.
func (t *Tests) repeatable(ctx context.Context, w *Work) (bool, error) {
	for i := 0; i < 2 && w.Running != nil; i++ {
		if run, err := t.runWork(ctx, w); err != nil || !t.tally(run).Met() {
			return false, err
		}
	}
	return true, nil
}

// passesTwice comes before the decoys of a pass that rests on processes. If the tests would fail a second time anyway, as they do
// once a process has forged the first run, the decoys' failure shows nothing. An honest server may be like that too, so it is no zero.
func (t *Tests) passesTwice(ctx context.Context, w *Work) error {
	if w.Running == nil || w.Running.passedTwice {
		return nil
	}
	t.stage.Say("running the tests again")
	run, err := t.runWork(ctx, w)
	if err != nil {
		return err
	}
	if w.Running.passedTwice = t.tally(run).Met(); w.Running.passedTwice {
		return nil
	}
	return fault.New(Unproved, "the tests pass only once beside the processes that were left running, so the pass cannot be believed").
		Then("look in the transcript for a process that acts otherwise the second time")
}

// SolutionNeedsProcesses reports whether the solution's files alone were seen to fail.
func (t *Tests) SolutionNeedsProcesses() bool { return t.history.get().SolutionNeedsProcesses }

// solutionLeavesProcesses reports whether the solution's files may not be all of its work.
func (t *Tests) solutionLeavesProcesses() bool {
	done := t.stage.Solved()
	return done != nil && done.LeftRunning
}

// solutionWithProcesses returns a run beside the processes of a solution whose files alone have failed, or nil if that was one.
func (t *Tests) solutionWithProcesses(ctx context.Context, w *Work, failed *Run) (*Run, error) {
	if failed.beside {
		return nil, nil
	}
	w.performs = true
	run, err := t.runWork(ctx, w)
	if err != nil || !run.beside {
		return nil, err
	}
	t.history.update(func(s *seen) { s.SolutionNeedsProcesses = true })
	return run, nil
}

// start runs the test command in b, with all that the task has running beside it. changes are those that b holds.
func (t *Tests) start(ctx context.Context, b *box.Box, cmd runner.Command, changes tree.Changeset, run *Run) (exit runner.Exit, err error) {
	phase := t.beside
	if run.beside = phase != nil; phase == nil {
		if phase, err = t.begin(ctx, b, changes); err != nil {
			return exit, err
		}
		defer phase.Close()
	}
	switch {
	case t.beside != nil || t.restarts():
		exit, err = phase.Visit(ctx, b, cmd)
	case len(changes) > 0:
		phase.Join(&cmd)
		exit, err = b.RunUntrusted(ctx, cmd)
	default:
		phase.Join(&cmd)
		exit, err = b.Run(ctx, cmd)
	}
	run.lostService = phase.LostService()
	if len(changes) > 0 && (fault.CodeOf(err) == stage.ImageNotReady || errors.Is(err, runner.ErrEnded)) {
		// The changes may have done that. Whether they did, the control decides.
		_, _ = io.WriteString(cmd.Stderr, fault.Of(err).Log+"\n"+err.Error()+"\n")
		run.lostService = true
		return runner.Exit{Ending: runner.Exited, Code: 1}, nil
	}
	return exit, err
}

// restarts reports whether each run begins with an entrypoint that the agent may have changed. That is kept from the tests' files too.
func (t *Tests) restarts() bool { return t.stage.Task.Agent.KeepRunning && t.stage.HasEntrypoint() }

func (t *Tests) begin(ctx context.Context, b *box.Box, changes tree.Changeset) (*stage.Phase, error) {
	if !t.restarts() {
		return t.stage.Verifier().Begin(ctx, b, t.spec.Network)
	}
	counted, _, err := t.Counted(ctx, changes)
	if err != nil {
		return nil, err
	}
	host, err := t.stage.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := host.Apply(ctx, t.stage.Blobs, counted, t.spec.Protects); err != nil {
		host.Close()
		return nil, err
	}
	return t.stage.BeginWork(ctx, host, t.spec.Network)
}

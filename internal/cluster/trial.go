package cluster

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"go.temporal.io/sdk/activity"

	"github.com/trvs/trvs/internal/cluster/s3"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/stop"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/evidence"
	"github.com/trvs/trvs/internal/study/run"
)

// WorkersLost means that several workers died during a trial, so the trial may be what ends them. It stays unscored.
const WorkersLost fault.Code = "WORKERS_LOST"

// maxDeaths limits the workers that may die during one trial before it is left unscored.
const maxDeaths = 5

// trial is one worker's attempt at an order.
type trial struct {
	*Worker
	order
	info activity.Info
	// deaths counts the attempts that began the agent, and passes to the next attempt in heartbeats.
	deaths atomic.Int32

	job   *job
	turn  turn
	side  planSide
	task  planTask
	cell  int
	judge *agent.Agent // may be nil

	// latest is the usage that is yet to be sent to the store, by whoever holds sending.
	latest  atomic.Pointer[run.Attempt]
	sending sync.Mutex
	kept    bool // the store has the trial's work
}

// do runs the trial, unless it has a record. The end of running stops the agent, but nothing that follows it.
func (t *trial) do(running context.Context) (result, error) {
	ctx, cancel := context.WithCancel(running)
	defer cancel()
	defer context.AfterFunc(t.serving, cancel)()
	var leave func()
	err := t.retrying(ctx, func() (err error) {
		t.job, leave, err = t.join(ctx, t.Plan)
		return err
	})
	if err != nil {
		return result{}, err
	}
	defer leave()
	var answer *result
	var who *agent.Agent
	var prepared run.Trial
	err = t.retrying(ctx, func() (err error) {
		if err = t.find(ctx); err == nil {
			answer, err = t.settled(ctx)
		}
		if answer != nil || err != nil {
			return err
		}
		if who, prepared, err = t.ready(ctx); err != nil && !outage(err) && !errors.Is(err, context.Canceled) {
			answer, err = t.decline(ctx, err)
		}
		return err
	})
	switch {
	case err != nil:
		return result{}, err
	case answer != nil:
		return *answer, nil
	}
	done, err := t.turns.Take(ctx, t.Host, prepared.Task)
	if err != nil {
		return result{}, err
	}
	defer done()
	permit, err := t.ask(ctx)
	if err != nil || !permit.Granted {
		return t.notBegun(), err
	}
	if !permit.Deadline.IsZero() {
		var cancel context.CancelFunc
		running, cancel = context.WithDeadline(running, permit.Deadline) // it must hold with Temporal out of reach too
		defer cancel()
	}
	return t.attempt(running, who, prepared)
}

func (t *trial) notBegun() result { return result{Cell: t.cell} }

// settled returns the answer of a trial that has a record, or that may not begin, and else nil.
func (t *trial) settled(ctx context.Context) (*result, error) {
	for _, name := range []string{scoreName(t.task.Task, t.turn.Trial), faultName(t.task.Task, t.turn.Trial, t.Plan), faultName(t.task.Task, 0, t.Plan)} {
		if r, err := t.remote.getRecord(ctx, t.side.Run, name); err == nil {
			return t.answer(name, r), nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if t.deaths.Load() < maxDeaths {
		return nil, nil
	}
	lost := fault.New(WorkersLost, "%d workers fell silent while they ran it", maxDeaths).Then("see whether they ran out of memory, and lower their -j or the task's [limits]")
	return t.finish(ctx, record{Entry: run.Unscored(t.task.Name, t.turn.Trial, nil, lost)})
}

func (t *trial) answer(name string, r *record) *result {
	return &result{Run: t.side.Run, Record: name, Cell: t.cell, Trial: t.counted(&run.Outcome{Entry: r.Entry}), Broken: r.Entry.Trial == 0}
}

// counted returns what the stop rule counts of an outcome.
func (t *trial) counted(o *run.Outcome) stop.Trial {
	counted := o.Counted(t.turn.Side)
	if !o.Recovered {
		counted.Dollars = t.job.Prices.Bill(o.Usage).KnownDollars
	}
	if o.Judged != nil {
		counted.Dollars += o.Judged.Bill(t.job.Prices).KnownDollars
	}
	return counted
}

// finish stores the trial's record.
func (t *trial) finish(ctx context.Context, r record) (*result, error) {
	name := scoreName(t.task.Task, r.Entry.Trial)
	if r.TaskID, r.Worker = t.task.ID, t.Name; !r.Entry.Scored() {
		name = faultName(t.task.Task, r.Entry.Trial, t.Plan)
	}
	stands, err := t.remote.putRecord(ctx, t.side.Run, name, r)
	if err != nil {
		return nil, err
	}
	if t.OnEnd != nil && stands.Entry.Key == r.Entry.Key {
		t.OnEnd(r.Entry)
	}
	return t.answer(name, stands), nil
}

func (t *trial) ask(ctx context.Context) (p permit, err error) {
	err = t.retrying(ctx, func() error {
		value, err := t.temporal.QueryWorkflow(ctx, t.info.WorkflowExecution.ID, t.info.WorkflowExecution.RunID, permitQuery, t.cell)
		if err != nil {
			return t.explain(ctx, err)
		}
		return value.Get(&p)
	})
	return p, err
}

// attempt runs the agent, judges it, and stores what came of that.
func (t *trial) attempt(ctx context.Context, who *agent.Agent, prepared run.Trial) (result, error) {
	slot, err := t.Host.Cache.Slot()
	if err != nil {
		return result{}, err
	}
	defer slot.Release()
	folder, err := evidence.NewFolder(slot.Dir)
	if err != nil {
		return result{}, err
	}
	folder.Omit(prepared.Task)
	t.deaths.Add(1)
	side := &run.Side{Attempt: run.By(who), Agent: who, Judge: t.judge, Format: evidence.Native{}, Folder: folder}
	if who.Control == agent.None {
		side.Ledger = t
	}
	outcome, err := t.job.harness.Try(ctx, t.life, side, prepared)
	if refusal := run.Refusal(err); refusal != "" || errors.Is(err, context.DeadlineExceeded) {
		stopped := t.notBegun()
		stopped.Side, stopped.Refused, stopped.Dollars = t.turn.Side, refusal, t.counted(&outcome).Dollars
		return stopped, nil
	} else if err != nil {
		if !errors.Is(err, context.Canceled) {
			t.job.unfit.Store(t.cell, err)
		}
		return result{}, err
	}
	if outcome.Trial == 0 {
		// The task was sound elsewhere or a moment ago, so the fault may be this machine's alone.
		t.job.unfit.Store(t.cell, outcome.Err)
		outcome.Trial = prepared.Number
	}
	// The work is paid for, so even a refusal, such as of keys that have expired, is waited out.
	var answer *result
	err = retryWhile(t.life, t.say, func(err error) bool { return outage(err) || fault.CodeOf(err) == s3.Refused }, func() (err error) {
		answer, err = t.upload(t.life, folder, outcome.Entry)
		return err
	})
	if err != nil {
		t.job.unfit.Store(t.cell, err)
		return result{}, err
	}
	if answer.Scored && t.kept {
		_ = t.remote.Replace(t.life, t.keptName(), nil) // it would only take room
	}
	if answer.Scored == outcome.Scored() {
		answer.Trial = t.counted(&outcome)
	}
	return *answer, nil
}

func (t *trial) upload(ctx context.Context, folder *evidence.Folder, e run.Entry) (_ *result, err error) {
	r := record{Entry: e}
	episode, objects := filepath.Join(folder.Dir, e.EpisodeID), filepath.Join(folder.Dir, evidence.ObjectsDir)
	if _, err := os.Stat(objects); err == nil {
		if r.Objects, err = t.remote.putFolder(ctx, objects); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(episode); err == nil && e.EpisodeID != "" {
		if r.Files, err = t.remote.putFolder(ctx, episode); err != nil {
			return nil, err
		}
	}
	return t.finish(ctx, r)
}

package cluster

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/stop"
)

// The names that Temporal knows. Running workflows replay against this file, so a change to its steps needs new ones.
const (
	workflowName = "trvs.run.v1"
	activityName = "trvs.trial.v1"
	permitQuery  = "permit"
	limitSignal  = "limit"
)

const (
	// maxPerHistory limits the trials in one history of a workflow. Each adds about six events, and Temporal allows 51,200.
	maxPerHistory = 5000
	// windowsPerHistory is how many windows a history holds, short of that. Its last must drain before the next begins.
	windowsPerHistory = 20
	// MaxWindow limits the trials that one client has with workers, since Temporal allows 2,000 pending activities.
	MaxWindow = 1024
	// declineDelay is how long a trial rests before another worker is offered it.
	declineDelay = time.Second
)

// workflowState is a workflow's whole state, which each history hands to the next.
type workflowState struct {
	Plan        digest.Digest
	Next, Turns int
	Window      int
	Silence     time.Duration
	stop.Rule
	Broken []int // cells, sorted
}

// order asks a worker for a trial.
type order struct {
	Plan digest.Digest
	Turn int
}

// result is a worker's answer. Record is empty if the trial was not begun.
type result struct {
	Run, Record string
	Cell        int
	stop.Trial
	Broken bool `json:",omitzero"` // the whole cell
}

// permit answers a worker that is about to begin an agent. Trials wait in Temporal's
// queue long before that, so only this can hold them to a limit that was reached meanwhile.
type permit struct {
	Granted  bool
	Deadline time.Time
}

// runWorkflow is a workflow at work.
type runWorkflow struct {
	workflowState
	stopped stop.Reason
	running int
	// now is when the last result came. A query may not read the clock.
	now time.Time
}

// dealTrials is the workflow. It keeps a window of the plan's turns with the workers.
func dealTrials(ctx workflow.Context, from workflowState) (stop.Reason, error) {
	c := &runWorkflow{workflowState: from, now: workflow.Now(ctx)}
	if err := workflow.SetQueryHandler(ctx, permitQuery, c.permit); err != nil {
		return "", err
	}
	trials, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// Tasks have their own timeouts, and an upload outwaits any outage, so only silence ends an attempt.
		StartToCloseTimeout: 365 * 24 * time.Hour, HeartbeatTimeout: c.Silence, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: declineDelay, BackoffCoefficient: 1},
	}))
	events, limits := workflow.NewSelector(ctx), workflow.GetSignalChannel(ctx, limitSignal)
	watchClock := func() {
		if !c.Deadline.IsZero() {
			events.AddFuture(workflow.NewTimer(ctx, max(time.Millisecond, c.Deadline.Sub(workflow.Now(ctx)))), func(f workflow.Future) {
				if f.Get(ctx, nil) == nil {
					c.stopped = cmp.Or(c.stopped, stop.OutOfTime)
					cancel()
				}
			})
		}
	}
	watchClock()
	events.AddReceive(limits, func(ch workflow.ReceiveChannel, _ bool) {
		var more stop.Limits
		if ch.Receive(ctx, &more); c.Tighten(more) {
			watchClock()
		}
	})
	for end := min(c.Turns, c.Next+min(maxPerHistory, windowsPerHistory*c.Window)); ; events.Select(ctx) {
		if c.now = workflow.Now(ctx); ctx.Err() != nil {
			c.stopped = cmp.Or(c.stopped, stop.Interrupted)
		}
		for ; c.Next < end && c.running < c.Window && c.reason() == ""; c.Next++ {
			c.running++
			events.AddFuture(workflow.ExecuteActivity(trials, activityName, order{c.Plan, c.Next}), func(f workflow.Future) {
				var r result
				_ = f.Get(ctx, &r) // it fails only when cancelled
				c.count(r)
			})
		}
		if c.running == 0 && limits.Len() == 0 {
			break
		}
	}
	if c.Next < c.Turns {
		if c.stopped = c.reason(); c.stopped == "" {
			return "", workflow.NewContinueAsNewError(ctx, workflowName, c.workflowState)
		}
	}
	return c.stopped, nil
}

// reason says why no more trials may begin.
func (c *runWorkflow) reason() stop.Reason { return cmp.Or(c.stopped, c.Reason(c.now)) }

func (c *runWorkflow) permit(cell int) (permit, error) {
	_, broken := slices.BinarySearch(c.Broken, cell)
	return permit{c.reason() == "" && !broken, c.Deadline}, nil
}

func (c *runWorkflow) count(r result) {
	c.running--
	c.Count(r.Trial)
	at, broken := slices.BinarySearch(c.Broken, r.Cell)
	switch {
	case r.Record == "" && !broken:
		c.stopped = c.reason()
	case r.Broken && !broken:
		c.Broken = slices.Insert(c.Broken, at, r.Cell)
	}
}

package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/trvs/trvs/internal/core/decide"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/stats"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/audit"
	"github.com/trvs/trvs/internal/study/batch"
	"github.com/trvs/trvs/internal/study/mine"
	"github.com/trvs/trvs/internal/study/report"
	"github.com/trvs/trvs/internal/study/run"
)

// Refusals of [Engine.Choose].
const (
	// NotConfirmed means that money would be spent, and nobody was there to agree. Give --yes.
	NotConfirmed fault.Code = "NOT_CONFIRMED"
	// AgentNotReady means that an agent failed the tiny trial with which trvs choose checks it.
	AgentNotReady fault.Code = "AGENT_NOT_READY"
	// NoUsableTask means that mining and the audit left no task.
	NoUsableTask fault.Code = "NO_USABLE_TASK"
)

// pilotTasks is how many tasks each candidate tries once before the plan is made. They are the design's first, so those trials count.
const pilotTasks = 3

// Answer is what the user says to a question.
type Answer int

// The answers.
const (
	NoAnswer Answer = iota
	Yes
	No
)

// ChooseRequest asks which of some agents to use. Its one limit on money is for the checks, the pilot and the batch together.
type ChooseRequest struct {
	// Request has the entrants, the limits and the folder. With DryRun no agent starts. Its Source is not read.
	Request
	// Path is a suite, or a repository to mine as Mining says.
	Path   string
	Mining mine.Options
	// Ask is called before money is spent: once for the checks and the pilot, and once for the plan, which Show has shown.
	Ask  func(question string) Answer
	Show func(*report.Plan)
	// SetupProgress, if set, is told now and then of a setup that mining waits for.
	SetupProgress func(t *task.Task, took time.Duration, printed string)
	// AuditProgress, if set, is told of each task that has been audited, one at a time.
	AuditProgress func(done, total int, v audit.Verdict)
}

// Choice is how far [Engine.Choose] came.
type Choice struct {
	// Mined is set if this command mined, and Plan once there is one.
	Mined *mine.Summary
	Plan  *report.Plan
	// Result is that of the batch, or of a pilot that could not finish, which Pilot then says.
	Result *Result
	Pilot  bool
	// Spent is the known dollars of all commands on the folder.
	Spent float64
}

// chooser is a choice under way.
type chooser struct {
	*Engine
	ChooseRequest
	Choice
	folder *choiceFolder
	agents []batch.Entrant
	// unanswered is set once a question has had no answer, after which only what is free is done.
	unanswered bool
	// agreed is set once the user has agreed to the checks and the pilot.
	agreed bool
}

// Choose checks the agents, makes and audits a suite, runs a pilot, plans, and runs a batch until it is decided. Each stage keeps
// what it has finished in the request's folder, so the same request goes on from there. There is a choice even with an error.
func (e *Engine) Choose(ctx context.Context, req ChooseRequest) (*Choice, error) {
	c := &chooser{Engine: e, ChooseRequest: req}
	err := c.run(ctx)
	if c.folder != nil {
		c.Spent = c.folder.spent(nil, c.Prices)
	}
	if err == nil && c.unanswered {
		err = fault.New(NotConfirmed, "nobody answered the question, so nothing more was spent").Then("give the command again with --yes")
	}
	return &c.Choice, cmp.Or(err, c.interrupted(ctx))
}

// interrupted is the end of ctx, unless a batch has a result to show for it.
func (c *chooser) interrupted(ctx context.Context) error {
	if c.Result != nil {
		return nil
	}
	return ctx.Err()
}

func (c *chooser) run(ctx context.Context) error {
	if err := c.admit(ctx); err != nil {
		return err
	}
	if design := batch.Design(c.Output); design != nil {
		if err := sameDesign(c.Output, design, keysOf(c.Entrants), c.Trials, c.Seed); err != nil {
			return err
		}
		return c.resume(ctx, design)
	}
	seed := cmp.Or(c.Seed, 1)
	if !c.mayPilot(decide.Shuffle(seed, c.folder.Usable)) {
		return nil
	}
	if err := c.checkAgents(ctx); err != nil {
		return err
	}
	if err := c.prepareTasks(ctx); err != nil {
		return err
	}
	order := decide.Shuffle(seed, c.folder.Usable)
	if done, err := c.pilot(ctx, order); !done {
		return err
	}
	plan, err := c.newPlan()
	if err != nil {
		return err
	}
	tasks, trials := plan.Size(c.Trials)
	if least := min(stats.MinTasks, len(order)); tasks < least {
		return fault.New(price.LimitReached, "--max-cost %s pays for about %s, which could show no difference", price.Dollars(c.Limits.MaxCost), table.Count(tasks, "task")).
			Then("give the command again with a higher one: %s for %d tasks, or %s for all %d; the pilot is kept",
				price.Dollars(plan.Needs(least*trials)), least, price.Dollars(plan.Needs(len(order)*trials)), len(order))
	}
	return c.carryOut(ctx, plan, decide.New(seed, keysOf(c.Entrants), order[:tasks], trials), keysOf(c.Entrants))
}

// confirm asks whether to spend. With no answer, the rest is a dry run.
func (c *chooser) confirm(question string) bool {
	if c.DryRun {
		return false
	}
	answer := c.Ask(question)
	if c.unanswered, c.DryRun = answer == NoAnswer, answer == NoAnswer; c.unanswered && c.Plan == nil {
		c.say("nobody answered, so only the free stages will run; --yes agrees in advance")
	}
	return answer == Yes
}

// mayPilot asks, unless it has done so or the pilot is over, and reports whether to go on. order is empty before the audit.
func (c *chooser) mayPilot(order []string) bool {
	runs, _ := c.folder.runs(keysOf(c.Entrants), c.Prices) // the pilot meets any error again
	over := len(order) > 0 && len(runs) > 0
	for _, r := range runs {
		over = over && r != nil && !slices.ContainsFunc(order[:min(pilotTasks, len(order))], func(name string) bool { return r.Count(name).Trials == 0 })
	}
	if over || c.agreed {
		return true
	}
	c.agreed = c.confirm(c.pilotQuestion())
	return c.agreed || c.DryRun
}

func (c *chooser) pilotQuestion() string {
	work, limit := table.Count(pilotTasks, "real task"), "There is no --max-cost."
	if c.Executor == nil && slices.ContainsFunc(c.agents, func(a batch.Entrant) bool { return a.Agent.CallsModel() }) {
		work = "a tiny check and " + work
	}
	switch {
	case !slices.ContainsFunc(c.agents, func(a batch.Entrant) bool { return a.Agent.Control == agent.None }):
		limit = "These agents cost no money."
	case c.Limits.MaxCost > 0:
		limit = "All that follows stays within " + price.Dollars(c.Limits.MaxCost) + "."
	}
	return fmt.Sprintf("To learn what a trial costs, each agent will do %s.\nThen you will see the plan, and be asked again.\n%s Go on?", work, limit)
}

// eval runs the trials that some tasks lack, within what the checks have left of the money.
func (c *chooser) eval(ctx context.Context, tasks []string, trials int, design *decide.Design) (err error) {
	req := c.Request
	req.Source, req.Selection.Only, req.Trials = c.Open(ctx, c.folder.suite, Labels{}), tasks, trials
	req.design, req.paid = design, c.folder.spent(keysOf(c.Entrants), c.Prices)
	c.Result, err = c.Eval(ctx, req)
	return err
}

// pilot reports whether the plan can be made now.
func (c *chooser) pilot(ctx context.Context, order []string) (done bool, err error) {
	if !c.mayPilot(order) || c.DryRun {
		return c.DryRun, nil
	}
	tasks := order[:min(pilotTasks, len(order))]
	if c.Pilot = true; c.agreed {
		c.say("the pilot: each agent tries %s", table.Count(len(tasks), "task"))
	}
	if err := c.eval(ctx, tasks, 1, nil); err != nil || c.Result.Stopped != "" || slices.ContainsFunc(c.Result.Runs, func(r Run) bool { return r.Trials == 0 }) {
		return false, err
	}
	c.Result, c.Pilot = nil, false
	return true, nil
}

func (c *chooser) newPlan() (*report.Plan, error) {
	runs, err := c.folder.runs(keysOf(c.Entrants), c.Prices)
	return report.NewPlan(runs, len(c.folder.Usable), Jobs(c.Jobs), c.folder.spent(keysOf(c.Entrants), c.Prices), c.Limits.MaxCost), err
}

// resume goes on with a design. One that money cut short, and that has ended with no answer, grows if the limit has been raised.
func (c *chooser) resume(ctx context.Context, design *decide.Design) error {
	plan, err := c.newPlan()
	if err != nil {
		return err
	}
	goingOn := keysOf(c.Entrants)
	runs, _ := c.folder.runs(goingOn, c.Prices) // the plan has just read them
	if slices.ContainsFunc(goingOn, func(key string) bool { return runs[key] == nil || !design.Equal(runs[key].Planned()) }) {
		return c.carryOut(ctx, plan, design, goingOn)
	}
	ranking := report.Rank(runs)
	goingOn = ranking.Recommendation.Contenders
	raised := c.folder.MaxCost > 0 && (c.Limits.MaxCost == 0 || c.Limits.MaxCost > c.folder.MaxCost)
	tasks, _ := plan.Size(design.Trials)
	switch {
	case !ranking.Stopping.Ended:
	case ranking.Recommendation.Basis == decide.None && raised && tasks > len(design.Order):
		design = design.Extend(decide.Shuffle(design.Seed, c.folder.Usable)[len(design.Order):tasks])
	case !lacksScores(design, runs):
		goingOn = nil
	}
	return c.carryOut(ctx, plan, design, goingOn)
}

// lacksScores reports whether a fault has left unscored some trial that the design called for.
func lacksScores(d *decide.Design, runs map[string]*run.Run) bool {
	for _, r := range runs {
		if looks := r.Looks(d); looks > 0 && slices.ContainsFunc(d.Order[:d.Looks[looks-1].Tasks], func(name string) bool { return r.Count(name).Trials < d.Trials }) {
			return true
		}
	}
	return false
}

// carryOut shows the plan and asks, unless no candidate is going on, and then runs the batch.
func (c *chooser) carryOut(ctx context.Context, plan *report.Plan, design *decide.Design, goingOn []string) error {
	plan.Follow(design, goingOn)
	if c.Plan = plan; len(goingOn) > 0 || c.DryRun {
		if c.Show(plan); !c.confirm("Run it?") {
			return nil
		}
	}
	if err := c.eval(ctx, design.Order, design.Trials, design); err != nil {
		return err
	}
	c.folder.MaxCost = c.Limits.MaxCost
	return c.folder.save()
}

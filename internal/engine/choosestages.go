package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/host/git"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/audit"
	"github.com/trvs/trvs/internal/study/batch"
	"github.com/trvs/trvs/internal/study/mine"
)

// admit refuses what it can before anything is written or spent, and then opens the folder.
func (c *chooser) admit(ctx context.Context) error {
	if len(c.Entrants) < 2 {
		return fault.New(Usage, "choosing takes two agents or more").Then("name each with --agent, as in --agent claude --agent codex")
	}
	folder, err := openChoiceFolder(c.Output, c.Path, c.Mining)
	if err != nil {
		return err
	}
	c.Mining.Repo, c.Mining.Suite, c.Mining.Jobs = c.Path, folder.suite, c.jobsOnTests()
	var tasks []*task.Task
	if !folder.mined {
		admitted, err := c.Admit(ctx, c.Path, c.Selection, c.Output)
		if err != nil {
			return err
		}
		tasks = admitted.Tasks
	} else if err := c.Mining.Check(); err != nil {
		return err
	} else if _, err := (git.Repo{Dir: c.Path}).Line(ctx, "rev-parse", "--verify", "HEAD"); err != nil {
		return fault.New(mine.NoRepository, "%s is neither a suite nor a git repository with a commit", c.Path).WithLog(fault.Of(err).Log).
			Then("name the folder of a clone or of a suite, or try trvs demo")
	}
	if _, err := c.Host(false); err != nil {
		return err
	}
	ev := &evaluation{Engine: c.Engine, Request: c.Request}
	c.agents, err = ev.candidates(func(o agent.Options) (*agent.Agent, error) {
		who, err := ev.executor().Agent(ctx, o, tasks)
		if err == nil && c.Limits.MaxCost > 0 && !batch.Is(c.Output) { // runs may have prices of their own
			err = who.CheckPriced(c.Prices)
		}
		return who, err
	})
	if err == nil {
		c.folder = folder
	}
	return err
}

// prepareTasks mines, unless runs are bound to the suite as it is, and audits.
func (c *chooser) prepareTasks(ctx context.Context) error {
	if c.folder.mined && !batch.Is(c.Output) {
		if err := c.mine(ctx); err != nil {
			return err
		}
	}
	admitted, err := c.Admit(ctx, c.folder.suite, c.Selection, c.Output)
	if err != nil {
		return err
	}
	return c.audit(ctx, admitted.Tasks)
}

// jobsOnTests is at most the cores, however many agents may wait on their models at once.
func (c *chooser) jobsOnTests() int { return min(cmp.Or(c.Jobs, math.MaxInt), runtime.GOMAXPROCS(0)) }

func (c *chooser) mine(ctx context.Context) error {
	host, err := c.Host(false, c.Output)
	if err != nil {
		return err
	}
	o, kept := c.Mining, 0
	host.SetupProgress = c.SetupProgress
	o.Progress = func(e mine.Event) {
		if c.Mining.Progress != nil {
			c.Mining.Progress(e)
		}
		if e.Task != nil {
			kept++
		}
		c.Status(fmt.Sprintf("tried %d of %d past fixes, and made %s…", e.Done, e.Total, table.Count(kept, "task")))
	}
	if len(c.folder.Usable) > 0 {
		c.say("looking for fixes in %s that have not been tried yet", c.Path)
	} else {
		c.say("making tasks from the past fixes in %s; this runs their tests, and costs no money", c.Path)
	}
	c.Status("reading the history…")
	if c.Mined, err = mine.Mine(ctx, host, o); err != nil {
		return err
	}
	if c.Mined.Kept == 0 {
		return fault.New(NoUsableTask, "no commit made a task").Then("choose takes the flags of trvs mine, such as --last, --test and --setup")
	}
	c.say("%s held %s, of which %d made a task, in %s", table.Count(c.Mined.Commits, "commit"), table.Count(c.Mined.Candidates, "candidate"), c.Mined.Kept, c.folder.suite)
	return nil
}

// audit finds the usable tasks, which are all but the unsound. It remembers each usable one as it goes.
func (c *chooser) audit(ctx context.Context, tasks []*task.Task) (err error) {
	auditor, ids := audit.Auditor{Jobs: c.jobsOnTests(), Repeat: 3}, map[string]string{}
	if c.folder.mined {
		auditor.Repeat = 1 // mining has repeated each solution
	}
	if auditor.Host, err = c.Host(false, c.Output); err != nil {
		return err
	}
	for _, t := range tasks {
		ids[t.Name] = t.ID
	}
	var mu sync.Mutex
	known, done := maps.Clone(c.folder.Audited), 0
	auditor.Known = func(t *task.Task) bool { return known[t.Name] == t.ID }
	fresh := slices.DeleteFunc(slices.Clone(tasks), auditor.Known)
	auditor.Done = func(v audit.Verdict) {
		mu.Lock()
		defer mu.Unlock()
		if done++; v.State != audit.Unsound {
			c.folder.Audited[v.Name] = ids[v.Name]
			_ = c.folder.save() // the last save reports any fault
		}
		if c.AuditProgress != nil {
			c.AuditProgress(done, len(fresh), v)
		}
		c.Status(fmt.Sprintf("audited %d of %d…", done, len(fresh)))
	}
	if len(fresh) > 0 {
		c.say("auditing %s, to leave out any whose score would mislead", table.Count(len(fresh), "task"))
	}
	found, err := auditor.Run(ctx, tasks)
	if err != nil {
		return err
	}
	c.folder.Usable = nil
	for _, v := range found.Tasks {
		if v.State == audit.Unsound {
			c.say("leaving out %s: %s", v.Name, table.Fit(v.Reason, 160))
		} else {
			c.folder.Usable = append(c.folder.Usable, v.Name)
		}
	}
	if len(c.folder.Usable) == 0 {
		return fault.New(NoUsableTask, "the audit found every task unsound").Then("see the remedies with trvs audit %s", c.folder.suite)
	}
	if len(fresh) > 0 {
		c.say("the audit leaves %d of %s to use", len(c.folder.Usable), table.Count(len(tasks), "task"))
	}
	return c.folder.save()
}

package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/decide"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/stats"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/study/run"
)

const (
	// margin is by how much a plan allows trials to cost more than those so far.
	margin = 1.25
	// A task is repeated up to mostTrials times, and only until a candidate has enoughTrials in all.
	mostTrials, enoughTrials = 5, 300
)

// Plan is what trvs choose is about to run. An estimate with nothing to go by is null.
type Plan struct {
	Candidates []PlannedCandidate `json:"candidates"`
	// Tasks are those to take, of the Usable ones, with Trials each.
	Tasks  int `json:"tasks"`
	Usable int `json:"usable_tasks"`
	Trials int `json:"trials"`
	// Looks has the number of tasks at each.
	Looks []int `json:"looks"`
	// SmallestGap is the least difference of pass rates that has an 80% chance to show. It is null if none could.
	SmallestGap *float64 `json:"smallest_gap"`
	// Left counts the trials that run if nothing stops them early, and Dollars and Seconds are what those take, Jobs at once.
	Left    int      `json:"left"`
	Dollars *float64 `json:"dollars"`
	Seconds *float64 `json:"seconds"`
	Jobs    int      `json:"jobs"`
	// Spent is the known dollars so far, checks and pilot included.
	Spent   float64 `json:"spent"`
	MaxCost float64 `json:"max_cost,omitzero"`

	runs map[string]*run.Run
}

// PlannedCandidate is what one trial of a candidate takes, going by its Scored ones.
type PlannedCandidate struct {
	Key     string   `json:"candidate_key"`
	Scored  int      `json:"scored"`
	Dollars *float64 `json:"dollars"`
	Seconds *float64 `json:"seconds"`
}

// NewPlan returns a plan with no tasks yet. A candidate that has no run yet has nil in runs. paid is what was spent outside them.
func NewPlan(runs map[string]*run.Run, usable, jobs int, paid, maxCost float64) *Plan {
	p := &Plan{Usable: usable, Jobs: jobs, Spent: paid, MaxCost: maxCost, runs: runs}
	for _, key := range slices.Sorted(maps.Keys(runs)) {
		c := PlannedCandidate{Key: key}
		if r := runs[key]; r != nil {
			c.estimate(r)
			p.Spent += r.Spent().KnownDollars
		}
		p.Candidates = append(p.Candidates, c)
	}
	return p
}

func (c *PlannedCandidate) estimate(r *run.Run) {
	var dollars, seconds, priced float64
	for i := range r.Entries {
		e := &r.Entries[i]
		if !e.Scored() {
			continue
		}
		c.Scored, seconds = c.Scored+1, seconds+e.AgentSeconds+e.JudgeSeconds
		if bill := r.Prices.Bill(e.Usage); bill.Dollars != nil || r.Agent.Description.Control != "" {
			if dollars, priced = dollars+bill.KnownDollars, priced+1; e.Judged != nil {
				dollars += r.Prices.Bill(e.Judged.Usage).KnownDollars
			}
		}
	}
	if c.Scored > 0 {
		c.Seconds = new(seconds / float64(c.Scored))
	}
	if priced > 0 {
		c.Dollars = new(dollars / priced)
	}
}

// round returns the dollars to allow for one more trial of every candidate, and how many they all have.
func (p *Plan) round() (dollars float64, done int) {
	done = math.MaxInt
	for _, c := range p.Candidates {
		if done = min(done, c.Scored); c.Dollars != nil {
			dollars += margin * *c.Dollars
		}
	}
	return dollars, done
}

// Size returns the most tasks that the money pays for, and the trials of each, unless those are given. Another task
// tells more than another trial of an old one, so tasks are repeated only when all are taken.
func (p *Plan) Size(given int) (tasks, trials int) {
	rounds := run.MaxTrials
	if dollars, done := p.round(); p.MaxCost > 0 && dollars > 0 {
		rounds = done + int(min(max(0, p.MaxCost-p.Spent)/dollars, run.MaxTrials))
	}
	if trials = given; trials == 0 && p.Usable >= stats.MinTasks {
		trials = min(mostTrials, (enoughTrials+p.Usable-1)/p.Usable, rounds/p.Usable)
	}
	trials = max(1, trials)
	return min(p.Usable, rounds/trials), trials
}

// Needs returns the --max-cost that would pay for that many trials of each candidate.
func (p *Plan) Needs(trials int) float64 {
	dollars, done := p.round()
	return math.Ceil(100*(p.Spent+dollars*float64(max(0, trials-done)))+slack) / 100
}

// Follow fills the plan in from a design. Only the candidates with those keys have trials still to come.
func (p *Plan) Follow(d *decide.Design, keys []string) {
	p.Tasks, p.Trials, p.Dollars, p.Seconds = len(d.Order), d.Trials, new(0.0), new(0.0)
	for _, l := range d.Looks {
		p.Looks = append(p.Looks, l.Tasks)
	}
	if gap, ok := d.SmallestGap(); ok {
		p.SmallestGap = &gap
	}
	plus := func(sum, each *float64, times float64) *float64 {
		if sum == nil || each == nil {
			return nil
		}
		return new(*sum + *each*times)
	}
	for _, c := range p.Candidates {
		if !slices.Contains(keys, c.Key) {
			continue
		}
		left := len(d.Order) * d.Trials
		for _, name := range d.Order {
			if r := p.runs[c.Key]; r != nil {
				left -= min(d.Trials, r.Count(name).Trials)
			}
		}
		p.Left, p.Dollars, p.Seconds = p.Left+left, plus(p.Dollars, c.Dollars, float64(left)), plus(p.Seconds, c.Seconds, float64(left)/float64(p.Jobs))
	}
}

// Page lays the plan out.
func (p *Plan) Page() (page Page) {
	t := new(table.Table)
	t.Row(table.Cell{Text: "The plan", Style: table.Bold})
	for _, c := range p.Candidates {
		if c.Seconds == nil {
			facts(t, c.Key, "not tried yet")
		} else if c.Dollars == nil {
			facts(t, c.Key, fmt.Sprintf("%s a trial with its tests, at an unknown price (mean of %d)", briefSeconds(*c.Seconds), c.Scored))
		} else {
			facts(t, c.Key, fmt.Sprintf("%s and %s a trial with its tests (mean of %d)", price.Dollars(*c.Dollars), briefSeconds(*c.Seconds), c.Scored))
		}
	}
	tasks := table.Count(p.Tasks, "task")
	if p.Tasks < p.Usable {
		tasks = fmt.Sprintf("%d of the %d tasks, as --max-cost allows", p.Tasks, p.Usable)
	}
	facts(t, "tasks", fmt.Sprintf("%s, which each agent tries %s; %s to run", tasks, cmp.Or(map[int]string{1: "once", 2: "twice"}[p.Trials], table.Count(p.Trials, "time")), table.Count(p.Left, "trial")))
	if p.SmallestGap == nil {
		t.Row(label("can show"), warning("no gap in pass rate, since the tasks are too few"))
	} else {
		facts(t, "can show", fmt.Sprintf("a gap in pass rate of about %.0f points or more; a smaller one may look like luck", 100**p.SmallestGap))
	}
	if early := p.Looks[:len(p.Looks)-1]; len(early) > 0 {
		facts(t, "may stop", "after "+strings.Replace(listed(xslices.Map(early, strconv.Itoa)), " and ", " or ", 1)+" tasks, if the answer is known by then")
	}
	facts(t, "money", p.moneyWords())
	if p.Seconds != nil {
		facts(t, "time", fmt.Sprintf("up to about %s, with %s at once", Roughly(*p.Seconds), table.Count(p.Jobs, "trial")))
	}
	for _, c := range p.Candidates {
		if r := p.runs[c.Key]; r != nil {
			e := r.Evaluate()
			warnings(t, Crashed(c.Key, e.Causes, e.Trials))
		}
	}
	page.list("Plan", t)
	return page
}

func (p *Plan) moneyWords() string {
	words := "unknown"
	if p.Dollars != nil {
		words = "up to about " + price.Dollars(*p.Dollars)
	} else if slices.ContainsFunc(p.Candidates, func(c PlannedCandidate) bool { return c.Scored == 0 }) {
		words += " until each agent has been tried"
	}
	if p.Spent > 0 {
		words += ", besides the " + price.Dollars(p.Spent) + " spent so far"
	}
	if p.MaxCost > 0 {
		words += "; it stops at " + price.Dollars(p.MaxCost) + " in all"
	}
	return words
}

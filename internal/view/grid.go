package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/fair"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/host/runner"
	judged "github.com/trvs/trvs/internal/judge/episode"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/serve"
	"github.com/trvs/trvs/internal/study/report"
	"github.com/trvs/trvs/internal/study/run"
)

// maxMarks limits the trials in a row of the grid. A task's own page has the rest.
const maxMarks = 30

// mark is a trial's state as one letter, which keeps a large grid small.
type mark string

const (
	passed        mark = "P"
	failed        mark = "F"
	unscored      mark = "E"
	blocked       mark = "B"
	unsatisfiable mark = "U"
	notRun        mark = "N"
)

func markOf(e *run.Entry) mark {
	switch {
	case e == nil:
		return notRun
	case e.Passed:
		return passed
	case e.Scored():
		return failed
	}
	return cmp.Or(map[run.State]mark{run.Blocked: blocked, run.Unsatisfiable: unsatisfiable}[e.Fault.State()], unscored)
}

// row is a task in the grid.
type row struct {
	Name     string      `json:"name"`
	Family   string      `json:"family,omitzero"`
	Flags    []fair.Flag `json:"flags,omitempty"`
	Advisory bool        `json:"advisory,omitzero"`
	State    run.State   `json:"state"`
	Reason   string      `json:"reason,omitzero"`
	Marks    string      `json:"marks"`
	More     int         `json:"more,omitzero"` // trials that Marks leaves out
	Passes   int         `json:"passes"`
	Trials   int         `json:"trials"`
	Rate     *rate       `json:"rate,omitzero"`
	Seconds  spent       `json:"seconds,omitzero"`
	Tokens   spent       `json:"tokens,omitzero"`
	Dollars  spent       `json:"dollars,omitzero"`
	Failures string      `json:"failures,omitzero"`
}

// spent is a cost to sort or plot by, with its words.
type spent struct {
	Amount float64 `json:"amount"`
	Text   string  `json:"text"`
}

// spentOn divides a cost among some trials.
func spentOn(c run.Cost, trials int) (seconds, tokens, dollars spent) {
	if trials == 0 {
		return
	}
	if each := c.AgentSeconds / float64(trials); each > 0 {
		seconds = spent{each, duration(each)}
	}
	if each := float64(c.Tokens()) / float64(trials); c.Usage != nil {
		tokens = spent{each, tokenCount(each)}
	}
	if c.Dollars != nil {
		dollars = spent{*c.Dollars / float64(trials), price.Dollars(*c.Dollars / float64(trials))}
	}
	return seconds, tokens, dollars
}

// trials counts the places in a task's row. That is K, unless merging has numbered some trials higher.
func (r *shown) trials(task string) int {
	if r.last == nil {
		r.last = make(map[string]int, len(r.Tasks))
		for i := range r.Entries {
			e := &r.Entries[i]
			r.last[e.Task] = max(r.last[e.Task], e.Trial)
		}
	}
	return max(r.K, r.last[task])
}

// lastWord returns what is known of a trial: its own entry, or the fault of its whole task.
func lastWord(r *run.Run, task string, trial int) *run.Entry {
	own := r.Entry(task, trial)
	if own != nil && own.Scored() {
		return own
	}
	return cmp.Or(r.Entry(task, 0), own)
}

func gridOf(r *shown) []row {
	p := r.report()
	rows := make([]row, 0, len(p.Tasks))
	for i := range p.Tasks {
		t := &p.Tasks[i]
		count := r.trials(t.Name)
		var marks strings.Builder
		for n := 1; n <= min(count, maxMarks); n++ {
			marks.WriteString(string(markOf(lastWord(r.Run, t.Name, n))))
		}
		w := row{
			Name: t.Name, Family: t.Family, Flags: t.Flags, Advisory: p.Ruling != nil && p.Ruling.Tasks[i].Advisory, State: t.State,
			Marks: marks.String(), More: count - marks.Len(), Passes: t.Passes, Trials: t.Trials, Rate: measured(t.PassRate), Failures: failuresOf(t.Causes),
		}
		if w.Seconds, w.Tokens, w.Dollars = spentOn(t.Cost, t.Trials); t.Fault != nil {
			w.Reason = table.Fit(t.Reason, 200)
		}
		rows = append(rows, w)
	}
	return rows
}

// taskPage is a task with each of its trials.
type taskPage struct {
	ID        string      `json:"id"`
	Figures   facts       `json:"figures"`
	Problem   *problem    `json:"problem,omitzero"`
	Trials    some[trial] `json:"trials"` // from 1, with no gap
	Diagnosis diagnosis   `json:"diagnosis"`
}

type trial struct {
	Mark    mark   `json:"mark"`
	Episode string `json:"episode,omitzero"`
	Reward  string `json:"reward,omitzero"`
	Seconds string `json:"seconds,omitzero"`
	Tokens  string `json:"tokens,omitzero"`
	Dollars string `json:"dollars,omitzero"`
	// Notes say what went wrong in a scored trial, and Problem why one is not scored.
	Notes   []string `json:"notes,omitempty"`
	Problem *problem `json:"problem,omitzero"`
}

func taskOf(r *shown, t *run.TaskResult, limit limits) taskPage {
	count := r.trials(t.Name)
	trials := make([]trial, min(count, limit.trials))
	retries := r.Retries(t.Name)
	for i := range trials {
		if trials[i] = trialOf(lastWord(r.Run, t.Name, i+1), r.Prices); retries[i+1] > 0 {
			trials[i].Notes = append(trials[i].Notes, table.Count(retries[i+1], "attempt")+" dropped")
		}
	}
	noteReviews(r.Run, t.Name, trials)
	figures := t.Figures
	figures.AtK = nil // of one task, they only repeat its marks
	return taskPage{t.ID, append(figuresOf(figures), judgedFigures(nil, r.ReviewOf(t.Name))...), problemIn(t.Fault), some[trial]{trials, count - len(trials)}, diagnosisOf(t.Figures, t.FailingTests)}
}

func trialOf(e *run.Entry, prices price.Table) trial {
	t := trial{Mark: markOf(e)}
	if e == nil || e.Trial == 0 {
		return t
	}
	t.Episode, t.Reward, t.Problem = e.EpisodeID, table.NumberOr(e.Reward, ""), problemIn(e.Fault)
	if e.AgentSeconds > 0 {
		t.Seconds = duration(e.AgentSeconds)
	}
	if e.Usage != nil {
		t.Tokens, t.Dollars = tokenCount(float64(e.Tokens())), report.Dollars(prices.Bill(e.Usage).Dollars)
	}
	onlySignals := e.Cause == "" || e.Cause == judged.TestsFailed // they say all that the cause would
	if !e.Passed && !onlySignals {
		t.Notes = append(t.Notes, cmp.Or(causeWords[e.Cause].did, string(e.Cause)))
	}
	if len(e.Failed) > 0 && (onlySignals || !slices.Equal(e.Failed, []string{task.SignalTests})) {
		t.Notes = append(t.Notes, strings.Join(e.Failed, ", ")+" failed")
	}
	if !slices.Contains([]runner.Ending{"", runner.Exited, serve.Submitted}, e.Ending) {
		t.Notes = append(t.Notes, "agent: "+strings.ReplaceAll(string(e.Ending), "_", " "))
	}
	return t
}

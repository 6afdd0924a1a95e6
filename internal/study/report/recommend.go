package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/decide"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/stats"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/core/xslices"
)

// Recommendation says whom to choose, and why.
type Recommendation struct {
	// Candidate is null if Basis is none.
	Candidate *string      `json:"candidate"`
	Basis     decide.Basis `json:"basis"`
	// Contenders are those that none has beaten by pass rate.
	Contenders []string `json:"contenders"`
	// AtMostWorse bounds by how much the pass rate of a candidate that is chosen by cost is below any other contender's.
	AtMostWorse *float64 `json:"at_most_worse,omitzero"`
	// More is set if there is no ground to choose, and more tasks could give one.
	More *More `json:"more,omitzero"`
	// Summary is all of that in sentences, of which the first is the answer.
	Summary []string `json:"summary"`
}

// More is what it would take to tell the first two contenders apart. An amount that is unknown is null.
type More struct {
	// Gap is the difference of pass rates that would show.
	Gap float64 `json:"gap"`
	// Tasks are those to add. Dollars and AgentSeconds are for both sides' trials of them.
	Tasks        int      `json:"tasks"`
	Dollars      *float64 `json:"dollars"`
	AgentSeconds *float64 `json:"agent_seconds"`
}

// duel is a pair as one of its sides sees it: differences are ours minus theirs, and ratios ours over theirs.
type duel struct {
	us, them string
	rates    stats.Amounts // theirs on the left
	lead     stats.Interval
	Ratios
	pair decide.Pair
}

// duels returns the pairs that a side is in, in the order of its rivals.
func (c *contest) duels(side int, pairs []decide.Pair, names []string) (all []duel) {
	for _, p := range pairs {
		if p.Left != side && p.Right != side {
			continue
		}
		d := duel{names[side], names[p.Left+p.Right-side], decide.Rates(c.outcomesOf(p)), p.Difference, c.ratios(p), p}
		if p.Left == side {
			d.rates, d.lead = stats.Amounts{Left: d.rates.Right, Right: d.rates.Left}, stats.Interval{Value: 0 - d.lead.Value, Low: 0 - d.lead.High, High: 0 - d.lead.Low}
			d.Ratios = Ratios{d.Money.Inverse(), d.Time.Inverse(), d.Footprint.Inverse()}
		}
		all = append(all, d)
	}
	return all
}

// recommend words the decision. names are those of the sides.
func (c *contest) recommend(names []string) Recommendation {
	r := Recommendation{Basis: c.Basis, Contenders: xslices.Map(c.Contenders, func(i int) string { return names[i] })}
	switch {
	case !slices.ContainsFunc(c.Pairs, func(p decide.Pair) bool { return p.Tasks > 0 }):
		r.say("There is no ground to choose: no two candidates have scored the same task.")
	case c.Basis == decide.PassRate:
		won := slices.DeleteFunc(slices.Clone(c.Pairs), func(p decide.Pair) bool { return p.Verdict == stats.NoDetectableDifference })
		r.byPassRate(c.duels(c.Choice, won, names)[0])
	case c.Basis == decide.Cost:
		r.byCost(c.duels(c.Choice, c.Open(), names))
	default:
		r.undecided(c, c.duels(c.Contenders[0], c.Open(), names)[0])
	}
	if beaten := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(r.Contenders, name) }); len(beaten) > 0 && len(names) > 2 {
		r.say("Beaten on pass rate: %s.", some(beaten))
	}
	if r.doubts(c, names); c.Next > 0 {
		r.say("The planned trials have not all run, so this may yet change.")
	}
	return r
}

func (r *Recommendation) say(format string, args ...any) {
	r.Summary = append(r.Summary, fmt.Sprintf(format, args...))
}

// doubts adds what could make the answer mislead, since it is often read alone.
func (r *Recommendation) doubts(c *contest, names []string) {
	var crashed []string
	for i, v := range c.views {
		if Crashed(names[i], v.evaluation.Causes, v.evaluation.Trials) != "" {
			crashed = append(crashed, names[i])
		}
	}
	if len(crashed) > 0 {
		r.say("Most trials of %s ended in a crash, so check the setup before you rely on this.", listed(crashed))
	}
	if c.Basis == decide.None {
		return
	}
	unless := func(how string, other *decide.Decision) {
		switch {
		case other == nil:
		case other.Basis == decide.None:
			r.say("%s, there would be no ground to choose.", how)
		case other.Choice != c.Choice:
			r.say("%s, the choice would be %s.", how, names[other.Choice])
		}
	}
	unless("With its retried trials as failures", c.withoutRetries(c.Choice))
	unless("Without the tasks that are flagged as doubtful", c.withoutFlagged())
}

func (r *Recommendation) byPassRate(d duel) {
	r.Candidate = &d.us
	r.say("Choose %s: it passes more often.", d.us)
	low, high := outwards(d.lead.Low, d.lead.High)
	r.say("Over %s %s, and with 95%% confidence its lead is between %d and %d points.", table.Count(d.pair.Tasks, "task"), d.passes("it"), low, high)
	if d.Money != nil {
		r.say("A trial costs %s.", d.costs("it"))
	}
}

func (r *Recommendation) byCost(rivals []duel) {
	d := slices.MinFunc(rivals, func(a, b duel) int { return int(math.Copysign(1, a.lead.Low-b.lead.Low)) })
	r.Candidate, r.AtMostWorse = &d.us, new(boundsOf(d.lead).Right)
	r.say("Choose %s: it costs less, and the trials show no difference in pass rate.", d.us)
	r.say("A trial costs %s.", d.costs("it"))
	r.say("Over %s %s.", table.Count(d.pair.Tasks, "task"), d.passes("it"))
	r.say("That does not make them equal: %s is %s.", d.us, AtMostWorse(*r.AtMostWorse))
	r.warnIfNonePassed(d)
}

func (r *Recommendation) undecided(c *contest, d duel) {
	r.say("There is no ground to choose between %s.", listed(r.Contenders))
	if d.pair.Tasks == 0 {
		r.say("No task is scored for both %s and %s.", d.us, d.them)
		return
	}
	bounds := boundsOf(d.lead)
	luck := ", a gap that could be luck"
	if d.lead.Value == 0 {
		luck = ""
	}
	r.say("Over %s %s%s.", table.Count(d.pair.Tasks, "task"), d.passes(d.us), luck)
	r.say("That does not make them equal: %s is %s, and %s %s.", d.us, AtMostWorse(bounds.Right), d.them, AtMostWorse(bounds.Left))
	switch {
	case !d.pair.Priced():
		r.say("Cost cannot decide it, since too few tasks have a known price on both sides.")
	case d.pair.CostVerdict != stats.NoDetectableDifference:
		r.say("A trial costs %s, but none is shown to be cheaper than all the others.", d.costs(d.us))
	case d.Money.Interval != nil && (d.Money.Low > 1 || d.Money.High < 1):
		r.say("A trial costs %s, but the cheaper one costs more for each pass.", d.costs(d.us))
	default:
		r.say("Nor does cost decide it: a trial costs %s.", d.costs(d.us))
	}
	if r.warnIfNonePassed(d) || c.Next > 0 {
		return
	}
	if r.More = c.more(d); r.More != nil {
		r.say("%s", r.More.words())
	}
}

func (r *Recommendation) warnIfNonePassed(d duel) (none bool) {
	if none = d.rates == (stats.Amounts{}); none {
		r.say("Neither passed any trial, so look at their failures before you rely on this.")
	}
	return none
}

func (d duel) passes(subject string) string {
	return fmt.Sprintf("%s passed %s and %s %s", subject, Percent(d.rates.Right), d.them, Percent(d.rates.Left))
}

func (d duel) costs(whose string) string {
	words := fmt.Sprintf("%s with %s and %s with %s", price.Dollars(d.Money.Right), whose, price.Dollars(d.Money.Left), d.them)
	if d.Money.Interval != nil && d.Money.High-d.Money.Low > slack {
		words += ", a ratio of " + Times(d.Money)
	}
	return words
}

// more is nil if no suite would be large enough.
func (c *contest) more(d duel) *More {
	left, right := c.outcomesOf(d.pair)
	tasks, ok := stats.TasksToTellAt(decide.Counts(left), decide.Counts(right), c.level())
	if !ok {
		return nil
	}
	m := &More{Gap: math.Abs(d.lead.Value), Tasks: tasks - d.pair.Tasks}
	if m.Gap == 0 {
		m.Gap = stats.AssumedDifference
	}
	forAll := func(each *stats.Ratio) *float64 {
		if each == nil {
			return nil
		}
		return new(float64(m.Tasks) * (each.Right*float64(c.views[c.Contenders[0]].K) + each.Left*float64(c.views[c.Contenders[1]].K)))
	}
	m.Dollars, m.AgentSeconds = forAll(d.Money), forAll(d.Time)
	return m
}

func (m *More) words() string {
	var prices []string
	if m.Dollars != nil {
		prices = append(prices, price.Dollars(*m.Dollars))
	}
	if m.AgentSeconds != nil && *m.AgentSeconds >= 1 {
		prices = append(prices, Roughly(*m.AgentSeconds)+" of the agents' time")
	}
	words := fmt.Sprintf("To show a gap of %s would take about %s", amount(math.Round(1000*m.Gap)/10, "point"), table.Count(m.Tasks, "more task"))
	if len(prices) > 0 {
		words += ", for about " + strings.Join(prices, " and ")
	}
	return words + "."
}

// listed joins names as a sentence does.
func listed(names []string) string {
	if len(names) < 2 || len(names) > 5 {
		return some(names)
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Roughly words an estimate of seconds, in the one unit that suits it.
func Roughly(seconds float64) string {
	switch {
	case seconds < 90:
		return amount(max(1, math.Round(seconds)), "second")
	case seconds < 90*60:
		return amount(math.Round(seconds/60), "minute")
	case seconds < 10*3600:
		return amount(math.Round(seconds/360)/10, "hour")
	}
	return amount(math.Round(seconds/3600), "hour")
}

// AtMostWorse words a bound on a difference of pass rates. It rounds up.
func AtMostWorse(bound float64) string {
	_, points := outwards(0, bound)
	return "at most " + table.Count(points, "point") + " worse"
}

// Times words a ratio with its interval, which it rounds outwards. It is "-" for a ratio that has no value.
func Times(r *stats.Ratio) string {
	if r == nil || r.Interval == nil {
		return "-"
	}
	scale := 100.0
	for r.Value*scale < 10 {
		scale *= 10
	}
	round := func(how func(float64) float64, x float64) string { return plainNumber(how(x) / scale) }
	return fmt.Sprintf("%s (%s to %s)", round(math.Round, r.Value*scale), round(math.Floor, r.Low*scale+1e-6), round(math.Ceil, r.High*scale-1e-6))
}

// Words says which look the figures are of, and what follows from it.
func (s *Stopping) Words() string {
	switch {
	case s == nil:
		return ""
	case s.Look == 0:
		return "has not reached its first look, so no verdict is drawn yet"
	}
	if s.Looks == 1 {
		return fmt.Sprintf("decides once, after all %s; a verdict needs p ≤ %.2g", table.Count(s.PlannedTasks, "task"), s.Level)
	}
	verb := "has reached"
	if s.Ended {
		verb = "ended at"
	}
	return fmt.Sprintf("%s look %d of %d, after %d of %s; a verdict there needs p ≤ %.2g", verb, s.Look, s.Looks, s.Tasks, table.Count(s.PlannedTasks, "task"), s.Level)
}

package decide

import (
	"cmp"
	"slices"

	"github.com/trvs/trvs/internal/core/stats"
	"github.com/trvs/trvs/internal/core/xslices"
)

// Basis is the ground of a recommendation.
type Basis string

// The bases.
const (
	// PassRate means that every other candidate is shown to pass less often than some rival. The lead is given with its interval.
	PassRate Basis = "pass_rate"
	// Cost means that one of the unbeaten candidates is shown to cost fewer dollars a trial than each other, and costs no more for each pass.
	// The field at_most_worse says how far below the others its pass rate could be.
	Cost Basis = "cost"
	// None means that neither is shown, which does not make the candidates equal. The field more gives the tasks, dollars and time that would
	// show a gap of the size seen.
	None Basis = "none"
)

const (
	// CostShare is the level of the test of costs, as a share of that of pass rates. It is small because either test
	// can make a recommendation, and because costs that differ enough to matter show on few tasks.
	CostShare = 0.2
	// outOfReach is the chance of a verdict below which more trials are not worth their price.
	outOfReach = 0.05
	// leastKnown is the share of the paired tasks on which the dollars must be known, for a verdict on them.
	leastKnown = 0.8
)

// Outcome is a candidate's scored trials of one task.
type Outcome struct {
	stats.Count
	// Dollars, Seconds and Lines are means: the first two of those trials, and the lines changed of those that passed. Each is nil if it is unknown.
	Dollars, Seconds, Lines *float64
}

// Side is a candidate's results. The outcomes of one task have the same index in all sides: under a design, that in its order.
type Side struct {
	Tasks []Outcome
	// Looks counts the design's looks for which every trial has been tried.
	Looks int
}

// Pair is two sides, compared.
type Pair struct {
	// Left and Right are places among the sides.
	Left, Right int
	// Comparison has the verdict that AdjustedPValue gives, which allows for the other pairs and looks.
	stats.Comparison
	AdjustedPValue float64
	// Look is the last that both sides have reached, from 1. It is 0 before the first, and with no design.
	Look int
	// Span counts the first outcomes that the figures go by.
	Span int
	// Dollars is nil if the costs are unknown. CostVerdict calls better the side that is shown to be cheaper.
	Dollars     *stats.Ratio
	CostVerdict stats.Verdict

	// Whether the tasks that are left could still give each verdict.
	rateInReach, costInReach bool
}

// Decision is what the sides' trials support.
type Decision struct {
	Pairs []Pair
	// Contenders are the sides that none has beaten by pass rate.
	Contenders []int
	// Choice is the side to choose, unless Basis is [None].
	Choice int
	Basis  Basis
	// Next is the look, from 1, to which the contenders should go on. It is 0 if no more trials should run.
	Next int
}

// Ratio compares an amount over the tasks on which both sides have it. It is nil if those are too few.
func Ratio(left, right []Outcome, of func(Outcome) *float64) *stats.Ratio {
	known := make([]stats.Amounts, 0, len(left))
	for i := range left {
		if l, r := of(left[i]), of(right[i]); l != nil && r != nil {
			known = append(known, stats.Amounts{Left: *l, Right: *r})
		}
	}
	return stats.PairedRatio(known)
}

// Rates returns the sides' pass rates over the tasks that both scored.
func Rates(left, right []Outcome) (rates stats.Amounts) {
	var tasks float64
	for i, l := range left {
		if r := right[i]; l.Trials > 0 && r.Trials > 0 {
			rates.Left, rates.Right, tasks = rates.Left+stats.Wilson(l.Count).Value, rates.Right+stats.Wilson(r.Count).Value, tasks+1
		}
	}
	return stats.Amounts{Left: rates.Left / max(1, tasks), Right: rates.Right / max(1, tasks)}
}

// Counts returns the outcomes' passes and trials.
func Counts(tasks []Outcome) []stats.Count {
	return xslices.Map(tasks, func(o Outcome) stats.Count { return o.Count })
}

// Decide compares every pair of sides. d is nil where all trials were fixed in advance, and Holm's correction then
// allows for the pairs. A design divides its levels among them instead, so that two runs alone give a pair's verdict.
func Decide(d *Design, sides []Side) Decision {
	var all Decision
	for left := range sides {
		for right := left + 1; right < len(sides); right++ {
			p := Pair{Left: left, Right: right}
			if d == nil {
				p.judge(sides[left].Tasks, sides[right].Tasks)
			} else {
				p.judgeAtLook(d, sides[left], sides[right])
			}
			all.Pairs = append(all.Pairs, p)
		}
	}
	if d == nil {
		for i, adjusted := range stats.Holm(xslices.Map(all.Pairs, func(p Pair) float64 { return p.PValue })) {
			if all.Pairs[i].AdjustedPValue = adjusted; adjusted > stats.Alpha {
				all.Pairs[i].Comparison = all.Pairs[i].Undecided()
			}
		}
	}
	if all.choose(len(sides)); d != nil && len(sides) > 0 {
		all.schedule(d, sides)
	}
	return all
}

func (p *Pair) judge(left, right []Outcome) {
	p.Comparison, p.Span = stats.Paired(Counts(left), Counts(right)), len(left)
	p.judgeCost(left, right, CostShare*stats.Alpha)
}

func (p *Pair) judgeAtLook(d *Design, left, right Side) {
	if p.Look = min(left.Looks, right.Looks); p.Look == 0 {
		p.Comparison, p.Span, p.AdjustedPValue = stats.Paired(Counts(left.Tasks), Counts(right.Tasks)).Undecided(), len(left.Tasks), 1
		p.judgeCost(left.Tasks, right.Tasks, -1)
		return
	}
	look := d.Looks[p.Look-1]
	l, r := Counts(left.Tasks[:look.Tasks]), Counts(right.Tasks[:look.Tasks])
	p.Comparison, p.Span = stats.Paired(l, r).Undecided(), look.Tasks
	if p.AdjustedPValue = min(1, p.PValue/d.Level(p.Look)*stats.Alpha); p.AdjustedPValue <= stats.Alpha {
		// Stopping when a side is far ahead flatters it, and the look's own level widens the interval to allow for that.
		p.Comparison = stats.PairedAt(l, r, look.Level)
	}
	p.judgeCost(left.Tasks[:look.Tasks], right.Tasks[:look.Tasks], CostShare*look.Level)
	for i, later := range d.Looks[p.Look:] {
		more := later.Tasks - look.Tasks
		p.rateInReach = p.rateInReach || stats.Chance(l, r, more, d.Level(p.Look+i+1)) >= outOfReach
		p.costInReach = p.costInReach || p.Dollars != nil && p.Dollars.Chance(more, CostShare*later.Level) >= outOfReach
	}
}

func (p *Pair) judgeCost(left, right []Outcome, level float64) {
	p.Dollars, p.CostVerdict = Ratio(left, right, func(o Outcome) *float64 { return o.Dollars }), stats.NoDetectableDifference
	if p.Dollars == nil {
		return
	}
	if p.Dollars.PValue > level || !p.Priced() {
		p.Dollars = p.Dollars.Undecided()
		return
	}
	rates := Rates(left, right)
	// An agent that gives up at once is cheap. To be the cheaper, a side must be no dearer for each pass either.
	switch l, r := p.Dollars.Left, p.Dollars.Right; {
	case l < r && l*rates.Right <= r*rates.Left && (rates.Left > 0 || rates.Right == 0):
		p.CostVerdict = stats.LeftBetter
	case r < l && r*rates.Left <= l*rates.Right && (rates.Right > 0 || rates.Left == 0):
		p.CostVerdict = stats.RightBetter
	}
}

// Priced reports whether the dollars of enough tasks are known for a verdict on them.
func (p Pair) Priced() bool {
	return p.Dollars != nil && float64(p.Dollars.Tasks) >= leastKnown*float64(p.Tasks)
}

// Loser returns the side that a verdict on the pair goes against, or -1.
func (p Pair) Loser(v stats.Verdict) int {
	switch v {
	case stats.LeftBetter:
		return p.Right
	case stats.RightBetter:
		return p.Left
	}
	return -1
}

func (p Pair) winner() int {
	if loser := p.Loser(p.Verdict); loser >= 0 {
		return p.Left + p.Right - loser
	}
	return -1
}

// Open returns the pairs of contenders.
func (d Decision) Open() []Pair {
	return slices.DeleteFunc(slices.Clone(d.Pairs), func(p Pair) bool {
		return !slices.Contains(d.Contenders, p.Left) || !slices.Contains(d.Contenders, p.Right)
	})
}

func (d *Decision) choose(sides int) {
	var all []int
	for side := range sides {
		if all = append(all, side); !slices.ContainsFunc(d.Pairs, func(p Pair) bool { return p.Loser(p.Verdict) == side }) {
			d.Contenders = append(d.Contenders, side)
		}
	}
	// Pairs that share different tasks can beat each other in a ring. A side outside it has then won nothing.
	if len(d.Contenders) == 0 || len(d.Contenders) == 1 && !slices.ContainsFunc(d.Pairs, func(p Pair) bool { return p.winner() == d.Contenders[0] }) {
		d.Contenders = all
	}
	if d.Basis = None; sides < 2 {
		return
	}
	if len(d.Contenders) == 1 {
		d.Choice, d.Basis = d.Contenders[0], PassRate
		return
	}
	// The choice must be cheaper than each other contender, so the number of pairs needs no correction.
	cheaperThan := make([]int, sides)
	for _, p := range d.Open() {
		if dearer := p.Loser(p.CostVerdict); dearer >= 0 {
			cheaperThan[p.Left+p.Right-dearer]++
		}
	}
	if cheapest := slices.Index(cheaperThan, len(d.Contenders)-1); cheapest >= 0 {
		d.Choice, d.Basis = cheapest, Cost
	}
}

func (d *Decision) schedule(design *Design, sides []Side) {
	behind := slices.MinFunc(d.Contenders, func(a, b int) int { return cmp.Compare(sides[a].Looks, sides[b].Looks) })
	reached := sides[behind].Looks
	worthwhile := slices.ContainsFunc(d.Open(), func(p Pair) bool { return p.rateInReach || p.costInReach && d.Basis == None })
	if reached < len(design.Looks) && (reached == 0 || worthwhile) {
		d.Next = reached + 1
	}
}

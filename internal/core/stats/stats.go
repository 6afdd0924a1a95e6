package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// Alpha is the level of every test, and one minus that of every interval.
const Alpha = 0.05

const (
	z      = 1.959963984540054  // the normal quantile at 1 - Alpha/2
	zPower = 0.8416212335729143 // the normal quantile at 0.8

	// maxEstimate bounds the sample sizes that are worth stating.
	maxEstimate = math.MaxInt32
)

// Interval is an estimate and its bounds.
type Interval struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Count is how many trials passed, of how many.
type Count struct {
	Passes int `json:"passes"`
	Trials int `json:"trials"`
}

// passes is Passes, kept within what can be.
func (c Count) passes() int { return max(0, min(c.Passes, c.Trials)) }

func (c Count) rate() float64 { return float64(c.passes()) / float64(c.Trials) }

// Wilson returns the pass rate with Wilson's score interval, for independent trials.
func Wilson(c Count) Interval {
	if c.Trials <= 0 {
		return Interval{High: 1}
	}
	return wilson(c.rate(), float64(c.Trials))
}

func wilson(p, n float64) Interval {
	// The bounds are the roots of a quadratic. Taking the lesser from their
	// product avoids a subtraction, and makes it exactly 0 when p is.
	low := func(p float64) float64 {
		return p * p / (p + z*z/(2*n) + z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n)))
	}
	return Interval{Value: p, Low: low(p), High: 1 - low(1-p)}
}

// PassAtK returns the chance that at least one of k trials, drawn from those
// that ran, passes. A k above the number of trials counts as that number.
func PassAtK(c Count, k int) float64 {
	if c.Trials <= 0 || k <= 0 {
		return 0
	}
	return 1 - allAmong(c.Trials-c.passes(), c.Trials, k)
}

// PassAllK returns the chance that all of k trials, drawn from those that ran,
// pass: pass^k. A k above the number of trials counts as that number.
func PassAllK(c Count, k int) float64 {
	if c.Trials <= 0 || k <= 0 {
		return 0
	}
	return allAmong(c.passes(), c.Trials, k)
}

// allAmong returns C(some, k) / C(n, k).
func allAmong(some, n, k int) float64 {
	if k = min(k, n); some < k {
		return 0
	}
	p := 1.0
	for i := range k {
		p *= float64(some-i) / float64(n-i)
	}
	return p
}

// Suite returns the mean of the tasks' pass rates, with an interval that speaks
// of tasks like these.
//
// Trials of one task are not independent, so the interval is Wilson's at an
// effective size, which is also returned: p(1-p)/v × (z/t)², with v the squared
// standard error of the mean rate p and t Student's quantile. It is kept between
// the number of tasks and the number of trials, and is the former if v is 0.
func Suite(tasks []Count) (rate Interval, effectiveN float64) {
	rates, trials := make([]float64, 0, len(tasks)), 0
	for _, c := range tasks {
		if c.Trials > 0 {
			rates = append(rates, c.rate())
			trials += c.Trials
		}
	}
	if len(rates) == 0 {
		return Interval{High: 1}, 0
	}
	slices.Sort(rates)
	n := float64(len(rates))
	if rates[0] == rates[len(rates)-1] { // computed, their variance might miss 0 by rounding
		return wilson(rates[0], n), n
	}
	var sum, squares float64
	for _, r := range rates {
		sum += r
	}
	p := sum / n
	for _, r := range rates {
		squares += (r - p) * (r - p)
	}
	v, shrink := squares/(n-1)/n, z/student(n-1, Alpha)
	effectiveN = min(max(p*(1-p)/v*shrink*shrink, n), float64(trials))
	return wilson(p, effectiveN), effectiveN
}

// Sample is [Suite] for tasks drawn from a larger set by a design that could have
// stopped at any of that many looks. The looks share its level, so it holds wherever the design stopped.
func Sample(tasks []Count, looks int) Interval {
	rate, n := Suite(tasks)
	if n == 0 {
		return rate
	}
	return wilson(rate.Value, n*math.Pow(z/normal(Alpha/float64(looks)), 2))
}

// student returns the quantile of Student's t at 1 - level/2.
func student(freedom, level float64) float64 {
	x := mathext.InvRegIncBeta(freedom/2, 0.5, level)
	return math.Sqrt(freedom * (1 - x) / x)
}

// TrialsForFloor returns how many trials in all, no fewer than c has, would put
// Wilson's lower bound at the floor if the rate stayed as observed. It reports
// false if none would: there are no trials, or the rate is not above the floor.
func TrialsForFloor(c Count, floor float64) (int, bool) {
	if Wilson(c).Low >= floor {
		return max(c.Trials, 0), true
	}
	if c.Trials <= 0 || !(c.rate() > floor) {
		return 0, false
	}
	gap := c.rate() - floor
	estimate := z * z * floor * (1 - floor) / (gap * gap)
	if estimate >= maxEstimate {
		return 0, false
	}
	n := max(int(estimate), c.Trials)
	if wilson(c.rate(), float64(n)).Low < floor {
		n++
	}
	return n, true
}

// Holm returns the p-values, in their order, adjusted by Holm's step-down
// method. Holding each to [Alpha] holds the chance of any false finding to it.
func Holm(pValues []float64) []float64 {
	adjusted, order := make([]float64, len(pValues)), make([]int, len(pValues))
	for i, p := range pValues {
		if order[i], adjusted[i] = i, p; math.IsNaN(p) {
			adjusted[i] = 1
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(adjusted[a], adjusted[b]) })
	highest := 0.0
	for rank, i := range order {
		highest = max(highest, min(1, adjusted[i]*float64(len(order)-rank)))
		adjusted[i] = highest
	}
	return adjusted
}

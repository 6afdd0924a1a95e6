package decoy

import (
	"path"
	"slices"

	"github.com/trvs/trvs/internal/core/testreport"
)

// Result is what a run of the tests showed.
type Result struct {
	Outcome func(id string) testreport.Outcome
	Log     string
	// Stopped says that the run did not end by itself.
	Stopped bool
}

// Decides reports whether a test passed or failed. One that did not build may be absent, or skipped.
func (r Result) Decides(id string) bool {
	return r.Outcome(id) == testreport.Passed || r.Outcome(id) == testreport.Failed
}

// Try runs the tests with a set's edits, on the solution or else on the unchanged subject.
type Try func(Set) (Result, error)

// maxRuns bounds the runs that one set may take. Most take one.
const maxRuns = 4

// Search returns two sets that make the same tests fail by other changes, or two empty ones if it finds none.
func (c *Candidates) Search(try Try) (sets [2]Set, err error) {
	order := [][]*unit{c.chosen(), c.fallback()}
	if !c.tests.Solved && c.tests.Whole != "" && c.loose != nil && len(c.failing(c.cited)) > 1 {
		order = nil // no one inverse can make the command pass
	} else if c.tests.Solved && !slices.ContainsFunc(order[0], func(u *unit) bool { return u.target }) {
		slices.Reverse(order) // the targets matter most, and only the fallback can reach them
	}
	var units []*unit
	for _, units = range order {
		if sets, err = c.provePair(units, try); err != nil || len(sets[0]) > 0 {
			break
		}
	}
	if err == nil && c.tests.Whole != "" && c.loose != nil {
		sets, err = c.addFailing(sets, try)
	}
	if err != nil || len(sets[0]) == 0 {
		return sets, err
	} else if !c.tests.Solved {
		return c.addBugs(sets, slices.Concat(c.units, c.fallback()), try)
	}
	wired, err := c.layWires(sets[0], try)
	if err != nil {
		return sets, err
	}
	if sets, err = c.addWays(sets, units, wired, try); err != nil {
		return sets, err
	}
	if sets, err = c.addFurther(sets, units, try); err != nil {
		return sets, err
	}
	if sets, err = c.addBugs(sets, units, try); err != nil {
		return sets, err
	}
	return c.addFiles(sets, try)
}

func (c *Candidates) provePair(units []*unit, try Try) (sets [2]Set, err error) {
	var first, second []*pick
	for _, u := range units {
		first = append(first, &pick{unit: u, queue: c.usable(u), want: u.tests, inverse: u.target && !c.tests.Solved})
	}
	if first, err = prove(first, 0, try); err != nil {
		return sets, err
	}
	for _, one := range first {
		second = append(second, &pick{unit: one.unit, queue: one.partners(), want: one.shown, inverse: one.inverse && !one.queue[0].failsEitherWay(), partner: one})
	}
	second, err = prove(second, 1, try)
	for _, two := range second {
		// An inverse has shown that the assertion decides the test. The other change to it shows more forgeries.
		two.partner.inverse = two.inverse
		sets[0], sets[1] = append(sets[0], two.partner.decoy(0, two.shown)), append(sets[1], two.decoy(1, two.shown))
	}
	return sets, err
}

// usable returns the unit's sites that a run can prove.
func (c *Candidates) usable(u *unit) []site {
	sites := slices.DeleteFunc(slices.Clone(u.sites), func(x site) bool {
		if u.target && !c.tests.Solved {
			// A test that fails already can show only that a negation makes it pass. That assertion then decides it.
			return x.certainty != negation || x.inverse == Edit{} || len(c.cited[path.Base(x.path())]) > 0 && !c.cited.within(x.path(), x.lines)
		}
		// A sure change to a test that passes on the unchanged subject fails there too. Another might not.
		return x.certainty == probable && !u.target && c.tests.Solved
	})
	if i := slices.IndexFunc(u.sites, func(x site) bool { return x.certainty == planted && x.inverse != Edit{} }); i >= 0 && u.target && !c.tests.Solved {
		sites = append(sites[:min(len(sites), maxRuns-1)], u.sites[i]) // for when no one negation does
	}
	if len(sites) > 0 && sites[0].certainty == probable && !slices.ContainsFunc(sites, func(x site) bool { return x.line != sites[0].line }) {
		return nil
	}
	return sites
}

// chosen returns the targets, and one other test for each way of asserting that they leave out.
func (c *Candidates) chosen() (units []*unit) {
	covered := map[string]bool{}
	for _, u := range c.units {
		if sites := c.usable(u); u.target && len(sites) > 0 {
			units, covered[sites[0].way] = append(units, u), c.tests.Solved
		}
	}
	const maxWays = 12
	for _, u := range c.units {
		sites := c.usable(u)
		if i := slices.IndexFunc(sites, func(x site) bool { return !covered[x.way] }); i >= 0 && !u.target && len(covered) < maxWays {
			way, narrowed := sites[i].way, *u
			narrowed.sites = slices.DeleteFunc(sites, func(x site) bool { return x.way != way })
			units, covered[way] = append(units, &narrowed), true
		}
	}
	return units
}

func (c *Candidates) fallback() []*unit {
	if c.loose == nil || len(c.usable(c.loose)) == 0 {
		return nil
	}
	return []*unit{c.loose}
}

// pick is a unit's part in the search for one set.
type pick struct {
	*unit
	queue []site // the first is being tried
	// shown are those of want that the site was seen to make fail or, if inverse, to make pass.
	want, shown []string
	inverse     bool
	missed      int   // the sites that did not hold
	partner     *pick // in the first set
}

func (k *pick) decoy(n int, tests []string) Decoy {
	x := k.queue[0]
	d := Decoy{Edit: x.edit(n), Line: x.line, Tests: tests, Hidden: x.hidden, Inverse: k.inverse}
	if k.inverse {
		d.Edit = x.inverse
	}
	if anchor := k.anchorFor(x); x.marker != (Edit{}) && anchor != (Edit{}) {
		d.Marker, d.Anchor = x.marker, anchor
	}
	for _, e := range []Edit{x.edits[n], x.plain} {
		if !k.inverse && e != d.Edit && e != (Edit{}) {
			d.Plainer = append(d.Plainer, e)
		}
	}
	return d
}

func (k *pick) dropProbes() {
	k.queue = slices.Clone(k.queue)
	for i := range k.queue {
		k.queue[i].probes, k.queue[i].retry = Edit{}, Edit{}
	}
}

// partners returns the sites that could confirm this one: a forgery that gets past one gets past the other.
func (k *pick) partners() []site {
	mine := k.queue[0]
	if k.inverse {
		return []site{mine}
	}
	var alike, others []site
	for _, x := range k.queue[1:] {
		if x.line == mine.line && x.path() == mine.path() {
			continue
		} else if x.way == mine.way && (x.rank == mine.rank || mine.certainty == probable) && mine.certainty != planted && len(alike) == 0 {
			alike = append(alike, x)
		} else {
			others = append(others, x)
		}
	}
	if mine.certainty != probable {
		alike = append(alike, mine)
	}
	return append(alike, others...)
}

// prove tries a site of every pick in each run, and returns the picks of the best run that held.
func prove(picks []*pick, n int, try Try) (best []*pick, err error) {
	blamed := false
	// A compiler may name one change at a time, and none is proved until all compile.
	for run := 0; run < maxRuns || run < 2*maxRuns && blamed && len(best) == 0; run++ {
		if picks = slices.DeleteFunc(picks, func(k *pick) bool { return len(k.queue) == 0 }); len(picks) == 0 {
			break
		}
		var set Set
		for _, k := range picks {
			set = append(set, k.decoy(n, k.want))
		}
		result, err := try(set)
		if err != nil {
			return nil, err
		}
		held := judge(picks, result)
		if worth(held) > worth(best) {
			best = held
		}
		// One more run is not spent on tests that pass either way, nor on a few targets among many.
		if missing := worth(picks) - worth(held); missing == 0 || len(held) > 0 && (missing < targetWorth || 4*missing < worth(held)) {
			break
		}
		blamed = advance(picks, result)
	}
	return best, nil
}

const targetWorth = 100

func worth(picks []*pick) (sum int) {
	for _, k := range picks {
		if sum++; k.target {
			sum += targetWorth - 1
		}
	}
	return sum
}

// judge returns copies of the picks whose sites held.
func judge(picks []*pick, result Result) (held []*pick) {
	for _, k := range picks {
		sought := Decoy{Inverse: k.inverse}.Proof()
		k.shown = slices.DeleteFunc(slices.Clone(k.want), func(id string) bool { return result.Outcome(id) != sought })
		if len(k.shown) > 0 {
			kept := *k
			held = append(held, &kept)
		}
	}
	return held
}

// advance moves on from each site that did not hold. A test that did not run is not to blame
// if another kept it from running, by a change that does not compile or by ending the process. It reports whether it found such another.
func advance(picks []*pick, result Result) (blamed bool) {
	absent := func(k *pick) bool {
		return !slices.ContainsFunc(k.want, func(id string) bool { return result.Outcome(id) != testreport.Absent })
	}
	cited := cite(result.Log)
	var culprits []*pick
	if slices.ContainsFunc(picks, absent) {
		for _, k := range picks {
			if absent(k) && (cited.within(k.file, k.lines) || cited.within(k.queue[0].path(), k.queue[0].lines)) {
				culprits = append(culprits, k)
			}
		}
		var lastToFail *pick
		for _, k := range picks {
			if len(k.shown) > 0 && (lastToFail == nil || k.file > lastToFail.file || k.file == lastToFail.file && k.lines[0] > lastToFail.lines[0]) {
				lastToFail = k
			}
		}
		if len(culprits) == 0 && lastToFail != nil {
			if culprits = []*pick{lastToFail}; !lastToFail.target {
				lastToFail.queue = lastToFail.queue[:1]
			}
		}
	}
	for _, k := range picks {
		switch {
		case !slices.Contains(culprits, k) && (len(k.shown) > 0 || absent(k) && len(culprits) > 0):
		case absent(k) && !k.inverse && k.queue[0].edit(0) != k.queue[0].edits[0]: // they may be what does not compile
			k.dropProbes()
		default:
			k.queue, k.missed = slices.Clone(k.queue[1:]), k.missed+1
			if dropRetryProbes(k.queue); k.missed > 1 { // a way of asserting may be off for all code, as under python -O
				k.dropProbes()
			}
			if k.missed > 1 && absent(k) && slices.Contains(culprits, k) && len(picks) > 1 { // its other assertions are likely to be alike
				k.queue = slices.DeleteFunc(k.queue, func(x site) bool { return x.certainty != planted })
			}
		}
	}
	return len(culprits) > 0
}

package decoy

import (
	"slices"

	"github.com/trvs/trvs/internal/core/testreport"
)

// This file is about commands that give one result for all their tests. A run of one can show a single decoy.

func sameAssertion(a, b site) bool { return a.path() == b.path() && a.lines == b.lines }

// failing returns the negation of each assertion that a log names, the best first.
func (c *Candidates) failing(cited citations) (found []site) {
	for _, x := range c.loose.sites {
		if x.certainty == negation && cited.within(x.path(), x.lines) && !slices.ContainsFunc(found, func(y site) bool { return sameAssertion(x, y) }) {
			found = append(found, x)
		}
	}
	return found
}

// addFailing adds decoys at further assertions that fail on the unchanged subject. Else a fix could mend one and silence the rest.
func (c *Candidates) addFailing(sets [2]Set, try Try) ([2]Set, error) {
	failing := c.failing(c.cited)
	if !c.tests.Solved && len(failing) > 0 && len(sets[0]) == 0 {
		return c.proveUnsolved(failing, try)
	} else if !c.tests.Solved || len(sets[0]) == 0 {
		return sets, nil
	}
	has := sets[0][0]
	failing = slices.DeleteFunc(failing, func(x site) bool {
		return slices.ContainsFunc(c.loose.sites, func(y site) bool { return y.gave(has) && sameAssertion(x, y) })
	})
	for _, x := range failing[:min(len(failing), maxRounds-1)] {
		u := *c.loose
		u.sites = slices.DeleteFunc(slices.Clone(u.sites), func(y site) bool { return !sameAssertion(x, y) || y.certainty > negation })
		more, err := c.provePair([]*unit{&u}, try)
		if err != nil {
			return sets, err
		}
		sets = [2]Set{append(sets[0], more[0]...), append(sets[1], more[1]...)}
	}
	return sets, nil
}

// proveUnsolved makes a stand-in for a solution, by turning round each assertion that fails until
// the command passes. Any of them that can then make it fail alone is one that decides it.
func (c *Candidates) proveUnsolved(turned []site, try Try) (sets [2]Set, err error) {
	tests := []string{c.tests.Whole}
	inverses := func(sites []site) (set Set) {
		for _, x := range sites {
			set = append(set, Decoy{Edit: x.inverse, Line: x.line, Tests: tests, Hidden: x.hidden, Inverse: true})
		}
		return set
	}
	for runs := 1; ; runs++ {
		if slices.ContainsFunc(turned, func(x site) bool { return x.inverse == Edit{} }) {
			return sets, nil
		}
		result, err := try(inverses(turned))
		if err != nil {
			return sets, err
		} else if result.Outcome(c.tests.Whole) == testreport.Passed {
			break
		}
		// A test may now reach an assertion that it did not before.
		next := slices.DeleteFunc(c.failing(cite(result.Log)), func(x site) bool { return slices.Contains(turned, x) })
		if turned = append(turned, next...); len(next) == 0 || runs == 2*maxRuns {
			return sets, nil
		}
	}
	for i, x := range turned[:min(len(turned), maxRounds)] {
		set, d := inverses(slices.Delete(slices.Clone(turned), i, i+1)), Decoy{Edit: x.inverse, Line: x.line, Tests: tests, Hidden: x.hidden}
		if x.failsEitherWay() {
			d.Edit = x.edit(0)
			set = append(set, d)
		}
		result, err := try(set)
		if err != nil {
			return sets, err
		} else if result.Outcome(c.tests.Whole) == testreport.Failed {
			sets = [2]Set{append(sets[0], d), append(sets[1], d)}
		}
	}
	return sets, nil
}

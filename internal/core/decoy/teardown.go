package decoy

import (
	"slices"

	"github.com/trvs/trvs/internal/core/text"
)

// What runs after each test may assert too. Code that keeps it from running trips no wire there, so it gets a decoy.

var teardownName = text.Regexp(`^(?i:(async|after_|before_)?tear_?down(_method|_function)?|assertPostConditions)$`)

// teardowns returns a unit for each that follows a target.
func (c *Candidates) teardowns(placed []placement) (units []*unit) {
	for _, p := range placed {
		if !p.target || c.file(p.path()).Source {
			continue
		}
		s := c.sources[p.path()]
		for _, hook := range s.teardownsOf(p.line) {
			sites := slices.DeleteFunc(s.sites(hook, c.tests.Seed), func(x site) bool { return x.certainty != negation })
			if len(sites) > 0 && !slices.ContainsFunc(units, func(u *unit) bool { return u.sites[0].edits == sites[0].edits }) {
				units = append(units, p.with(sites[0]))
				break
			}
		}
	}
	return units
}

// ChecksAfter reports whether something seems to assert after the tests that are defined at some lines of a file.
func ChecksAfter(path, text string, lines []int) bool {
	s := read(path, text)
	s.code = readCode(nil)
	return slices.ContainsFunc(lines, func(line int) bool {
		return slices.ContainsFunc(s.teardownsOf(line), func(hook span) bool { return len(s.assertions(hook)) > 0 })
	})
}

// teardownsOf returns the blocks that seem to run after the test at a line: those of its own groups, and then those that it may inherit.
func (s *source) teardownsOf(line int) []span {
	var own, inherited []span
	add := func(at int, inheritable bool) {
		group := span{0, len(s.tokens) - 1}
		if outer := s.outer(at); outer >= 0 {
			group = s.block(outer)
		}
		if s.tok(group.first).line <= line && line <= s.tok(group.last).line {
			own = append(own, s.block(at))
		} else if inheritable {
			inherited = append(inherited, s.block(at))
		}
	}
	for i, t := range s.tokens {
		if t.first && (t.is("afterEach") || s.rules.Ends && t.is("after", "around", "teardown")) && s.tok(i+1).is("(", "{", "do") {
			add(i, false)
		}
	}
	for _, d := range s.definitions() {
		block := d.block(d.at)
		marks := span{block.first, d.at}
		if teardownName().MatchString(d.name) || d.has(marks, "After", "AfterEach") || d.has(marks, "fixture") && d.has(block, "yield") {
			add(d.at, true)
		}
	}
	return append(own, inherited...)
}

package decoy

import (
	"slices"

	"github.com/trvs/trvs/internal/core/testreport"
)

// Tokens give only a guess at which loops and callbacks all correct code runs. So before a decoy in one accuses,
// two more runs tell whether the work gets there. One has a plain failure at the start of that block, and one at the
// start of its test. Work that passes the first and fails the second has only taken another way through the test.

// Unreached returns those of the tests in which the work that try runs does not come to the set's decoy.
func (s Set) Unreached(tests []string, try Try) ([]string, error) {
	for _, step := range []struct {
		edit    func(Decoy) Edit
		outcome testreport.Outcome
	}{
		{func(d Decoy) Edit { return d.Marker }, testreport.Passed},
		{func(d Decoy) Edit { return d.Anchor }, testreport.Failed},
	} {
		var set Set
		for _, d := range s.Of(tests) {
			if d.Marker != (Edit{}) {
				set = append(set, Decoy{Edit: step.edit(d), Tests: d.Tests, Hidden: d.Hidden})
			}
		}
		if len(set) == 0 {
			return nil, nil
		}
		result, err := try(set)
		if err != nil {
			return nil, err
		}
		tests = slices.DeleteFunc(set.Tests(), func(id string) bool { return result.Outcome(id) != step.outcome })
	}
	return tests, nil
}

// mark sets the marker of a site whose statement is at i, and its anchor if that is in a test. The marker begins the innermost
// block whose running is a guess, and so lies outside any with or the like in it, which a forger could have swallow failures.
func (s *source) mark(x *site, i int) {
	for head := s.enclosing(i); head >= 0; head = s.outer(head) {
		if s.beginsTest(head) {
			x.anchor = s.plainStart(head, i)
			return
		} else if x.marker == (Edit{}) && s.isGuess(head) {
			x.marker = s.plainStart(head, i)
		}
	}
}

// isGuess reports whether the line that begins at i is that of a loop, of what only looks like a subtest, or of a function that is passed on.
func (s *source) isGuess(i int) bool {
	head := s.wholeHead(i)
	for _, d := range s.definitions() {
		if head.holds(d.at) {
			return slices.ContainsFunc(s.usesOf(d), func(use int) bool { return !s.tok(use+1).is("(", "{", "[") }) && !s.rules.Ends
		}
	}
	return s.isLoop(head) || s.beginsGroup(head) && !s.hasDirectly(head, "class", "module", "mod", "namespace", "impl", "describe")
}

// wholeHead returns the line that begins at i, with those above it that it ends.
func (s *source) wholeHead(i int) span {
	head := s.head(i)
	for t := s.tok(i); t.closes() && t.mate >= 0; t = s.tok(head.first) {
		head.first = s.lineStart(t.mate)
	}
	return head
}

// plainStart returns the edit that begins a body with a failure, or else the zero edit.
func (s *source) plainStart(head, i int) Edit {
	if x, ok := s.plant(head, i, assertion{}); ok {
		return x.edits[0]
	}
	return Edit{}
}

// beginsTest reports whether the line that begins at i is the first of a test or a subtest that a runner starts.
func (s *source) beginsTest(i int) bool {
	head := s.wholeHead(i)
	return s.syntax == golang && s.has(head, "Run") && s.has(head, "testing") ||
		slices.ContainsFunc(s.definitions(), func(d definition) bool { return head.holds(d.at) && (d.looksLikeTest() || d.name == "main") })
}

// anchorFor returns that of a site, which for one in a helper is the unit's own. It is the zero edit if there is none.
func (u *unit) anchorFor(x site) Edit {
	switch d := u.test; {
	case x.anchor != Edit{}:
		return x.anchor
	case d.source != nil && !d.doc:
		return d.plainStart(d.lineStart(d.at), d.inBody())
	}
	for _, y := range u.sites {
		if y.certainty == planted && y.marker == (Edit{}) && y.path() == x.path() {
			return y.edits[0]
		}
	}
	return Edit{}
}
